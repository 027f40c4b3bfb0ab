#include "backends/cpu/windows/level.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

/// Each block costs a few joins of its own, and one for each extra element.
std::int64_t rows_for(std::int64_t width, std::int64_t longest) {
  if (width <= longest) return width;
  std::int64_t best = longest;
  for (std::int64_t rows = longest - 1; rows >= longest / 2; --rows) {
    if ((width % rows + 8) * best < (width % best + 8) * rows) best = rows;
  }
  return best;
}

}  // namespace

Level::Level(std::int64_t positions, std::int64_t all_columns, std::int64_t width,
             std::int64_t longest_block)
    : length(positions),
      columns(all_columns),
      rows(rows_for(width, longest_block)),
      reach(width / rows),
      extra(width % rows),
      blocks(pieces(length, rows)) {
  constexpr std::int64_t unit = tile_padding;
  largest.columns = std::min(columns, tuning::window_columns);
  const std::int64_t lanes = pieces(tuning::window_tile / rows, unit) * unit;
  largest.blocks = std::clamp<std::int64_t>(lanes / largest.columns, 1, blocks);
}

std::int64_t Level::tiles() const {
  return pieces(blocks, largest.blocks) * pieces(columns, largest.columns);
}

WindowTile Level::tile(std::int64_t index) const {
  const std::int64_t down = pieces(blocks, largest.blocks);
  const std::int64_t block = index % down * largest.blocks;
  const std::int64_t column = index / down * largest.columns;
  return {block, std::min(largest.blocks, blocks - block), column,
          std::min(largest.columns, columns - column)};
}

RowMover::RowMover(std::size_t bytes, std::int64_t rows, std::int64_t pitch)
    : bytes_(static_cast<std::int64_t>(bytes)),
      rows_(rows),
      pitch_(pitch),
      kernels_(find_move_kernels(bytes)) {}

TransposeKernel RowMover::transposer(std::int64_t columns) const {
  const auto bytes = static_cast<std::size_t>(columns * bytes_);
  return bytes <= 16 && std::has_single_bit(bytes) && pitch_ % columns == 0
             ? find_transpose_kernel(bytes, true)
             : nullptr;
}

void RowMover::spread(std::byte* to, std::int64_t columns, const std::byte* from,
                      std::int64_t first, std::int64_t n) const {
  const std::int64_t block = rows_ * columns;
  while (n > 0) {
    const std::int64_t within = first % block;
    std::byte* lane = to + first / block * columns * bytes_;
    std::int64_t taken = 0;
    if (within == 0 && n >= block && columns < std::int64_t{tile_padding}) {
      const std::int64_t blocks = n / block;
      taken = blocks * block;
      if (const TransposeKernel transpose = transposer(columns)) {
        transpose(lane, pitch_ / columns, from, {1, rows_}, rows_, blocks);
      } else {
        for (std::int64_t row = 0; row < rows_; ++row) {
          kernels_.pack_rows(lane + row * pitch_ * bytes_, from + row * columns * bytes_,
                             columns * bytes_, {blocks, block * bytes_}, {1, 0});
        }
      }
    } else if (columns == 1) {
      taken = std::min(n, block - within);
      kernels_.move(lane + within * pitch_ * bytes_, pitch_, from, 1, taken);
    } else {
      taken = std::min(n, columns - within % columns);
      std::memcpy(lane + (within / columns * pitch_ + within % columns) * bytes_, from,
                  taken * bytes_);
    }
    from += taken * bytes_;
    first += taken;
    n -= taken;
  }
}

void RowMover::collect(std::byte* to, const WindowTile& tile, const std::byte* from) const {
  if (const TransposeKernel transpose = transposer(tile.columns))
    return transpose(to, rows_, from, {1, pitch_ / tile.columns}, tile.blocks, rows_);
  kernels_.pack_rows(to, from, tile.columns * bytes_, {rows_, pitch_ * bytes_},
                     {tile.blocks, tile.columns * bytes_});
}

}  // namespace lanefold::cpu
