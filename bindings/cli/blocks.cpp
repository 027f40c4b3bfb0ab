#include "blocks.hpp"

#include <algorithm>
#include <vector>

#include "lanefold/verbs.hpp"
#include "mapped_inputs.hpp"
#include "progress_bar.hpp"

namespace lanefold::cli {
namespace {

/// A comparison holds two blocks, and for a moment the bytes that each was converted from.
constexpr std::int64_t block_bytes = 32 << 20;

/// It bounds the memory for a list of blocks. A chunked file can claim any size, whatever it holds.
constexpr std::int64_t most_array_bytes = std::int64_t{1} << 43;

/// Doubles the block along the fastest axis of each file in turn, as far as the memory allows. It
/// starts from the files' chunks, unless those are too large.
Shape block_extent(std::span<const io::Reader> files, std::int64_t most_bytes) {
  const Shape shape = files.front().shape();
  std::int64_t widest = 1;
  for (const io::Reader& file : files)
    widest = std::max<std::int64_t>(widest, itemsize(file.dtype()));
  if (detail::element_count(shape) > most_array_bytes / widest) {
    throw Error(ErrorCode::io, files.front().path().string() + ": its shape " + to_string(shape) +
                                   " is over the limit of 8 TiB for an array");
  }
  const std::int64_t most = most_bytes / widest;
  if (detail::element_count(shape) <= most) return shape;

  Shape extent(std::vector<int>(shape.rank(), 1));
  for (const io::Reader& file : files) {
    Shape larger = file.chunk_shape();
    for (int axis = 0; axis < shape.rank(); ++axis)
      larger[axis] = std::clamp(larger[axis], extent[axis], shape[axis]);
    if (detail::element_count(larger) <= 2 * block_bytes / widest) extent = larger;
  }
  for (std::size_t turn = 0; extent != shape; ++turn) {
    const int step = files[turn % files.size()].is_column_major() ? 1 : -1;
    int axis = step > 0 ? 0 : shape.rank() - 1;
    while (extent[axis] == shape[axis]) axis += step;
    Shape larger = extent;
    larger[axis] = std::min(2 * extent[axis], shape[axis]);
    if (detail::element_count(larger) > most) return extent;
    extent = larger;
  }
  return shape;
}

}  // namespace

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

AnyArray on_device(const Device& device, const AnyArray& array) {
  if (array.device() == device) return array;
  if (runs_by_columns(array)) return copy_to(device, array.transpose()).transpose();
  return copy_to(device, array);
}

bool is_one_block(const io::Reader& file) {
  return block_extent({&file, 1}, block_bytes) == file.shape();
}

std::vector<Block> blocks_of(std::span<const io::Reader> files, std::int64_t most_bytes) {
  const Shape shape = files.front().shape();
  const Shape full = block_extent(files, most_bytes);
  Block block{shape, position_of(0, shape), full};
  if (full == shape) return {block};

  std::vector<Block> blocks;
  const std::int64_t total = detail::element_count(shape);
  for (std::int64_t done = 0; done < total; done += detail::element_count(block.extent)) {
    for (int axis = 0; axis < shape.rank(); ++axis)
      block.extent[axis] = std::min(full[axis], shape[axis] - block.start[axis]);
    blocks.push_back(block);
    // On to the next in the first file's order.
    for (int i = 0; i < shape.rank(); ++i) {
      const int axis = files.front().is_column_major() ? i : shape.rank() - 1 - i;
      block.start[axis] += full[axis];
      if (block.start[axis] < shape[axis]) break;
      block.start[axis] = 0;
    }
  }
  return blocks;
}

void for_each_block(std::span<const io::Reader> files, const Device& device, std::string_view label,
                    const VisitBlock& visit) {
  const std::vector<Block> blocks = blocks_of(files, block_bytes);
  ProgressBar bar(label, static_cast<double>(detail::element_count(files.front().shape())));
  for (const Block& block : blocks) {
    if (blocks.size() > 1) bar.begin(static_cast<double>(detail::element_count(block.extent)));
    MappedInputs mapped;
    std::vector<AnyArray> arrays;
    arrays.reserve(files.size());
    for (const io::Reader& file : files)
      arrays.push_back(on_device(device, mapped.add(file, block.start, block.extent)));
    visit(block, arrays);
    mapped.check();
  }
}

}  // namespace lanefold::cli
