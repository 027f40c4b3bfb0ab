#include "stats/weights.hpp"

#include <limits>

#include "ir/convert.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"

namespace lanefold::detail {
namespace {

Ref counted(const Ref& x, const Ref& weights) {
  return call(Op::where, truth(weights), x, make_literal(0, x->type));
}

bool is_long_integer(const Ref& x) { return !is_float(x->type) && itemsize(x->type) == 8; }

Unrounded total_weight(const Domain& domain, const Ref& weights) {
  const Ref weight = is_float(weights->type) ? weights : float64_of(weights);
  const Ref nan = make_literal(std::numeric_limits<double>::quiet_NaN(), weight->type);
  return domain.sum(
      call(Op::where, call(Op::lt, weight, make_literal(0, weight->type)), nan, weight));
}

Unrounded weighted_sum(const Domain& domain, const Ref& x, const Ref& weights) {
  if (!is_long_integer(x)) return domain.sum(x, weights);
  // What float64 rounds away is added apart.
  const Ref lost = call(Op::sub, x, saturate(float64_of(x), x->type, 0));
  return domain.sum(x, weights) + domain.sum(convert(lost, DType::int16), weights);
}

/// As float64, with an error for an integer that would be rounded.
Ref unrounded_float64(const Ref& x) {
  if (!is_long_integer(x)) return float64_of(x);
  constexpr std::int64_t limit = std::int64_t{1} << 53;
  const Ref half = make_literal(limit, DType::int64);
  const Ref whole = x->type == DType::uint64 ? saturate(x, DType::int64, 0) : x;
  const Ref inside = checked(call(Op::add, whole, half), 2 * limit + 1, Fault::weighted_integer);
  return float64_of(call(Op::sub, inside, half));
}

}  // namespace

Unrounded weighted_mean(const Domain& domain, const Ref& x, const Ref& weights) {
  return weighted_sum(domain, counted(x, weights), weights).over(total_weight(domain, weights));
}

Unrounded weighted_variance(const Domain& domain, const Signal& x, const Ref& weights, int ddof) {
  const auto spread = [&](const Ref& part) {
    return Unrounded::of_fold(domain.fold(
        Prim::fold_weighted, unrounded_float64(counted(part, weights)), float64_of(weights)));
  };
  const Ref whole = call(Op::minimum, total_weight(domain, weights).as(DType::float64),
                         make_literal(std::numeric_limits<double>::max(), DType::float64));
  const Ref free =
      call(Op::maximum, call(Op::sub, whole, make_weak(ddof)), make_literal(0, DType::float64));
  return (x.im() ? spread(x.re()) + spread(x.im()) : spread(x.re()))
      .over(call(Op::div, free, whole));
}

}  // namespace lanefold::detail
