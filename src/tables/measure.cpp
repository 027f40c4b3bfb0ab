// The figures of one row, or of a part of its arrays.
#include <cmath>
#include <limits>

#include "ir/ranges.hpp"
#include "lanefold/binding.hpp"
#include "lanefold/elementwise.hpp"
#include "lanefold/statistics.hpp"
#include "lanefold/tables.hpp"
#include "lanefold/verbs.hpp"
#include "tables/numbers.hpp"

namespace lanefold::tables {
namespace {

/// Arrays of equal sizes then share a report's graph, whatever their shapes.
AnyArray flat(const AnyArray& x) { return x.rank() == 1 ? x : x.reshape(Shape(x.size())); }

std::vector<Number> values_of(const Stream& stream, const detail::ReportRequest& request) {
  std::vector<Number> values;
  for (const AnyArray& part : read(stream, detail::report_parts(request)))
    values.push_back(part.item());
  return values;
}

Number element(const Stream& stream, const AnyArray& array, std::int64_t index) {
  const AnyArray x = element_at(array, position_of(index, array.shape()));
  return x.device() == Device() ? x.item() : read(stream, static_cast<const AnyExpr&>(x)).item();
}

Number distance(const Number& a, const Number& b) {
  if (a.is_integer() && b.is_integer() && !a.is_complex() && !b.is_complex()) {
    const detail::Int128 gap = detail::exact_value(a) - detail::exact_value(b);
    return detail::number_of(gap < 0 ? -gap : gap);
  }
  return std::abs(wide_pair(a) - wide_pair(b));
}

AnyExpr widened(const AnyExpr& x) { return cast(x, promote(x.dtype(), DType::float64)); }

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

AnyArray element_at(AnyArray array, const Dims& position) {
  for (const std::int64_t index : position) array = array.select(0, index);
  return array;
}

AnyExpr errors(const AnyExpr& want, const AnyExpr& got) {
  // 64-bit integers are rounded only after the subtraction.
  const auto whole = [](const AnyExpr& x) {
    return detail::is_integral(x.dtype()) && itemsize(x.dtype()) == 8 ? x : widened(x);
  };
  const AnyExpr alike = widened(want) == widened(got) || (isnan(want) && isnan(got));
  return where(isfinite(want) && isfinite(got), cast<double>(abs_diff(whole(want), whole(got))),
               where(alike, 0.0, std::numeric_limits<double>::infinity()));
}

Measurement measure(const Stream& stream, const AnyArray& want, const AnyArray& got, double atol,
                    double rtol, const std::optional<AnyExpr>& mask) {
  const bool is_flat = want.shape() == got.shape() && want.is_contiguous() && got.is_contiguous();
  const Comparison report =
      mask      ? detail::comparison_of(values_of(
                      stream, {.operands = {want, got}, .mask = mask, .atol = atol, .rtol = rtol}))
      : is_flat ? compare(stream, flat(want), flat(got), atol, rtol)
                : compare(stream, want, got, atol, rtol);
  if (report.ok()) return {report, {}};

  std::int64_t index = report.max_error_index();
  const Number wanted = element(stream, want, index);
  if (rtol == 0 || report.nonfinite_mismatches() > 0 ||
      wide(report.max_error()) > atol + rtol * std::abs(wide_pair(wanted)))
    return {report, Worst{index, wanted, element(stream, got, index), report.max_error()}};

  index = report.first_mismatch();
  if (report.mismatches() > 1) {
    const AnyExpr error = errors(want, got);
    AnyExpr beyond = error > atol + rtol * abs(widened(want));
    if (mask) beyond = logical_and(beyond, *mask);
    const auto found = read(stream, argmax(error, Mask{beyond})).item().as<std::int64_t>();
    if (found >= 0) index = found;
  }
  const Number a = element(stream, want, index);
  const Number b = element(stream, got, index);
  return {report, Worst{index, a, b, distance(a, b)}};
}

Description measure(const Stream& stream, const AnyArray& x, const std::optional<AnyExpr>& mask) {
  if (mask) return detail::description_of(values_of(stream, {.operands = {x}, .mask = mask}));
  return describe(stream, x.is_contiguous() ? flat(x) : x);
}

}  // namespace lanefold::tables
