#include "ir/along.hpp"

#include "ir/fail.hpp"
#include "ir/layout.hpp"

namespace lanefold::detail {

Along Along::of(std::string_view caller, const std::optional<Dims>& axes, int rank, Rest rest) {
  if (!axes) return {};
  Along along{static_cast<std::uint8_t>((1U << rank) - 1), rest};
  for (const std::int64_t given : *axes) {
    const int axis = resolve_axis(caller, given, rank);
    if (!along.numbers_lines(axis)) {
      fail(ErrorCode::invalid_argument, caller, ": axis ", axis, " is given twice");
    }
    along.line_axes ^= 1U << axis;
  }
  return along.is_flat() ? Along{} : along;
}

Shape Along::results(const Shape& shape) const {
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (numbers_lines(axis)) {
      result.push_back(shape[axis]);
    } else if (rest == Rest::kept) {
      result.push_back(1);
    }
  }
  return result;
}

std::int64_t Along::line_length(const Shape& shape) const {
  std::int64_t length = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) length *= numbers_lines(axis) ? 1 : shape[axis];
  return length;
}

}  // namespace lanefold::detail
