#include "backends/cpu/run/access.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

OperandAccess::OperandAccess(const Shape& shape, const detail::Operand& operand)
    : shape_(&shape),
      operand_(&operand),
      parts_(detail::is_pair(operand.type) ? 2 : 1),
      bytes_(static_cast<std::int64_t>(itemsize(detail::part_of(operand.type)))),
      step_(shape.rank() == 0 ? 1 : operand.strides[shape.rank() - 1]),
      contiguous_(detail::Layout{shape, operand.strides}.is_contiguous()),
      kernels_(find_move_kernels(static_cast<std::size_t>(bytes_))) {}

template <class Visit>
void OperandAccess::for_each_run(std::int64_t first, std::size_t n, const Visit& visit) const {
  const Shape& shape = *shape_;
  const Strides& strides = operand_->strides;
  const int last = shape.rank() - 1;
  if (contiguous_) return visit(Run{first, 1, 0, 1, n});
  if (last == 0) return visit(Run{first * step_, step_, 0, 1, n});

  Dims index = shape;
  std::int64_t offset = 0;
  for (int axis = last; axis >= 0; --axis) {
    index[axis] = first % shape[axis];
    first /= shape[axis];
    offset += index[axis] * strides[axis];
  }
  const std::int64_t width = shape[last];
  for (std::int64_t done = 0;;) {
    const std::int64_t left = static_cast<std::int64_t>(n) - done;
    const std::int64_t rows = index[last] == 0 && width < tuning::short_row
                                  ? std::min(left / width, shape[last - 1] - index[last - 1])
                                  : 0;
    if (rows > width) {
      for (std::int64_t column = 0; column < width; ++column) {
        visit(Run{offset + column * step_, strides[last - 1], done + column, width,
                  static_cast<std::size_t>(rows)});
      }
      done += rows * width;
      index[last - 1] += rows - 1;
      offset += (rows - 1) * strides[last - 1];
    } else {
      const std::int64_t length = std::min(left, width - index[last]);
      visit(Run{offset, step_, done, 1, static_cast<std::size_t>(length)});
      done += length;
    }
    if (done == static_cast<std::int64_t>(n)) return;
    offset -= std::exchange(index[last], 0) * step_;
    int axis = last - 1;
    for (; index[axis] + 1 == shape[axis]; --axis)
      offset -= std::exchange(index[axis], 0) * strides[axis];
    ++index[axis];
    offset += strides[axis];
  }
}

std::byte* OperandAccess::direct_in_row(std::byte* base, std::int64_t first, std::size_t n) const {
  if (!has_adjacent_rows()) return nullptr;
  const std::int64_t width = (*shape_)[shape_->rank() - 1];
  if (first % width + static_cast<std::int64_t>(n) > width) return nullptr;
  for_each_run(first, 1, [&](const Run& run) { base += run.offset * parts_ * bytes_; });
  return base;
}

void OperandAccess::move_whole(std::byte* to, std::int64_t to_step, const std::byte* from,
                               std::int64_t from_step, std::size_t n) const {
  if (to_step == 1 && from_step == 1) return kernels_.move(to, 1, from, 1, n * parts_);
  for (std::int64_t part = 0; part < parts_; ++part) {
    kernels_.move(to + part * bytes_, to_step * parts_, from + part * bytes_, from_step * parts_,
                  n);
  }
}

void OperandAccess::gather(const std::byte* base, int part, std::int64_t first, std::size_t n,
                           std::byte* tile) const {
  for_each_run(first, n, [&](const Run& run) {
    const std::byte* from = base + run.offset * parts_ * bytes_;
    if (part == both_parts)
      return move_whole(tile + 2 * run.place * bytes_, run.spacing, from, run.step, run.length);
    kernels_.move(tile + run.place * bytes_, run.spacing, from + part * bytes_, run.step * parts_,
                  run.length);
  });
}

void OperandAccess::offsets(std::int64_t first, std::size_t n, std::byte* tile) const {
  for_each_run(first, n, [tile](Run run) {
    std::int64_t* out = reinterpret_cast<std::int64_t*>(tile) + run.place;
    for (std::size_t i = 0; i < run.length; ++i, run.offset += run.step)
      out[i * run.spacing] = run.offset;
  });
}

void OperandAccess::scatter(std::byte* base, std::int64_t first, std::size_t n, const void* re,
                            const void* im, bool past_cache) const {
  for_each_run(first, n, [&](const Run& run) {
    std::byte* to = base + run.offset * parts_ * bytes_;
    if (im == nullptr) {
      const std::byte* from = static_cast<const std::byte*>(re) + run.place * parts_ * bytes_;
      if (past_cache && contiguous_) return kernels_.stream(to, from, run.length * parts_ * bytes_);
      return move_whole(to, run.step, from, run.spacing, run.length);
    }
    const auto from = [&](const void* part) {
      return static_cast<const std::byte*>(part) + run.place * bytes_;
    };
    if (run.step == 1 && run.spacing == 1)
      return kernels_.interleave(to, from(re), from(im), run.length);
    kernels_.move(to, 2 * run.step, from(re), run.spacing, run.length);
    kernels_.move(to + bytes_, 2 * run.step, from(im), run.spacing, run.length);
  });
}

}  // namespace lanefold::cpu
