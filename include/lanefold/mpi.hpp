// Statistics and scans of data that is split over the ranks of an MPI communicator, in rank order.
// Link with lanefold::mpi.
//
// Every rank of the communicator must make the same call, and each may use any device. A call waits
// for the rank's own data, and takes three collectives. If the ranks ask for different things, or
// one fails, all of them throw the same `Error`, and the communicator stays usable.
#pragma once

#include <mpi.h>

#include <array>
#include <tuple>

#include "lanefold/accumulator.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/scan.hpp"

namespace lanefold {
namespace detail {

LANEFOLD_API std::array<AnyArray, 2> mpi_offset(MPI_Comm communicator, const Stream* stream,
                                                const AnyExpr& x, const ScanOptions& options);

template <class Result, class X, class... Options>
auto typed_offset(MPI_Comm communicator, const Stream* stream, const X& x,
                  const Options&... given) {
  ScanOptions options = scan_options(true, given...);
  if constexpr (!std::is_void_v<Result>) options.dtype = dtype_of<Result>;
  using Scan = decltype(typed_scan<Result>(x, options));
  const auto typed = [](const AnyArray& array) {
    if constexpr (Typed<Scan> && !(std::same_as<Options, Axis> || ...)) {
      return as_array_like<Scan>(array).item();
    } else {
      return as_array_like<Scan>(array);
    }
  };
  const auto [before, total] = mpi_offset(communicator, stream, x, options);
  return std::tuple{typed(before), typed(total)};
}

}  // namespace detail

namespace mpi {

/// The blocks of all ranks' accumulators, in rank order, so that indices are global. Every rank
/// gets the same bits, on the CPU. A rank with no elements, or that never added a block, adds
/// nothing.
[[nodiscard]] LANEFOLD_API Accumulator merge(MPI_Comm communicator, const Accumulator& own);

/// Where this rank's part of a global scan of `x` starts, and where the whole scan ends: a tuple of
/// the total over the earlier ranks and the total over all. Of a test, those count what a selection
/// keeps.
///
/// `Result`, the options and the type of both are those of `exclusive_scan`. They are host values,
/// or CPU arrays if the type is not known at compile time. With `axis` they are CPU arrays of
/// length 1 along that axis.
template <class Result = void, std::derived_from<AnyExpr> X, detail::ScanOption... Options>
[[nodiscard]] auto offset(MPI_Comm communicator, const X& x, const Options&... options) {
  return detail::typed_offset<Result>(communicator, nullptr, x, options...);
}
template <class Result = void, std::derived_from<AnyExpr> X, detail::ScanOption... Options>
[[nodiscard]] auto offset(MPI_Comm communicator, const Stream& stream, const X& x,
                          const Options&... options) {
  return detail::typed_offset<Result>(communicator, &stream, x, options...);
}

}  // namespace mpi
}  // namespace lanefold
