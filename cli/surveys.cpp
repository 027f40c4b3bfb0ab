#include "surveys.hpp"

#include <algorithm>

#include "blocks.hpp"
#include "inputs.hpp"
#include "lanefold/lanefold.hpp"

namespace lanefold::cli {
namespace {

constexpr std::size_t places_shown = 5;
constexpr std::int64_t most_channels = 4096;

/// The axes that number the channels: those that are not `named`.
std::vector<int> channel_axes(const Shape& shape, const std::vector<int>& named) {
  std::vector<int> rest;
  for (int axis = 0; axis < shape.rank(); ++axis) rest.push_back(axis);
  for (const int axis : named) {
    const std::string text = "--axis " + std::to_string(axis);
    if (axis < -shape.rank() || axis >= shape.rank())
      throw Error(ErrorCode::shape, text + " is not an axis of shape " + to_string(shape));
    if (std::erase(rest, axis < 0 ? axis + shape.rank() : axis) == 0)
      throw Error(ErrorCode::invalid_argument, text + " is given twice");
  }
  return rest;
}

Dims on_axes(const Dims& dims, const std::vector<int>& axes) {
  Dims some;
  for (const int axis : axes) some.push_back(dims[axis]);
  return some;
}

/// Adds the part of each channel that a block has.
void update_channels(std::vector<Accumulator>& channels, const AnyArray& values, const Block& block,
                     const Shape& shape, const std::vector<int>& axes) {
  const Shape present = on_axes(block.extent, axes);
  for (std::int64_t each = 0; each < size_of(present); ++each) {
    const Dims index = position_of(each, present);
    AnyArray part = values;
    std::int64_t channel = 0;
    for (int i = 0; i < index.rank(); ++i) {
      part = part.select(axes[i] - i, index[i]);
      channel = channel * shape[axes[i]] + block.start[axes[i]] + index[i];
    }
    channels[channel].update_description(part);
  }
}

/// Puts the block's worst mismatches among those of the blocks before it.
void add_worst(std::vector<Mismatch>& worst, const Mismatches& mismatches, const Block& block,
               const Shape& shape) {
  for (Mismatch each : mismatches.worst(places_shown)) {
    each.index += block.first;
    each.position = position_of(each.index, shape);
    worst.push_back(each);
  }
  std::ranges::stable_sort(worst, std::greater(), &Mismatch::error);
  worst.resize(std::min(worst.size(), places_shown));
}

}  // namespace

FileDescription describe_file(const io::Reader& file, const std::vector<int>& axes,
                              const Device& device) {
  const Shape shape = file.shape();
  const std::vector<int> kept = channel_axes(shape, axes);
  FileDescription result{{}, on_axes(shape, kept), {}};
  const std::int64_t count = axes.empty() ? 0 : size_of(result.channel_shape);
  if (count > most_channels) {
    throw Error(ErrorCode::shape,
                "--axis leaves " + std::to_string(count) + " channels of shape " +
                    to_string(shape) + ", and the limit is " + std::to_string(most_channels) +
                    "; name the axes to sum over, such as 0 for a recording or 0,1 for an image");
  }
  std::vector<Accumulator> channels(count);
  Accumulator whole;
  for_each_block(shape, itemsize(file.dtype()), "stats", [&](const Block& block) {
    const AnyArray values = on_device(device, file.read(block.start, block.extent));
    if (count > 0) update_channels(channels, values, block, shape, kept);
    // A file of one block takes one kernel, where an accumulator takes two.
    if (block.extent != shape) whole.update_description(values);
    result.whole = block.extent == shape ? describe(values) : whole.description();
  });
  for (const Accumulator& channel : channels) result.channels.push_back(channel.description());
  return result;
}

FileComparison compare_files(const io::Reader& want, const io::Reader& got, double atol,
                             double rtol, const Device& device) {
  const Shape shape = want.shape();
  const std::size_t width = std::max(itemsize(want.dtype()), itemsize(got.dtype()));
  FileComparison result;
  Accumulator whole;
  for_each_block(shape, width, "compare", [&](const Block& block) {
    const Mismatches pair{on_device(device, want.read(block.start, block.extent)),
                          on_device(device, got.read(block.start, block.extent)), atol, rtol};
    Accumulator part;
    if (block.extent != shape) part.update_comparison(pair.want, pair.got, atol, rtol);
    const Comparison own =
        block.extent == shape ? compare(pair.want, pair.got, atol, rtol) : part.comparison();
    whole.merge(part);
    result.report = block.extent == shape ? own : whole.comparison();

    const bool may_place = result.worst.size() < places_shown ||
                           own.max_error().as<double>() > result.worst.back().error;
    if (!own.ok() && may_place) add_worst(result.worst, pair, block, shape);
  });
  return result;
}

}  // namespace lanefold::cli
