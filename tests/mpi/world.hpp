// Every rank runs every test. A test must not return early on some ranks only, so it uses EXPECT.
#pragma once

#include <string>
#include <vector>

#include "lanefold/mpi.hpp"
#include "support/on_device.hpp"

namespace lanefold::test {

int own_rank();
int rank_count();

/// Rank 1 uses OpenCL and rank 2 CUDA, where there is such a device. The others use the CPU.
const Device& own_device();

/// Where a rank's share of `length` elements starts. The shares are uneven, and rank 3 gets none.
std::int64_t start_of(int rank, std::int64_t length);

/// This rank's share of the first axis.
template <class T>
View<T> own_share(const View<T>& whole) {
  const std::int64_t length = whole.shape()[0];
  return whole.slice(0, start_of(own_rank(), length), start_of(own_rank() + 1, length));
}

/// A copy on this rank's device. Each kernel there takes a second to compile, so tests of what no
/// device has a part in do without.
template <class T>
Array<T> uploaded(const View<T>& x) {
  return copy_to(own_device(), x);
}

/// The bytes of each result.
std::vector<std::string> bits_of(const std::vector<AnyExpr>& results);

/// What rank 0 was given.
std::string of_first_rank(std::string text);

/// As `expect_error`, and with one message on all ranks, after which collectives still work.
void expect_error_everywhere(const std::function<void()>& call, ErrorCode code,
                             const std::vector<std::string>& fragments);

}  // namespace lanefold::test
