#include "ir/layout.hpp"

#include <algorithm>
#include <limits>

#include "ir/fail.hpp"

namespace lanefold {

void Dims::push_back(std::int64_t value) {
  if (rank_ == max_rank) detail::fail(ErrorCode::shape, "an array has at most ", max_rank, " axes");
  (*this)[rank_++] = value;
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (int axis = 0; axis < dims.rank(); ++axis) {
    text += detail::join(axis > 0 ? ", " : "", dims[axis]);
  }
  return text + (dims.rank() == 1 ? ",)" : ")");
}

namespace detail {

void check_shape(std::string_view caller, const Shape& shape, std::int64_t unit) {
  for (const std::int64_t length : shape) {
    if (length < 0) fail(ErrorCode::shape, caller, ": shape ", shape, " has a negative length");
    if (__builtin_mul_overflow(unit, std::max<std::int64_t>(length, 1), &unit)) {
      fail(ErrorCode::shape, caller, ": shape ", shape, " is too large for 64-bit sizes");
    }
  }
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (a.rank() < b.rank()) return broadcast(b, a);
  Shape shape = a;
  for (int axis = 0, at = a.rank() - b.rank(); axis < b.rank(); ++axis, ++at) {
    if (a[at] == 1) shape[at] = b[axis];
    if (b[axis] != 1 && b[axis] != shape[at]) return std::nullopt;
  }
  return shape;
}

int resolve_axis(std::string_view caller, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::shape, caller, ": there is no axis ", axis, " in an array of rank ", rank);
  }
  return axis < 0 ? axis + rank : axis;
}

Layout Layout::row_major(const Shape& shape) {
  Layout layout{shape, shape};
  std::int64_t step = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = step;
    step *= std::max<std::int64_t>(shape[axis], 1);
  }
  return layout;
}

bool Layout::is_contiguous() const { return same_steps(*this, row_major(shape)); }

bool same_steps(const Layout& a, const Layout& b) {
  if (a.shape != b.shape) return false;
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return element_count(a.shape) == 0;
  }
  return true;
}

Layout Layout::slice(int axis, std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                     std::int64_t step) const {
  axis = resolve_axis("slice", axis, shape.rank());
  if (step == 0) fail(ErrorCode::invalid_argument, "slice: the step is 0");
  step = std::max(step, -std::numeric_limits<std::int64_t>::max());
  const std::int64_t length = shape[axis];
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = low + length;
  const auto resolve = [&](std::optional<std::int64_t> index, std::int64_t open) {
    return index ? std::clamp(*index < 0 ? *index + length : *index, low, high) : open;
  };
  const std::int64_t first = resolve(start, step > 0 ? low : high);
  const std::int64_t last = resolve(stop, step > 0 ? high : low);
  const std::int64_t span = step > 0 ? last - first : first - last;

  Layout result = *this;
  result.shape[axis] = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
  if (span > 0) result.offset += first * strides[axis];
  if (result.shape[axis] > 1) result.strides[axis] *= step;
  return result;
}

Layout Layout::select(int axis, std::int64_t index) const {
  axis = resolve_axis("select", axis, shape.rank());
  if (index < -shape[axis] || index >= shape[axis]) {
    fail(ErrorCode::out_of_range, "index ", index, " is outside axis ", axis, " of shape ", shape);
  }
  Layout result{{}, {}, offset + (index < 0 ? index + shape[axis] : index) * strides[axis]};
  for (int other = 0; other < shape.rank(); ++other) {
    if (other == axis) continue;
    result.shape.push_back(shape[other]);
    result.strides.push_back(strides[other]);
  }
  return result;
}

Layout Layout::reshape(const Shape& wanted) const {
  if (const std::optional<Layout> result = try_reshape(wanted)) return *result;
  fail(ErrorCode::shape, "reshape: shape ", shape, " with strides ", strides, " cannot become ",
       wanted, " without a copy; eval it first");
}

std::optional<Layout> Layout::try_reshape(Shape wanted) const {
  const Shape asked = wanted;
  const std::int64_t count = element_count(shape);
  const auto open = static_cast<int>(std::find(asked.begin(), asked.end(), -1) - asked.begin());
  if (std::count(asked.begin(), asked.end(), -1) > 1)
    fail(ErrorCode::shape, "reshape: only one length of ", asked, " may be -1");
  if (open < wanted.rank()) wanted[open] = 1;
  check_shape("reshape", wanted);
  if (open < wanted.rank() && element_count(wanted) > 0)
    wanted[open] = count / element_count(wanted);
  if (element_count(wanted) != count) {
    fail(ErrorCode::shape, "reshape: shape ", shape, " cannot become ", asked);
  }
  Layout result = row_major(wanted);
  result.offset = offset;
  if (count <= 1) return result;

  // From the last axis, hand out runs of evenly spaced elements; a new axis must not span two.
  int old_axis = shape.rank() - 1;
  std::int64_t run = 1;
  std::int64_t step = 0;
  for (int axis = wanted.rank() - 1; axis >= 0; --axis) {
    for (; run % wanted[axis] != 0; --old_axis) {
      if (shape[old_axis] == 1) continue;
      if (run == 1) step = strides[old_axis];
      if (strides[old_axis] != step * run) return std::nullopt;
      run *= shape[old_axis];
    }
    result.strides[axis] = step;
    step *= wanted[axis];
    run /= wanted[axis];
  }
  return result;
}

Layout Layout::windows(int axis, std::int64_t width, std::int64_t step) const {
  Layout result = *this;
  result.shape[axis] = shape[axis] < width ? 0 : (shape[axis] - width) / step + 1;
  result.strides[axis] *= result.shape[axis] > 1 ? step : 0;
  result.shape.push_back(width);
  result.strides.push_back(strides[axis]);
  return result;
}

Layout Layout::transpose(const std::optional<Dims>& axes) const {
  const int rank = shape.rank();
  Layout result = *this;
  unsigned seen = 0;
  for (int axis = 0; axis < rank && (!axes || axes->rank() == rank); ++axis) {
    const std::int64_t given = axes ? (*axes)[axis] : rank - 1 - axis;
    if (given < -rank || given >= rank) break;
    const int from = resolve_axis("transpose", static_cast<int>(given), rank);
    seen |= 1U << from;
    result.shape[axis] = shape[from];
    result.strides[axis] = strides[from];
  }
  if (axes && (axes->rank() != rank || seen != (1U << rank) - 1)) {
    fail(ErrorCode::shape, "transpose: ", *axes, " is not an order of the axes of shape ", shape);
  }
  return result;
}

Layout Layout::broadcast_to(const Shape& wanted) const {
  check_shape("broadcast_to", wanted);
  if (broadcast(shape, wanted) != wanted) {
    fail(ErrorCode::shape, "broadcast_to: shape ", shape, " does not broadcast to ", wanted);
  }
  Layout result{wanted, wanted, offset};
  for (int axis = 0, from = shape.rank() - wanted.rank(); axis < wanted.rank(); ++axis, ++from) {
    result.strides[axis] = from >= 0 && shape[from] != 1 ? strides[from] : 0;
  }
  return result;
}

}  // namespace detail
}  // namespace lanefold
