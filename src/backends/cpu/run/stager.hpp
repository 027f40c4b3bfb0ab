// Transposed operands. Read along the pass's last axis, such an operand would give one element of
// each cache line. So a rectangular block of it is first transposed into a thread's cache. Where
// the results have fewer bytes than those operands, the pass is turned: it follows the operands,
// and each block of its results is transposed on the way out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "backends/cpu/run/move_kernels.hpp"
#include "backends/cpu/run/tiling.hpp"
#include "backends/cpu/run/transposed_writer.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// Its columns lie along the last axis of a pass, and its rows along another.
struct Block {
  std::int64_t first;  ///< a flat index
  std::int64_t rows;
  std::int64_t columns;
};

class Stager {
 public:
  /// The axis along which the pass's transposed operands lie in memory; -1 if there are none, or if
  /// a body cannot take them in blocks.
  static int row_axis(const detail::Pass& pass);

  /// For blocks of up to this size. `pass` has a `row_axis`.
  Stager(const detail::Pass& pass, std::int64_t rows, std::int64_t columns)
      : Stager(pass, row_axis(pass), rows, columns, false) {}
  /// For the blocks that suit the second-level cache. Nothing if the pass has no transposed operand
  /// or table, or if the runs of those blocks are too short to pay. It may turn a pass that only
  /// stores.
  static std::optional<Stager> for_cache(const detail::Pass& given);

  /// What a body is to run in place of the pass, on the arguments that `begin` gives.
  [[nodiscard]] const detail::Pass& staged() const { return staged_; }
  /// Has that body prefetch a block's own later rows, and leave out the transposed copies.
  [[nodiscard]] Tiling within_blocks(Tiling tiling) const;
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// The blocks that cover the pass.
  [[nodiscard]] std::int64_t blocks() const;
  [[nodiscard]] Block block(std::int64_t index) const;
  /// Calls `visit(first, end)` for each of a block's runs of consecutive flat indices.
  template <class Visit>
  void for_each_run(const Block& block, const Visit& visit) const {
    if (block.columns == row_distance_)
      return visit(block.first, block.first + block.rows * block.columns);
    for (std::int64_t row = 0, first = block.first; row < block.rows; ++row, first += row_distance_)
      visit(first, first + block.columns);
  }

  /// Starts one thread's work in one run. What it gives lies in `memory`.
  const detail::Arguments& begin(std::byte* memory, const detail::Arguments& arguments) const;
  /// After this, and until the next call, the body may run over the block's elements.
  void fill(std::byte* memory, const Block& block) const;
  /// Writes out what the body of a turned pass has stored in the block.
  void drain(std::byte* memory, const Block& block, bool past_cache) const;

 private:
  struct Copy {
    std::size_t given;  ///< these two are operands of the staged pass
    std::size_t cached;
    std::size_t home;
    TransposeKernel transpose;               ///< of a load
    std::optional<TransposedWriter> writer;  ///< of a store
  };

  Stager(const detail::Pass& pass, int axis, std::int64_t rows, std::int64_t columns,
         bool is_turned);

  std::vector<detail::Operand> given_;
  detail::Pass staged_;
  int axis_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t row_distance_ = 1;  ///< in flat indices
  std::vector<Copy> copies_;
  bool is_turned_;
  std::size_t writer_home_ = 0;
  std::size_t memory_bytes_;
};

}  // namespace lanefold::cpu
