#include "stats/order.hpp"

#include <limits>

#include "ir/lower.hpp"
#include "ir/shorthand.hpp"

namespace lanefold::detail {
namespace {

/// The quantile of no elements.
Ref nothing(DType type) {
  return make_literal(is_float(type) ? Number(std::numeric_limits<double>::quiet_NaN()) : Number(0),
                      type);
}

/// A result that needs no element of `x`, but is on its device.
Ref blank(const Ref& x, DType type, const Shape& shape) {
  Ref result = make(Prim::expand, type, nothing(type), make_iota(shape));
  const_cast<Node&>(*result).place = x->place;
  return result;
}

/// The point at the share `t` of the way from `low` to `high`, where `t` is below 1. Each form is
/// exact at its end of the way. Weights serve infinities, a gap that overflows, and the middle.
Ref between(const Ref& low, const Ref& high, const Ref& t) {
  const Ref gap = call(Op::sub, high, low);
  const Ref rest = call(Op::sub, number(1), t);
  const Ref stepped = where(call(Op::lt, t, number(0.5)), call(Op::add, low, call(Op::mul, gap, t)),
                            call(Op::sub, high, call(Op::mul, gap, rest)));
  const Ref weighted = call(Op::add, call(Op::mul, low, rest), call(Op::mul, high, t));
  const Ref steps = call(Op::logical_and, call(Op::isfinite, gap), call(Op::ne, t, number(0.5)));
  return where(call(Op::eq, low, high), low, where(steps, stepped, weighted));
}

}  // namespace

Sorted first_in_order(const Domain& domain, const Ref& x, std::int64_t k, bool descending) {
  const Shape shape = domain.along().with_length(domain.shape(), k);
  if (element_count(shape) == 0) return {blank(x, x->type, shape), blank(x, DType::int64, shape)};
  const Ref values = make_shaped(Prim::sorted, x->type, shape, x,
                                 expand(make_literal(descending, DType::bool_), {k}), domain.keep(),
                                 domain.along());
  return {values, make_shaped(Prim::origins, DType::int64, shape, values)};
}

Ref quantiles(const Domain& domain, const Ref& x, const Ref& levels, bool is_one,
              QuantileMethod method) {
  const std::int64_t count = levels->shape[0];
  const Shape each = domain.along().results(domain.shape());
  Shape shape;
  Shape of_levels;
  if (!is_one) shape = of_levels = {count};
  for (const std::int64_t length : each) {
    shape.push_back(length);
    of_levels.push_back(1);
  }
  const DType type = quantile_type(x->type, interpolates(method));
  if (domain.is_empty() || element_count(shape) == 0) return blank(x, type, shape);

  const ReductionAxes along{domain.along().segment_axes};
  const std::int64_t segments = element_count(each);
  const Ref pairs =
      make_shaped(Prim::ranked, x->type, {2 * count, segments}, x, levels, domain.keep(), along);
  Layout layout = Layout::row_major(shape);
  Ref low = reload(pairs, layout);
  layout.offset = count * segments;
  Ref high = reload(pairs, layout);
  if (method == QuantileMethod::lower) return low;
  if (method == QuantileMethod::higher) return high;

  // The same arithmetic as in lf_rank_of.
  const Ref length =
      domain.keep()
          ? reload(make_shaped(Prim::origins, DType::int64, along.results(domain.shape()), pairs),
                   Layout::row_major(each))
          : make_constant(domain.length(), DType::int64);
  const Ref last = call(Op::sub, float64_of(length), number(1));
  const Ref place = call(Op::mul, reload(levels, Layout::row_major(of_levels)), last);
  if (method == QuantileMethod::nearest)
    return where(call(Op::gt, call(Op::rint, place), place), high, low);
  const Ref t = method == QuantileMethod::midpoint ? number(0.5)
                                                   : call(Op::sub, place, call(Op::floor, place));
  const Ref value = between(float64_of(low), float64_of(high), t);
  return convert(where(call(Op::lt, last, number(0)), nothing(DType::float64), value), type);
}

}  // namespace lanefold::detail
