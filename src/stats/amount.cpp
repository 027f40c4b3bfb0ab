#include "stats/amount.hpp"

#include "core/lower.hpp"
#include "core/ranges.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {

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

Ref Amount::as(DType type, int scale) const {
  const DType from = value_->type;
  if (from != wide_type) {
    const bool fits = (is_float(type) && !(is_half(type) && is_integral(from))) ||
                      (is_integral(from) && is_integral(type) && lowest(from) >= lowest(type) &&
                       highest(from) <= highest(type));
    return fits && scale == 0 ? convert(value_, type) : saturate(value_, type, scale);
  }
  // With a literal 0, a compiler drops all of the rounding from a plain total.
  const Ref shift = scale == 0 ? make_literal(0, DType::int32) : make_constant(scale, DType::int32);
  const Ref rounded =
      make(root_ ? Prim::root : Prim::quotient, is_half(type) ? DType::float64 : type, value_,
           divisor_ ? divisor_ : wide_literal(1), shift);
  return is_half(type) ? saturate(rounded, type, 0) : rounded;
}

}  // namespace lanefold::detail
