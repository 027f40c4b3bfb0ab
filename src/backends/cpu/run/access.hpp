// Reading and writing a run of flat indices of one operand.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/run/move_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// `base` is always the address of the operand's element 0.
class OperandAccess {
 public:
  /// `shape` and `operand` outlive it.
  OperandAccess(const Shape& shape, const detail::Operand& operand);

  [[nodiscard]] const detail::Operand& operand() const { return *operand_; }

  [[nodiscard]] bool has_adjacent_rows() const { return step_ == 1; }
  /// In bytes, if there are several axes.
  [[nodiscard]] std::int64_t row_step() const {
    return operand_->strides[shape_->rank() - 2] * parts_ * bytes_;
  }
  [[nodiscard]] bool is_contiguous() const { return contiguous_; }

  /// The address of element `first`, if the `n` from there are adjacent; or null.
  [[nodiscard]] std::byte* direct(std::byte* base, std::int64_t first, std::size_t n) const {
    if (contiguous_) return base + first * parts_ * bytes_;
    return direct_in_row(base, first, n);
  }

  /// As a `part`, it takes whole pairs, from adjacent rows.
  static constexpr int both_parts = -1;
  /// Copies one part of `n` elements to `tile`. Of an iota, gives their offsets.
  void gather(const std::byte* base, int part, std::int64_t first, std::size_t n,
              std::byte* tile) const;
  void offsets(std::int64_t first, std::size_t n, std::byte* tile) const;
  /// Without `im`, `re` has whole elements; if those are pairs, the rows must be adjacent.
  void scatter(std::byte* base, std::int64_t first, std::size_t n, const void* re, const void* im,
               bool past_cache) const;

 private:
  /// Elements that are evenly spaced both in the operand and in a tile.
  struct Run {
    std::int64_t offset;  ///< these two are in the operand
    std::int64_t step;
    std::int64_t place;  ///< and these two in the tile
    std::int64_t spacing;
    std::size_t length;
  };

  std::byte* direct_in_row(std::byte* base, std::int64_t first, std::size_t n) const;
  /// Calls `visit(run)` for runs that cover the elements. They lie along rows, or across short
  /// ones.
  template <class Visit>
  void for_each_run(std::int64_t first, std::size_t n, const Visit& visit) const;
  void move_whole(std::byte* to, std::int64_t to_step, const std::byte* from,
                  std::int64_t from_step, std::size_t n) const;

  const Shape* shape_;
  const detail::Operand* operand_;
  std::int64_t parts_;
  std::int64_t bytes_;  ///< of a part
  std::int64_t step_;   ///< along a row
  bool contiguous_;
  MoveKernels kernels_;
};

}  // namespace lanefold::cpu
