// The geometry of windows over a table of positions and columns, cut into blocks of positions.
//
// The window that starts at row `j` of block `k` is the rest of that block, the whole blocks after
// it, and the first `extra + j` elements from block `k + reach` on (van Herk, Gil and Werman). The
// whole blocks are a window too, over the blocks' totals, which are the next level's positions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/run/move_kernels.hpp"

namespace lanefold::cpu {

/// Some blocks of some columns. Each pair of a block and a column has a lane, in that order.
struct WindowTile {
  std::int64_t block;
  std::int64_t blocks;
  std::int64_t column;
  std::int64_t columns;

  [[nodiscard]] std::int64_t lanes() const { return blocks * columns; }
};

struct Level {
  Level(std::int64_t positions, std::int64_t all_columns, std::int64_t width,
        std::int64_t longest_block);

  [[nodiscard]] std::int64_t tiles() const;
  /// The tiles of the same columns follow each other.
  [[nodiscard]] WindowTile tile(std::int64_t index) const;

  std::int64_t length;  ///< in positions
  std::int64_t columns;
  std::int64_t rows;    ///< the positions of a block
  std::int64_t reach;   ///< at least 1
  std::int64_t extra;   ///< below `rows`
  std::int64_t blocks;  ///< the last may be short
  WindowTile largest{};
};

/// Moves elements of one size between the order of a tile, position by position, and an array for
/// each row of its blocks.
class RowMover {
 public:
  /// `pitch` is in elements, from each of those arrays to the next.
  RowMover(std::size_t bytes, std::int64_t rows, std::int64_t pitch);

  /// Takes the `n` elements from number `first` of a tile with that many columns.
  void spread(std::byte* to, std::int64_t columns, const std::byte* from, std::int64_t first,
              std::int64_t n) const;
  void collect(std::byte* to, const WindowTile& tile, const std::byte* from) const;

 private:
  /// Null unless a position's columns can be transposed as one element.
  [[nodiscard]] TransposeKernel transposer(std::int64_t columns) const;

  std::int64_t bytes_;
  std::int64_t rows_;
  std::int64_t pitch_;
  MoveKernels kernels_;
};

}  // namespace lanefold::cpu
