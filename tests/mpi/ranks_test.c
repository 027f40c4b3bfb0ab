/* lanefold/mpi.h. Rank r holds the r + 1 numbers that follow those of the ranks before it. */
#include <lanefold/mpi.h>

#include "../c/check.h"

static lanefold_stream* stream;

static int64_t whole(lanefold_expr* expr) {
  lanefold_expr* array;
  int64_t value;
  OK(lanefold_read(stream, 1, &expr, &array));
  OK(lanefold_array_item(keep(array), "int64", &value));
  return value;
}

int main(int argc, char** argv) {
  int rank;
  int size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int64_t first = rank * (rank + 1) / 2;
  const int64_t count = size * (size + 1) / 2;
  int64_t values[16];
  CHECK(size <= 16);
  for (int i = 0; i <= rank; ++i) values[i] = first + i;
  lanefold_expr* x = view("int64", values, SHAPE(rank + 1));

  lanefold_accumulator* own;
  lanefold_accumulator* all;
  lanefold_expr* out[2];
  OK(lanefold_stream_create("cpu", &stream));
  OK(lanefold_accumulator_create(&own));
  OK(lanefold_accumulator_update(
      own, stream, EXPRS(call("sum", EXPRS(x), NULL), call("argmax", EXPRS(x), NULL))));
  FAILS(lanefold_mpi_merge(MPI_COMM_WORLD, rank == 1 ? NULL : own, &all), INVALID_ARGUMENT,
        "on rank 1: own is null");
  FAILS(lanefold_mpi_merge(MPI_COMM_NULL, own, &all), INVALID_ARGUMENT, "communicator is null");
  OK(lanefold_mpi_merge(MPI_COMM_WORLD, own, &all));
  OK(lanefold_accumulator_results(all, 2, out));
  CHECK(whole(keep(out[0])) == count * (count - 1) / 2 && whole(keep(out[1])) == count - 1);

  FAILS(lanefold_mpi_offset(MPI_COMM_WORLD, stream, x, OPTIONS(.ddof = rank), out),
        INVALID_ARGUMENT, "ddof");
  OK(lanefold_mpi_offset(MPI_COMM_WORLD, stream, x, NULL, out));
  CHECK(whole(keep(out[0])) == first * (first - 1) / 2);
  CHECK(whole(keep(out[1])) == count * (count - 1) / 2);
  OK(lanefold_mpi_offset(MPI_COMM_WORLD, stream, x, OPTIONS(.op = "maximum"), out));
  CHECK(whole(keep(out[0])) == (rank == 0 ? INT64_MIN : first - 1));
  CHECK(whole(keep(out[1])) == count - 1);

  release_kept();
  lanefold_accumulator_release(all);
  lanefold_accumulator_release(own);
  lanefold_stream_release(stream);
  return MPI_Finalize();
}
