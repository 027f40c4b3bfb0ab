/* Statistics and scans over the ranks of an MPI communicator, for C. Link with -llanefold_mpi.
 *
 * Every rank must make the same call. If the ranks ask for different things, or one fails, all of
 * them get a failure, and the communicator stays usable. */
#ifndef LANEFOLD_MPI_H
#define LANEFOLD_MPI_H

#include <mpi.h>

#include "lanefold/lanefold.h"

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* A new accumulator on the CPU, with the blocks of all ranks in rank order. Every rank gets the
 * same bits. */
lanefold_status lanefold_mpi_merge(MPI_Comm communicator, const lanefold_accumulator* own,
                                   lanefold_accumulator** out);

/* Fills out[0] with the total of `x` over the earlier ranks, where this rank's part of a global
 * scan starts, and out[1] with the total over all. They are arrays on the CPU. `options` may be
 * NULL, or may set `op`, `dtype` and `axis` as for exclusive_scan. */
lanefold_status lanefold_mpi_offset(MPI_Comm communicator, const lanefold_stream* stream,
                                    const lanefold_expr* x, const lanefold_options* options,
                                    lanefold_expr** out);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
