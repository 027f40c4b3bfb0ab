#include "stats/histogram.hpp"

#include <limits>

#include "ir/fail.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"
#include "ir/shorthand.hpp"
#include "ir/views.hpp"
#include "stats/statistics.hpp"

namespace lanefold::detail {
namespace {

/// `x` as floats that lie in the same bins, and NaN where the mask drops it.
Ref as_floats(const Domain& domain, const Ref& x, DType type, const Ref& last) {
  const Ref nan = make_literal(std::numeric_limits<double>::quiet_NaN(), type);
  Ref value = convert(x, type);
  if (promotion_rounds(x, value)) {
    // Rounding down keeps an integer below every edge that it is below.
    const Ref below = call(Op::nextafter, value, number(-std::numeric_limits<double>::infinity()));
    value = where(call(Op::gt, x, last), nan, mostly(call(Op::lte, value, x), value, below));
  }
  return expand(domain.keep() ? where(domain.keep(), value, nan) : value, domain.shape());
}

Ref tabulate(Prim kind, const Domain& domain, const Ref& values, std::int64_t slots,
             const Ref& first, const Ref& second) {
  Shape shape = domain.along().results(domain.shape());
  shape.push_back(slots);
  check_shape("histogram", shape, sizeof(std::int64_t));
  return make_shaped(kind, DType::int64, shape, values, expand(first, {slots}), second,
                     domain.along());
}

/// The finite extremes of all segments, as float64 that enclose them; 0 and 1 if there are none.
std::array<Ref, 2> finite_range(const Domain& domain, const Ref& x) {
  const Ref finite = call(Op::isfinite, x);
  const Domain all(domain.shape(),
                   domain.keep()       ? call(Op::logical_and, domain.keep(), finite)
                   : is_float(x->type) ? finite
                                       : Ref{},
                   true);
  const Ref terms = is_narrow_float(x->type) ? convert(x, DType::float32) : x;
  const auto end = [&](Prim kind, Op outside, double beyond) {
    const Ref extreme = all.extreme(kind, terms).value;
    Ref value = float64_of(extreme);
    if (!promotion_rounds(extreme, value)) return value;
    return where(call(outside, extreme, value), call(Op::nextafter, value, number(beyond)), value);
  };
  const Ref low = end(Prim::fold_min, Op::lt, -0x1p65);
  const Ref high = end(Prim::fold_max, Op::gt, 0x1p65);
  const Ref is_empty =
      is_float(x->type) ? call(Op::isnan, low) : call(Op::logical_not, all.count());
  const Ref margin = where(call(Op::eq, low, high), number(0.5), number(0));
  return {where(is_empty, number(0), call(Op::sub, low, margin)),
          where(is_empty, number(1), call(Op::add, high, margin))};
}

/// Those of portable/sinks/histogram.h.
Ref edges_of(const Ref& low, const Ref& high, std::int64_t bins, DType type) {
  const Ref unit = where(call(Op::isfinite, call(Op::sub, high, low)), number(1), number(2));
  const Ref first = call(Op::div, low, unit);
  const Ref count = make_constant(bins, DType::float64);
  const Ref step = call(Op::div, call(Op::sub, call(Op::div, high, unit), first), count);
  const Ref steps = float64_of(make_iota({bins + 1}));
  const Ref edge = call(Op::mul, call(Op::add, call(Op::mul, steps, step), first), unit);
  return convert(where(call(Op::eq, steps, count), high, call(Op::clip, edge, low, high)), type);
}

}  // namespace

Binned equal_bins(const Domain& domain, const Ref& x, DType type, std::int64_t bins,
                  const std::optional<std::array<double, 2>>& range) {
  const auto [low, high] = range ? std::array{make_constant((*range)[0], DType::float64),
                                              make_constant((*range)[1], DType::float64)}
                                 : finite_range(domain, x);
  return {tabulate(Prim::histogram, domain, as_floats(domain, x, type, high), bins, low, high),
          edges_of(low, high, bins, type)};
}

Ref count_by_edges(const Domain& domain, const Ref& x, const Ref& edges, double last,
                   std::uint64_t digest) {
  const Ref values = as_floats(domain, x, DType::float64, make_constant(last, DType::float64));
  return tabulate(Prim::histogram_by_edges, domain, values, edges->shape[0] - 1,
                  make_shaped(Prim::address, DType::uint64, {}, edges),
                  make_constant(digest, DType::uint64));
}

Ref weighted(const Binned& binned, const Ref& weights) {
  const Node& table = *binned.counts;
  const Ref x = share(table.args[0]);
  const std::int64_t bins = binned.edges->shape[0] - 1;
  if (element_count(table.shape) == 0)
    return expand(statistic(Stat::sum, std::array{weights}, {}), table.shape);
  if (element_count(table.shape) > max_group_states) {
    fail(ErrorCode::invalid_argument, "histogram: with weights there may be ", max_group_states,
         " bins in all, not ", element_count(table.shape));
  }
  // The last edge is in the last bin, and NaN comes after it.
  const Ref lower = slice(binned.edges, 0, 0, bins, 1);
  const Ref first = select(binned.edges, 0, 0);
  const Ref last = select(binned.edges, 0, bins);
  const Ref scale = call(Op::div, make_constant(bins, x->type), call(Op::sub, last, first));
  const Ref after = table.prim == Prim::histogram
                        ? search_near(lower, x, call(Op::mul, call(Op::sub, x, first), scale))
                        : search_sorted(lower, x, true);
  const Ref is_inside = call(Op::logical_and, truth(after), call(Op::lte, x, last));
  const Shape lines =
      ReductionAxes{table.along.segment_axes, ReductionAxes::Rest::kept}.results(x->shape);
  Ref label = call(Op::sub, after, make_literal(1, DType::int64));
  if (!table.along.is_flat())
    label =
        call(Op::add, label, call(Op::mul, make_iota(lines), make_constant(bins, DType::int64)));
  const Shape shape = x->shape.rank() > 0 ? x->shape : Shape(1);
  const Choices by_bin{.labels = where(is_inside, label, make_literal(-1, DType::int64)),
                       .groups = element_count(table.shape)};
  return reshape(statistic(Stat::sum, std::array{expand(weights, shape)}, by_bin), table.shape);
}

}  // namespace lanefold::detail
