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
/// It follows a row by itself after this much.
constexpr std::int64_t prefetched_bytes = 256;

/// Rows, or parts of rows, to copy. Steps are in elements.
struct Rows {
  const std::byte* table;  ///< moved by the iota's offset at the first element
  const std::byte* starts;
  std::int64_t count;
  std::int64_t known;  ///< how many have a start, which may be more
  std::int64_t length;
  std::int64_t size;  ///< of an element
  std::int64_t start_step;
  std::int64_t line_step;
};

/// `rows` is a copy, since its members would otherwise be loaded again after each store of bytes.
template <class Start, class Copy>
void copy_each(const Rows rows, std::int64_t prefetched, std::byte* to, const Copy& copy) {
  const auto address = [&rows](std::int64_t row) {
    const std::int64_t start = reinterpret_cast<const Start*>(rows.starts)[row * rows.start_step];
    return rows.table + (start + row * rows.line_step) * rows.size;
  };
  for (std::int64_t row = 0; row < rows.count; ++row, to += rows.length * rows.size) {
    if (row + rows_ahead < rows.known) {
      const std::byte* later = address(row + rows_ahead);
      for (std::int64_t byte = 0; byte < prefetched - 1; byte += 64) prefetch(later + byte);
      prefetch(later + prefetched - 1);
    }
    copy(to, address(row));
  }
}

/// Rows of `Size` to twice as many bytes take two copies of a fixed size, and no call.
template <class Start, std::int64_t Size = 64>
void copy_adjacent(const Rows& rows, std::byte* to) {
  const std::int64_t bytes = rows.length * rows.size;
  if constexpr (Size > 1) {
    if (bytes < Size) return copy_adjacent<Start, Size / 2>(rows, to);
  }
  copy_each<Start>(rows, std::min(bytes, prefetched_bytes), to,
                   [bytes](std::byte* target, const std::byte* source) {
                     if (Size == 64 && bytes > 2 * Size) {
                       std::memcpy(target, source, bytes);
                     } else {
                       std::memcpy(target, source, Size);
                       std::memcpy(target + bytes - Size, source + bytes - Size, Size);
                     }
                   });
}

/// Each element of a row has its own start.
template <class Start, std::int64_t Size = 8>
void copy_columns(const Rows rows, std::byte* to) {
  if constexpr (Size > 1) {
    if (rows.size < Size) return copy_columns<Start, Size / 2>(rows, to);
  }
  for (std::int64_t row = 0; row < rows.count; ++row, to += rows.length * Size) {
    const Start* starts = reinterpret_cast<const Start*>(rows.starts) + row * rows.start_step;
    const std::byte* line = rows.table + row * rows.line_step * Size;
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < rows.length; ++i)
      std::memcpy(to + i * Size, line + starts[i] * Size, Size);
  }
}

/// `step` is that of the iota along a row.
template <class Start>
void copy_rows(const Rows& rows, bool picks_columns, std::int64_t step, std::byte* to) {
  if (picks_columns) return copy_columns<Start>(rows, to);
  if (step == 1) return copy_adjacent<Start>(rows, to);
  const MoveKernel move = find_move_kernels(rows.size).move;
  copy_each<Start>(rows, 1, to, [&](std::byte* target, const std::byte* source) {
    move(target, 1, source, step, rows.length);
  });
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
  const detail::Operand& lines = stage.operands[line.immediate];
  if (last < 0 || starts.type != start.type ||
      !(starts.strides[last] == 0 || (starts.strides[last] == 1 && lines.strides[last] == 0)))
    return std::nullopt;
  return RowFetch(starts, lines, static_cast<std::int64_t>(itemsize(step.type)));
}

const std::byte* RowFetch::start_of(const Shape& shape, const detail::Arguments& arguments,
                                    std::int64_t element) const {
  return arguments.address(*starts_) + offset_of(shape, starts_->strides, element) *
                                           static_cast<std::int64_t>(itemsize(starts_->type));
}

const std::byte* RowFetch::direct(const Shape& shape, const detail::Arguments& arguments,
                                  const std::byte* table, std::int64_t first,
                                  std::int64_t n) const {
  const int last = shape.rank() - 1;
  if (lines_->strides[last] != 1 || first % shape[last] + n > shape[last]) return nullptr;
  const std::byte* at = start_of(shape, arguments, first);
  const std::int64_t start = starts_->type == DType::int32
                                 ? *reinterpret_cast<const std::int32_t*>(at)
                                 : *reinterpret_cast<const std::int64_t*>(at);
  return table + (start + offset_of(shape, lines_->strides, first)) * size_;
}

bool RowFetch::has_adjacent_rows() const {
  return lines_->strides[lines_->strides.rank() - 1] == 1;
}

int RowFetch::better_last_axis() const {
  const int last = lines_->strides.rank() - 1;
  const std::int64_t step = std::abs(lines_->strides[last]);
  for (int axis = last; axis-- > 0;) {
    if (step == 0 ? lines_->strides[axis] == 1
                  : step * size_ >= line_bytes && starts_->strides[axis] == 1 &&
                        lines_->strides[axis] == 0)
      return axis;
  }
  return -1;
}

void RowFetch::list(const Shape& shape, const detail::Arguments& arguments, const float* table,
                    std::int64_t first, const float** out) const {
  const std::int64_t line = offset_of(shape, lines_->strides, first);
  const auto list_from = [&](const auto* starts) {
    for (std::int64_t i = 0; i < shape[0]; ++i)
      out[i] = table + (starts[i * starts_->strides[0]] + line + i * lines_->strides[0]);
  };
  const std::byte* at = start_of(shape, arguments, first);
  if (starts_->type == DType::int32) return list_from(reinterpret_cast<const std::int32_t*>(at));
  list_from(reinterpret_cast<const std::int64_t*>(at));
}

void RowFetch::copy(const Shape& shape, const detail::Arguments& arguments, const std::byte* table,
                    std::int64_t first, std::int64_t n, std::byte* tile) const {
  const int last = shape.rank() - 1;
  const std::int64_t width = shape[last];
  const auto row_step = [last](const detail::Operand* of) {
    return last > 0 ? of->strides[last - 1] : 0;
  };
  const auto copy =
      starts_->type == DType::int32 ? copy_rows<std::int32_t> : copy_rows<std::int64_t>;
  while (n > 0) {
    // Some whole rows of one plane, or else a part of one row.
    const std::int64_t length = std::min(n, width - first % width);
    const std::int64_t left = last > 0 ? shape[last - 1] - first / width % shape[last - 1] : 1;
    const std::int64_t rows = length == width ? std::min(n / width, left) : 1;
    copy({table + offset_of(shape, lines_->strides, first) * size_,
          start_of(shape, arguments, first), rows, left, length, size_, row_step(starts_),
          row_step(lines_)},
         starts_->strides[last] != 0, lines_->strides[last], tile);
    tile += rows * length * size_;
    first += rows * length;
    n -= rows * length;
  }
}

}  // namespace lanefold::cpu
