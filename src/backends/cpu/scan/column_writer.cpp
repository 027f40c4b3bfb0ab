#include "backends/cpu/scan/column_writer.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

ColumnWriter::ColumnWriter(const detail::Target& target, std::int64_t width, bool past_cache)
    : target_(target.shape, target.operand),
      size_(static_cast<std::int64_t>(target_.element_bytes())),
      segments_(detail::element_count(target.shape) / std::max<std::int64_t>(target.shape[0], 1)),
      length_(target.shape[0]),
      past_cache_(past_cache),
      held_rows_(TransposedWriter::best_rows(size_)),
      pitch_(odd_pitch(width, size_)) {
  if (target.shape.rank() == 2 && target.operand.strides[0] == 1 &&
      length_ >= tuning::short_segment) {
    transposed_.emplace(size_, held_rows_);
  } else if (width < segments_ && length_ * segments_ > tuning::cached_bytes / size_) {
    ahead_ = (static_cast<std::int64_t>(tuning::prefetch_bytes) / (width * size_) + 1) * segments_;
  }
}

std::size_t ColumnWriter::memory_bytes() const {
  return transposed_ ? transposed_->memory_bytes() + held_rows_ * pitch_ * size_ : 0;
}

void ColumnWriter::write(std::byte* memory, const std::byte* results, ScannedColumns columns,
                         std::int64_t first, std::size_t n,
                         const detail::Arguments& arguments) const {
  std::byte* base = arguments.address(target_.operand());
  const auto count = static_cast<std::int64_t>(n);
  if (!transposed_) {
    const bool streams = past_cache_ && target_.is_contiguous();
    if (ahead_ > 0 && first + ahead_ < length_ * segments_) {
      if (const std::byte* later = target_.direct(base, first + ahead_, n))
        prefetch_target(later, count * size_, streams);
    }
    return target_.scatter(base, first, n, results, nullptr, streams);
  }
  std::byte* held = memory + transposed_->memory_bytes();
  const std::int64_t position = first / segments_;
  const std::int64_t row = position % held_rows_;
  const std::int64_t column = first % segments_ - columns.first;
  std::memcpy(held + (row * pitch_ + column) * size_, results, count * size_);
  if (column + count < columns.count || (row + 1 < held_rows_ && position + 1 < length_)) return;
  transposed_->write(memory, {held, pitch_, row + 1, columns.count},
                     target_.address(base, (position - row) * segments_ + columns.first),
                     target_.operand().strides[1], past_cache_);
}

}  // namespace lanefold::cpu
