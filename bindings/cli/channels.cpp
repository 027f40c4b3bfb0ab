#include "channels.hpp"

#include <numeric>
#include <string>

namespace lanefold::cli {
namespace {

constexpr std::int64_t most_channels = 4096;

/// Those that are not `named`, in order.
std::vector<int> other_axes(const Shape& shape, const std::vector<int>& named) {
  std::vector<int> rest(shape.rank());
  std::iota(rest.begin(), rest.end(), 0);
  for (const int axis : named) {
    const std::string text = "--axis " + std::to_string(axis);
    if (axis < -shape.rank() || axis >= shape.rank())
      throw Error(ErrorCode::shape, text + " is not an axis of shape " + to_string(shape));
    if (std::erase(rest, axis < 0 ? axis + shape.rank() : axis) == 0)
      throw Error(ErrorCode::invalid_argument, text + " is given twice");
  }
  return rest;
}

Block on_axes(const Block& block, const std::vector<int>& axes) {
  Block some;
  for (const int axis : axes) {
    some.whole.push_back(block.whole[axis]);
    some.start.push_back(block.start[axis]);
    some.extent.push_back(block.extent[axis]);
  }
  return some;
}

}  // namespace

Channels::Channels(const Shape& shape, const std::vector<int>& named)
    : axes_(other_axes(shape, named)),
      shape_(on_axes({shape, shape, shape}, axes_).whole),
      count_(named.empty() ? 0 : detail::element_count(shape_)) {
  if (count_ > most_channels) {
    throw Error(ErrorCode::shape,
                "--axis leaves " + std::to_string(count_) + " channels of shape " +
                    to_string(shape) + ", and the limit is " + std::to_string(most_channels) +
                    "; name the axes to sum over, such as 0 for a recording or 0,1 for an image");
  }
}

void Channels::split(const AnyArray& values, const Block& block, const Visit& visit) const {
  if (count_ == 0) return;
  const Block present = on_axes(block, axes_);
  const Block stretch = on_axes(block, other_axes(block.whole, axes_));
  for (std::int64_t each = 0; each < detail::element_count(present.extent); ++each) {
    const Dims index = position_of(each, present.extent);
    AnyArray part = values;
    for (int i = 0; i < index.rank(); ++i) part = part.select(axes_[i] - i, index[i]);
    visit(present.index_in_whole(each), part, stretch);
  }
}

}  // namespace lanefold::cli
