#include "backends/cpu/run/access.hpp"

#include <algorithm>
#include <utility>

namespace lanefold::cpu {

OperandAccess::OperandAccess(const Shape& shape, const detail::Operand& operand)
    : shape_(&shape),
      operand_(&operand),
      parts_(detail::is_pair(operand.type) ? 2 : 1),
      bytes_(static_cast<std::int64_t>(itemsize(detail::part_of(operand.type)))),
      step_(shape.rank() == 0 ? 1 : operand.strides[shape.rank() - 1]),
      contiguous_(detail::Layout{shape, operand.strides}.is_contiguous()),
      kernels_(find_move_kernels(static_cast<std::size_t>(bytes_))) {}

template <class Row>
void OperandAccess::for_each_row(std::int64_t first, std::size_t n, const Row& row) const {
  const Shape& shape = *shape_;
  const Strides& strides = operand_->strides;
  const int last = shape.rank() - 1;
  if (last <= 0) return row(first * step_, std::int64_t{0}, n);

  Dims index = shape;
  std::int64_t offset = 0;
  for (int axis = last; axis >= 0; --axis) {
    index[axis] = first % shape[axis];
    first /= shape[axis];
    offset += index[axis] * strides[axis];
  }
  for (std::int64_t done = 0;;) {
    const std::int64_t length =
        std::min(static_cast<std::int64_t>(n) - done, shape[last] - index[last]);
    row(offset, done, static_cast<std::size_t>(length));
    done += length;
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
  for_each_row(first, 1, [&](std::int64_t offset, std::int64_t, std::size_t) {
    base += offset * parts_ * bytes_;
  });
  return base;
}

void OperandAccess::gather(const std::byte* base, int part, std::int64_t first, std::size_t n,
                           std::byte* tile) const {
  for_each_row(first, n, [&](std::int64_t offset, std::int64_t done, std::size_t length) {
    const std::byte* from = base + offset * parts_ * bytes_;
    if (part == both_parts) return kernels_.move(tile + 2 * done * bytes_, 1, from, 1, 2 * length);
    kernels_.move(tile + done * bytes_, 1, from + part * bytes_, step_ * parts_, length);
  });
}

void OperandAccess::offsets(std::int64_t first, std::size_t n, std::byte* tile) const {
  const std::int64_t step = step_;
  for_each_row(first, n, [tile, step](std::int64_t offset, std::int64_t done, std::size_t length) {
    std::int64_t* out = reinterpret_cast<std::int64_t*>(tile) + done;
    for (std::size_t i = 0; i < length; ++i, offset += step) out[i] = offset;
  });
}

void OperandAccess::scatter(std::byte* base, std::int64_t first, std::size_t n, const void* re,
                            const void* im, bool past_cache) const {
  for_each_row(first, n, [&](std::int64_t offset, std::int64_t done, std::size_t length) {
    std::byte* to = base + offset * parts_ * bytes_;
    const auto* from = static_cast<const std::byte*>(re);
    if (im != nullptr) {
      return kernels_.interleave(to, step_, from + done * bytes_,
                                 static_cast<const std::byte*>(im) + done * bytes_, length);
    }
    from += done * parts_ * bytes_;
    if (past_cache && contiguous_) return kernels_.stream(to, from, length * parts_ * bytes_);
    kernels_.move(to, step_, from, 1, length * parts_);
  });
}

}  // namespace lanefold::cpu
