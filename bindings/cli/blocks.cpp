#include "blocks.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

namespace lanefold::cli {
namespace {

/// A comparison holds two blocks, and for a moment the bytes that each was converted from.
constexpr std::int64_t block_bytes = 32 << 20;

/// One line on a terminal, which is wiped at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label) : label_(label) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (shown_ >= 0) std::cerr << "\r\x1b[K";
  }

  void show(double done) {
    constexpr int width = 40;
    const auto percent = static_cast<int>(100 * done);
    if (!is_terminal_ || std::exchange(shown_, percent) == percent) return;
    std::string bar(percent * width / 100, '#');
    bar.resize(width, '.');
    std::cerr << "\r" + label_ + " [" + bar + "] " + std::to_string(percent) + "%";
  }

 private:
  std::string label_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  int shown_ = -1;
};

/// Doubles the block along the fastest axis of each file in turn, as far as the memory allows.
Shape block_extent(std::span<const io::Reader> files) {
  const Shape shape = files.front().shape();
  std::int64_t most = block_bytes;
  for (const io::Reader& file : files)
    most = std::min(most, block_bytes / static_cast<std::int64_t>(itemsize(file.dtype())));
  if (detail::element_count(shape) <= most) return shape;

  Shape extent(std::vector<int>(shape.rank(), 1));
  for (std::size_t turn = 0;; ++turn) {
    const int step = files[turn % files.size()].is_column_major() ? 1 : -1;
    int axis = step > 0 ? 0 : shape.rank() - 1;
    while (extent[axis] == shape[axis]) axis += step;
    Shape larger = extent;
    larger[axis] = std::min(2 * extent[axis], shape[axis]);
    if (detail::element_count(larger) > most) return extent;
    extent = larger;
  }
}

}  // namespace

Dims position_of(std::int64_t index, const Shape& shape) {
  Dims position = shape;
  for (int axis = shape.rank(); axis-- > 0;) {
    const std::int64_t length = std::max<std::int64_t>(shape[axis], 1);
    position[axis] = index % length;
    index /= length;
  }
  return position;
}

std::int64_t Block::index_in_whole(std::int64_t index) const {
  if (index < 0) return index;
  const Dims position = position_of(index, extent);
  std::int64_t flat = 0;
  for (int axis = 0; axis < whole.rank(); ++axis)
    flat = flat * whole[axis] + start[axis] + position[axis];
  return flat;
}

AnyArray Block::of(AnyArray array) const {
  for (int axis = 0; axis < whole.rank(); ++axis)
    array = array.slice(axis, start[axis], start[axis] + extent[axis]);
  return array;
}

bool runs_by_columns(const AnyArray& array) {
  constexpr std::int64_t least_size = 1 << 16;
  std::vector<std::int64_t> strides;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape()[axis] > 1) strides.push_back(array.strides()[axis]);
  }
  return array.size() >= least_size && strides.front() < strides.back();
}

bool is_one_block(const io::Reader& file) { return block_extent({&file, 1}) == file.shape(); }

void for_each_block(std::span<const io::Reader> files, std::string_view label,
                    const std::function<void(const Block&)>& visit) {
  const Shape shape = files.front().shape();
  const Shape full = block_extent(files);
  Block block{shape, position_of(0, shape), full};
  if (full == shape) return visit(block);

  ProgressBar bar(label);
  const std::int64_t total = detail::element_count(shape);
  for (std::int64_t done = 0; done < total; done += detail::element_count(block.extent)) {
    bar.show(static_cast<double>(done) / static_cast<double>(total));
    for (int axis = 0; axis < shape.rank(); ++axis)
      block.extent[axis] = std::min(full[axis], shape[axis] - block.start[axis]);
    visit(block);
    // On to the next in the first file's order.
    for (int i = 0; i < shape.rank(); ++i) {
      const int axis = files.front().is_column_major() ? i : shape.rank() - 1 - i;
      block.start[axis] += full[axis];
      if (block.start[axis] < shape[axis]) break;
      block.start[axis] = 0;
    }
  }
}

}  // namespace lanefold::cli
