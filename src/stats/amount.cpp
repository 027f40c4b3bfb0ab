#include "stats/amount.hpp"

#include "core/lower.hpp"
#include "core/ranges.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {

Amount Amount::of_exact_fold(const Ref& fold) {
  Amount result(make(Prim::value, wide_type, fold));
  result.fold_ = fold;
  return result;
}

Amount Amount::with(Prim prim, const Amount& other) const {
  return Amount(make(prim, value_->type, value_, other.value_));
}

Amount Amount::over(const Ref& count) const {
  if (!is_exact())
    return Amount(make(Prim::div, value_->type, value_, convert(count, value_->type)));
  Amount result = *this;
  result.divisor_ = divisor_ ? wide(Prim::mul, divisor_, widen(count)) : widen(count);
  return result;
}

Amount Amount::root() const {
  if (!is_exact()) return Amount(make(Prim::sqrt, value_->type, value_));
  Amount result = *this;
  result.root_ = true;
  return result;
}

Ref Amount::rounded(DType type, const Ref& scale) const {
  return make(root_ ? Prim::root : Prim::quotient, type, value_,
              divisor_ ? divisor_ : wide_literal(1), scale);
}

Ref Amount::exact_fold_as(DType type) const {
  Ref scale = make(Prim::scale, DType::int32, fold_);
  if (root_) scale = call(Op::right_shift, scale, make_literal(1, DType::int32));
  const Ref finite = rounded(type, scale);
  const Ref other = make(Prim::nonfinite, DType::float64, fold_);
  return call(Op::where, truth(other), convert(other, type), finite);
}

Ref Amount::as(DType type, int scale) const {
  if (fold_) return exact_fold_as(type);
  const DType from = value_->type;
  if (from != wide_type) {
    const bool fits = (is_float(type) && !(is_half(type) && is_integral(from))) ||
                      (is_integral(from) && is_integral(type) && lowest(from) >= lowest(type) &&
                       highest(from) <= highest(type));
    return fits && scale == 0 ? convert(value_, type) : saturate(value_, type, scale);
  }
  // With a literal 0, a compiler drops all of the rounding from a plain total.
  const Ref shift = scale == 0 ? make_literal(0, DType::int32) : make_constant(scale, DType::int32);
  const Ref result = rounded(type, shift);
  return is_half(type) ? saturate(result, type, 0) : result;
}

}  // namespace lanefold::detail
