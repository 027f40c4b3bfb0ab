// Writes one of an ordering's lists of results.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/run/move_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// One that is not wanted writes nothing.
class ListWriter {
 public:
  ListWriter(const detail::Pass& pass, detail::ListTarget target);

  [[nodiscard]] bool is_wanted() const { return operand_ != nullptr; }
  /// Whether a segment's results are adjacent, and have this size.
  [[nodiscard]] bool is_dense(std::size_t bytes) const {
    return is_wanted() && step_ == 1 && bytes_ == static_cast<std::int64_t>(bytes);
  }
  [[nodiscard]] std::byte* address(const detail::Arguments& arguments, std::int64_t segment,
                                   std::int64_t first = 0) const;

  /// The `n` results of a segment from `first` on.
  void write(const detail::Arguments& arguments, std::int64_t segment, std::int64_t first,
             std::int64_t n, const void* from) const;
  /// All the `length` results of each of several segments.
  void write_lists(const detail::Arguments& arguments, std::int64_t segment, std::int64_t segments,
                   std::int64_t length, const void* from) const;

 private:
  const detail::Operand* operand_;
  Shape segment_shape_;
  std::int64_t step_;
  std::int64_t bytes_;
  MoveKernel move_;
  TransposeKernel transpose_;
};

}  // namespace lanefold::cpu
