#include "stats/softmax.hpp"

#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/shorthand.hpp"

namespace lanefold::detail {
namespace {

/// Both folds keep the reduced axes, so that the planner sees each segment feed itself.
struct Exponentials {
  Exponentials(const Domain& kept, const Ref& given) {
    const Ref& keep = kept.keep();
    ReductionAxes along = kept.along();
    if (!along.is_flat()) along.rest = ReductionAxes::Rest::kept;
    const Domain domain(kept.shape(), {}, false, along);
    const Ref x = keep ? call(Op::where, keep, given, identity(Op::maximum, given->type)) : given;
    largest = domain.largest(x);
    terms = shifted_exp(x, largest);
    const Ref fold = domain.fold(Prim::fold_sum, float64_of(terms));
    sum = make(Prim::value, DType::float64, with_note(fold, Note::shifted_sum, largest));
  }

  Ref largest;
  Ref terms;
  Ref sum;  ///< a float64, which is at least 1 unless the segment is empty
};

}  // namespace

Ref shifted_exp(const Ref& x, const Ref& largest) {
  // `fmin` drops the NaN of inf - inf in one instruction. A NaN of the data stays in `largest`.
  return call(Op::exp, call(Op::fmin, call(Op::sub, x, largest), make_literal(0, x->type)));
}

Ref log_sum_exp(const Domain& domain, const Ref& x) {
  const Exponentials parts(domain, x);
  return call(Op::add, float64_of(parts.largest), call(Op::log, parts.sum));
}

Ref log_sum_exp_in_one_fold(const Domain& domain, const Ref& given) {
  // Each x is k log(4) + r. In base 2 the largest k would overflow.
  constexpr double high = 0x1.62e42fefa39efp0;
  constexpr double low = 0x1.abc9e3b39803fp-55;
  const Ref least = identity(Op::maximum, DType::float64);
  const Ref x =
      domain.keep() ? call(Op::where, domain.keep(), float64_of(given), least) : float64_of(given);
  const Ref k = call(Op::rint, call(Op::mul, x, number(1 / high)));
  const Ref r = call(Op::fma, k, number(-low), call(Op::fma, k, number(-high), x));
  // Where x is so large that r means nothing, a bounded r changes no digit of the result.
  const Ref bounded = call(Op::fmax, call(Op::fmin, r, number(2)), number(-2));
  const Ref is_nan = call(Op::isnan, x);
  const Ref fold = domain.fold(
      Prim::fold_powers,
      call(Op::where, is_nan, x, float64_of(call(Op::exp, convert(bounded, given->type)))),
      call(Op::where, is_nan, least, k));
  const Ref exponent = make(Prim::exponent, DType::float64, fold);
  return call(
      Op::fma, exponent, number(high),
      call(Op::fma, exponent, number(low), call(Op::log, make(Prim::value, DType::float64, fold))));
}

Ref softmax(const Ref& x, const Ref& mask, const std::optional<Dims>& axis) {
  constexpr std::string_view caller = "softmax";
  if (is_pair(x->type)) fail(ErrorCode::type, caller, " does not take ", x->type);
  const DType type = *result_type(Op::exp, strong(x)->type);
  const DType wide = promote_real(type, DType::float32);
  const auto along = ReductionAxes::of(caller, axis, x->shape.rank(), ReductionAxes::Rest::kept);
  const Exponentials parts(Domain::of(caller, x, mask, along), convert(x, wide));

  // The terms of a segment of -inf, or with a NaN, are all 1. Its factor makes them 0, or NaN.
  const Ref reciprocal = call(Op::div, make_literal(1, wide), convert(parts.sum, wide));
  const Ref factor = call(Op::where, call(Op::gt, parts.largest, identity(Op::maximum, wide)),
                          reciprocal, call(Op::maximum, parts.largest, make_literal(0, wide)));
  return convert(call(Op::mul, parts.terms, factor), type);
}

}  // namespace lanefold::detail
