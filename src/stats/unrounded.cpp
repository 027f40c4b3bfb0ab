#include "stats/unrounded.hpp"

#include "ir/lower.hpp"
#include "ir/ranges.hpp"
#include "ir/shorthand.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {

Unrounded Unrounded::of_fold(const Ref& fold) {
  Unrounded result(make(Prim::value, fold->type, fold));
  result.fold_ = fold;
  if (is_in_units(fold->prim)) result.unit_ = make(Prim::unit, DType::float64, fold);
  return result;
}

Unrounded Unrounded::with(Prim prim, const Unrounded& other) const {
  if (!unit_ && !other.unit_) return Unrounded(make(prim, value_->type, value_, other.value_));
  const auto unit_of = [](const Unrounded& x) {
    return x.unit_ ? x.unit_ : make_literal(1, DType::float64);
  };
  const Ref unit = call(Op::maximum, unit_of(*this), unit_of(other));
  const auto in_unit = [&](const Unrounded& x) {
    const Ref step = call(Op::div, unit_of(x), unit);
    return call(Op::mul, call(Op::mul, x.value_, step), step);
  };
  Unrounded result(make(prim, DType::float64, in_unit(*this), in_unit(other)));
  result.unit_ = unit;
  return result;
}

Unrounded Unrounded::over(const Ref& count) const {
  const Ref divisor = is_exact() ? widen(count) : convert(count, value_->type);
  Unrounded result = *this;
  result.divisor_ = divisor_ ? make(Prim::mul, divisor->type, divisor_, divisor) : divisor;
  return result;
}

Unrounded Unrounded::centred() const {
  const Ref size = call(Op::abs, value_);
  const Ref step =
      call(Op::where, call(Op::gt, size, number(0x1p400)), number(0x1p300),
           call(Op::where, call(Op::lt, size, number(0x1p-400)), number(0x1p-300), number(1)));
  Unrounded result(call(Op::div, call(Op::div, value_, step), step));
  result.unit_ = unit_ ? call(Op::mul, unit_, step) : step;
  return result;
}

Ref Unrounded::over_roots(const Unrounded& first, const Unrounded& second) const {
  const auto quotient = [](const Ref& x, const Ref& a, const Ref& b) {
    return call(Op::div, x, call(Op::sqrt, call(Op::mul, a, b)));
  };
  const auto plain = [](const Unrounded& x) {
    return x.is_exact() ? Unrounded(x.as(DType::float64)) : x;
  };
  if (!unit_ && !first.unit_ && !second.unit_)
    return quotient(plain(*this).value_, plain(first).value_, plain(second).value_);
  const Unrounded x = plain(*this).centred();
  const Unrounded a = plain(first).centred();
  const Unrounded b = plain(second).centred();
  const Ref unit = call(Op::mul, call(Op::div, x.unit_, a.unit_), call(Op::div, x.unit_, b.unit_));
  return call(Op::mul, quotient(x.value_, a.value_, b.value_), unit);
}

Unrounded Unrounded::over(const Unrounded& total) const {
  if (!unit_ && !total.unit_) return over(total.value_);
  const Unrounded above = centred();
  const Unrounded below = total.centred();
  Unrounded result(call(Op::div, above.value_, below.value_));
  // Units that are further apart than this give 0 or an infinity anyway.
  result.unit_ = call(Op::minimum, call(Op::div, above.unit_, below.unit_),
                      make_literal(0x1p1000, DType::float64));
  return result;
}

Unrounded Unrounded::root() const {
  Unrounded result = *this;
  result.root_ = true;
  return result;
}

Ref Unrounded::finished(DType type) const {
  Ref x = divisor_ ? make(Prim::div, value_->type, value_, divisor_) : value_;
  if (divisor_ && fold_ && has_traits(fold_->prim, FoldInfo::summed) && itemsize(type) == 8) {
    // The sum's rounding and the quotient's would leave a mean of equal values an ulp off.
    const Ref left = call(Op::add, call(Op::fma, call(Op::negate, x), divisor_, value_),
                          make(Prim::residue, DType::float64, fold_));
    x = call(Op::where, call(Op::isnan, left), x, call(Op::add, x, call(Op::div, left, divisor_)));
  }
  if (root_) x = make(Prim::sqrt, x->type, x);
  if (!unit_) return x;
  x = call(Op::mul, x, unit_);
  return root_ ? x : call(Op::mul, x, unit_);
}

Ref Unrounded::rounded(DType type, const Ref& scale) const {
  return make(root_ ? Prim::root : Prim::quotient, type, value_,
              divisor_ ? divisor_ : wide_literal(1), scale);
}

Ref Unrounded::exact_fold_as(DType type) const {
  Ref scale = make(Prim::scale, DType::int32, fold_);
  if (root_) scale = call(Op::right_shift, scale, make_literal(1, DType::int32));
  const Ref finite = rounded(type, scale);
  const Ref other = make(Prim::nonfinite, DType::float64, fold_);
  return call(Op::where, truth(other), convert(other, type), finite);
}

Ref Unrounded::as(DType type, int scale) const {
  if (fold_ && is_exact()) return exact_fold_as(type);
  const DType from = value_->type;
  if (from != wide_type) {
    const bool fits = (is_float(type) && !(is_narrow_float(type) && is_integral(from))) ||
                      (is_integral(from) && is_integral(type) && lowest(from) >= lowest(type) &&
                       highest(from) <= highest(type));
    const Ref x = finished(type);
    return fits && scale == 0 ? convert(x, type) : saturate(x, type, scale);
  }
  // With a literal 0, a compiler drops all of the rounding from a plain total.
  const Ref shift = scale == 0 ? make_literal(0, DType::int32) : make_constant(scale, DType::int32);
  Ref result = rounded(type, shift);
  if (!is_narrow_float(type)) return result;
  if (has_infinity(type)) return saturate(result, type, 0);
  return call(Op::where, call(Op::isnan, result), saturate(rounded(DType::float32, shift), type, 0),
              result);
}

}  // namespace lanefold::detail
