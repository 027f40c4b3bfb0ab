#include "ir/reduction_axes.hpp"

#include <bit>

#include "ir/fail.hpp"
#include "ir/layout.hpp"

namespace lanefold::detail {

ReductionAxes ReductionAxes::of(std::string_view caller, const std::optional<Dims>& axes, int rank,
                                Rest rest) {
  if (!axes) return {};
  ReductionAxes along{static_cast<std::uint8_t>((1U << rank) - 1), rest};
  for (const std::int64_t given : *axes) {
    const int axis = resolve_axis(caller, given, rank);
    if (!along.numbers_segments(axis)) {
      fail(ErrorCode::invalid_argument, caller, ": axis ", axis, " is given twice");
    }
    along.segment_axes ^= 1U << axis;
  }
  return along.is_flat() ? ReductionAxes{} : along;
}

Shape ReductionAxes::results(const Shape& shape) const {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (numbers_segments(axis)) {
      result.push_back(shape[axis]);
    } else if (rest == Rest::kept) {
      result.push_back(1);
    }
  }
  return result;
}

Shape ReductionAxes::with_length(Shape shape, std::int64_t length) const {
  if (is_flat()) return {length};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!numbers_segments(axis)) shape[axis] = length;
  }
  return shape;
}

Shape ReductionAxes::by_group(const Shape& shape, std::int64_t count) const {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (numbers_segments(axis)) {
      result.push_back(shape[axis]);
    } else if (axis == std::countr_one(segment_axes)) {
      result.push_back(count);
    }
  }
  return result;
}

std::int64_t ReductionAxes::segment_length(const Shape& shape) const {
  std::int64_t length = 1;
  for (int axis = 0; axis < shape.rank(); ++axis)
    length *= numbers_segments(axis) ? 1 : shape[axis];
  return length;
}

}  // namespace lanefold::detail
