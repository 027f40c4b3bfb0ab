#include "backends/cpu/run/row_fetch.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/access.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;

/// Rows lie anywhere, so the processor cannot tell where the next ones start.
constexpr std::int64_t rows_ahead = 8;

template <std::size_t Size>
void copy_ends(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, Size);
  std::memcpy(to + bytes - Size, from + bytes - Size, Size);
}

/// Short rows need no call.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from,
                                              std::size_t bytes) {
  if (bytes > 32 || bytes < 2) return static_cast<void>(std::memcpy(to, from, bytes));
  if (bytes >= 16) return copy_ends<16>(to, from, bytes);
  if (bytes >= 8) return copy_ends<8>(to, from, bytes);
  bytes >= 4 ? copy_ends<4>(to, from, bytes) : copy_ends<2>(to, from, bytes);
}

}  // namespace

std::optional<RowFetch> RowFetch::of(const detail::Stage& stage, const Instruction& step) {
  if (step.prim != Prim::fetch || stage.code[step.args[0]].prim != Prim::add) return std::nullopt;
  const Instruction& sum = stage.code[step.args[0]];
  const Instruction& start = stage.code[sum.args[0]];
  const Instruction& second = stage.code[sum.args[1]];
  const Instruction& line = second.prim == Prim::cast ? stage.code[second.args[0]] : second;
  if (start.prim != Prim::array || line.prim != Prim::iota || start.lagging || line.lagging)
    return std::nullopt;
  const detail::Operand& starts = stage.operands[start.immediate];
  const int last = starts.strides.rank() - 1;
  if (last < 0 || starts.strides[last] != 0 || starts.type != start.type) return std::nullopt;
  return RowFetch(starts, stage.operands[line.immediate],
                  static_cast<std::int64_t>(itemsize(step.type)));
}

void RowFetch::copy(const Shape& shape, const detail::Arguments& arguments, const std::byte* table,
                    std::int64_t first, std::int64_t n, std::byte* tile) const {
  const int last = shape.rank() - 1;
  const std::int64_t width = shape[last];
  const std::int64_t step = lines_->strides[last];
  const std::int64_t start_step = last > 0 ? starts_->strides[last - 1] : 0;
  const std::int64_t line_step = last > 0 ? lines_->strides[last - 1] : 0;
  const std::byte* starts = arguments.address(*starts_);
  const std::int64_t size = size_;  // a member would be loaded again after each store of bytes
  const bool is_narrow = starts_->type == DType::int32;
  const MoveKernel move = find_move_kernels(size).move;
  while (n > 0) {
    // Some whole rows of one plane, or else a part of one row.
    const std::int64_t length = std::min(n, width - first % width);
    const std::int64_t left = last > 0 ? shape[last - 1] - first / width % shape[last - 1] : 1;
    const std::int64_t rows = length == width ? std::min(n / width, left) : 1;
    const std::int64_t start = offset_of(shape, starts_->strides, first);
    const std::int64_t line = offset_of(shape, lines_->strides, first);
    const auto address = [=](std::int64_t row) {
      const std::int64_t at = start + row * start_step;
      const std::int64_t own = is_narrow ? reinterpret_cast<const std::int32_t*>(starts)[at]
                                         : reinterpret_cast<const std::int64_t*>(starts)[at];
      return table + (own + line + row * line_step) * size;
    };
    for (std::int64_t row = 0; row < rows; ++row, tile += length * size) {
      if (row + rows_ahead < left) prefetch(address(row + rows_ahead));
      step == 1 ? copy_bytes(tile, address(row), length * size)
                : move(tile, 1, address(row), step, length);
    }
    first += rows * length;
    n -= rows * length;
  }
}

}  // namespace lanefold::cpu
