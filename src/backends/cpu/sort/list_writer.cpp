#include "backends/cpu/sort/list_writer.hpp"

#include <algorithm>

#include "backends/cpu/run/access.hpp"

namespace lanefold::cpu {

ListWriter::ListWriter(const detail::Pass& pass, detail::ListTarget target)
    : operand_(target.operand < 0 ? nullptr : &pass.epilogue.operands[target.operand]),
      segment_shape_(pass.segment_shape()),
      step_(target.step),
      bytes_(is_wanted() ? static_cast<std::int64_t>(itemsize(operand_->type)) : 1),
      move_(find_move_kernels(bytes_).move),
      transpose_(find_transpose_kernel(bytes_)) {}

std::byte* ListWriter::address(const detail::Arguments& arguments, std::int64_t segment,
                               std::int64_t first) const {
  return arguments.address(*operand_) +
         (offset_of(segment_shape_, operand_->strides, segment) + first * step_) * bytes_;
}

void ListWriter::write(const detail::Arguments& arguments, std::int64_t segment, std::int64_t first,
                       std::int64_t n, const void* from) const {
  if (is_wanted()) move_(address(arguments, segment, first), step_, from, 1, n);
}

void ListWriter::write_lists(const detail::Arguments& arguments, std::int64_t segment,
                             std::int64_t segments, std::int64_t length, const void* from) const {
  if (!is_wanted()) return;
  if (segments == 1) return write(arguments, segment, 0, length, from);
  const int axis = segment_shape_.rank() - 1;
  const std::int64_t stride = operand_->strides[axis];
  const auto* lists = static_cast<const std::byte*>(from);
  while (segments > 0) {
    const std::int64_t n =
        std::min(segments, segment_shape_[axis] - segment % segment_shape_[axis]);
    std::byte* to = address(arguments, segment);
    if (length == 1) {
      move_(to, stride, lists, 1, n);
    } else if (step_ == 1 && stride == length) {
      move_(to, 1, lists, 1, n * length);
    } else if (stride == 1) {
      transpose_(to, step_, lists, {1, length}, length, n);
    } else {
      for (std::int64_t i = 0; i < n; ++i)
        move_(to + i * stride * bytes_, step_, lists + i * length * bytes_, 1, length);
    }
    lists += n * length * bytes_;
    segment += n;
    segments -= n;
  }
}

}  // namespace lanefold::cpu
