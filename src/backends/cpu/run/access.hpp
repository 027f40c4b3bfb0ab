// Reading and writing a run of flat indices of one operand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/cpu/run/move_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// In elements, of the one with a flat index.
inline std::int64_t offset_of(const Shape& shape, const Strides& strides, std::int64_t flat) {
  std::int64_t offset = 0;
  for (int axis = shape.rank(); axis-- > 1; flat /= shape[axis])
    offset += flat % shape[axis] * strides[axis];
  return shape.rank() == 0 ? 0 : offset + flat * strides[0];
}

/// `base` is always the address of the operand's element 0.
class OperandAccess {
 public:
  /// `shape` and `operand` outlive it. A row spans the last `row_rank` axes.
  OperandAccess(const Shape& shape, const detail::Operand& operand, int row_rank = 1);
  /// The same memory as adjacent records of `step` numbers, of which only the first `parts` are
  /// sure to exist. It can only be read, and only whole.
  [[nodiscard]] OperandAccess as_records(int parts) const;

  [[nodiscard]] const Shape& shape() const { return *shape_; }
  [[nodiscard]] const detail::Operand& operand() const { return *operand_; }

  /// Of an element, or of a record.
  [[nodiscard]] std::size_t element_bytes() const { return spacing_ * unit_; }
  /// From each element of a row to the next; nothing if that varies.
  [[nodiscard]] std::optional<std::int64_t> step() const {
    return is_even_ ? std::optional(step_) : std::nullopt;
  }
  [[nodiscard]] bool has_adjacent_rows() const { return is_even_ && step_ == spacing_; }
  /// In bytes; 0 if there is one row.
  [[nodiscard]] std::int64_t row_step() const { return row_step_; }
  [[nodiscard]] bool is_contiguous() const { return contiguous_; }

  /// The address of element `first`, if the `n` from there are adjacent; or null.
  [[nodiscard]] std::byte* direct(std::byte* base, std::int64_t first, std::size_t n) const {
    if (contiguous_) return base + first * spacing_ * unit_;
    return direct_in_row(base, first, n);
  }
  [[nodiscard]] std::byte* address(std::byte* base, std::int64_t first) const {
    return base + offset_of(*shape_, operand_->strides, first) * unit_;
  }

  /// As a `part`, it takes whole pairs or records, from adjacent rows.
  static constexpr int all_parts = -1;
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
  /// Calls `visit(offset, place, row, rows, planes)`, all in bytes; `place` is within the tile.
  template <class Visit>
  void for_each_box(std::int64_t first, std::int64_t n, const Visit& visit) const;
  void move_whole(std::byte* to, std::int64_t to_step, const std::byte* from,
                  std::int64_t from_step, std::size_t n) const;

  const Shape* shape_;
  const detail::Operand* operand_;
  std::int64_t parts_;
  std::int64_t bytes_;        ///< of a part
  std::int64_t unit_;         ///< bytes for a stride of 1
  std::int64_t step_;         ///< along the last axis
  std::int64_t spacing_ = 1;  ///< the step of adjacent elements
  std::int64_t row_ = 1;
  std::int64_t row_step_ = 0;
  bool is_even_ = true;  ///< whether `step_` holds throughout a row
  bool contiguous_;
  MoveKernels kernels_;
};

}  // namespace lanefold::cpu
