#include "stats/signal.hpp"

#include <limits>

#include "ir/lower.hpp"
#include "ir/shorthand.hpp"

namespace lanefold::detail {
namespace {

Ref computable(const Ref& x) { return is_narrow_float(x->type) ? convert(x, DType::float32) : x; }

Ref squares(const Ref& re, const Ref& im) {
  const auto square = [](const Ref& x) { return make(Prim::mul, DType::float64, x, x); };
  if (!im) return square(float64_of(re));
  return call(Op::add, square(float64_of(re)), square(float64_of(im)));
}

Ref real_difference(const Ref& a, const Ref& b) {
  if (is_integral(a->type) && is_integral(b->type)) return integer_distance(a, b);
  if (promotion_rounds(a, b)) return unrounded_difference(a, b);
  return call(Op::sub, float64_of(a), float64_of(b));
}

/// The squared modulus, which an infinite part makes infinite even beside a NaN, as in `hypot`.
Ref squared_modulus(const Ref& re, const Ref& im) {
  Ref sum = squares(re, im);
  if (is_integral(re->type) && is_integral(im->type)) return sum;
  const Ref infinite = call(Op::logical_or, call(Op::isinf, re), call(Op::isinf, im));
  const Ref infinity = make_literal(std::numeric_limits<double>::infinity(), DType::float64);
  return mostly(call(Op::eq, sum, sum), sum, call(Op::where, infinite, infinity, sum));
}

Ref scaled(const Ref& x, const Ref& factor) {
  if (!is_pair(x->type)) return call(Op::mul, float64_of(x), factor);
  const Parts parts = split(x);
  return pair(DType::complex128, scaled(parts.re, factor), scaled(parts.im, factor));
}

/// From the magnitude to twice that.
Ref rough_size(const Signal& x) {
  const Ref re = call(Op::abs, float64_of(x.re()));
  return x.im() ? call(Op::add, re, call(Op::abs, float64_of(x.im()))) : re;
}

Ref rough_size(const Ref& a, const Ref& b) {
  return call(Op::add, rough_size(Signal(a)), rough_size(Signal(b)));
}

/// See `Rescaled`.
Ref safe_factor(const Ref& a, const Ref& b) {
  if (is_modest(a) && is_modest(b)) return {};
  const Ref size = rough_size(a, b);
  Ref factor = call(Op::where, call(Op::gt, size, number(0x1p1020)), number(0.125), number(1));
  if (!is_pair(a->type) && !is_pair(b->type)) return factor;
  return call(Op::where, call(Op::lt, size, number(0x1p-500)), number(0x1p600), factor);
}

/// By roots of squares that are brought into range: an H200 takes longer over three hypot than over
/// reading the data. Large operands stay above 1, so they lose only what the quotient cannot hold.
Ref wide_complex_relative_error(const Ref& a, const Ref& b) {
  const auto is_tiny = [](const Ref& size) { return call(Op::lt, size, number(0x1p-400)); };
  const auto choose = [](const Ref& test, double value, const Ref& otherwise = number(1)) {
    return call(Op::where, test, number(value), otherwise);
  };
  const Ref size = rough_size(a, b);
  Ref factor = choose(is_tiny(size), 0x1p600);
  factor = choose(call(Op::gt, size, number(0x1p400)), 0x1p-390, factor);
  factor = choose(call(Op::gt, size, number(0x1p800)), 0x1p-780, factor);
  const Ref x = scaled(a, factor);
  const Ref y = scaled(b, factor);
  const auto square = [](const Signal& z) { return squares(z.re(), z.im()); };
  const Ref below = call(Op::sqrt, call(Op::maximum, square(Signal(x)), square(Signal(y))));

  const Signal error = Signal::difference(a, b, factor);
  const Ref tiny = is_tiny(rough_size(error));
  const Ref lift = choose(tiny, 0x1p600);
  const Ref lifted = call(Op::sqrt, squares(scaled(error.re(), lift), scaled(error.im(), lift)));
  return make(Prim::ratio, DType::float64, call(Op::mul, lifted, choose(tiny, 0x1p-600)), below);
}

}  // namespace

Ref Magnitude::of(const Ref& value) const { return squared ? call(Op::sqrt, value) : value; }

Signal::Signal(const Ref& x) : modest_(is_modest(x)) {
  Parts parts = is_pair(x->type) ? split(x) : Parts{strong(x), {}};
  re_ = computable(parts.re);
  im_ = std::move(parts.im);
}

Signal Signal::difference(const Ref& a, const Ref& b) {
  const bool complex = is_pair(a->type) || is_pair(b->type);
  const Parts x = complex ? split(a) : Parts{strong(a), {}};
  const Parts y = complex ? split(b) : Parts{strong(b), {}};
  Signal signal{real_difference(x.re, y.re), complex ? real_difference(x.im, y.im) : Ref{},
                is_modest(a) && is_modest(b)};
  if (is_integral(a->type) && is_integral(b->type) && !signal.is_integer()) {
    const Ref& with_sign = is_signed(a->type) ? a : b;
    const Ref& without = is_signed(a->type) ? b : a;
    const Ref negative = call(Op::signbit, with_sign);
    const Ref bits = convert(with_sign, DType::uint64);
    signal.low_ =
        call(Op::where, negative, call(Op::sub, without, bits), integer_distance(without, bits));
    signal.carry_ = call(Op::logical_and, negative, call(Op::lt, signal.low_, without));
  }
  if (!is_modest(a) && !is_modest(b)) {
    signal.minuend_ = x;
    signal.subtrahend_ = y;
  }
  return signal;
}

Signal Signal::difference(const Ref& a, const Ref& b, const Ref& factor) {
  if (!factor) return difference(a, b);
  if (!promotion_rounds(a, b)) return difference(scaled(a, factor), scaled(b, factor));
  const Signal whole = difference(a, b);
  return {scaled(whole.re_, factor), whole.im_ ? scaled(whole.im_, factor) : Ref{}, false};
}

Magnitude Signal::magnitude() const {
  if (!im_) return {is_integer() ? integer_magnitude(re_) : call(Op::abs, re_)};
  if (modest_) return {squared_modulus(re_, im_), true};
  return {call(Op::hypot, re_, im_)};
}

Ref Signal::magnitudes() const {
  const Magnitude size = magnitude();
  return size.of(size.key);
}

Ref Signal::exceeds(const Ref& bound) const {
  const auto above = [&bound](const Ref& size) {
    return call(Op::gt, size, convert(bound, size->type));
  };
  return carry_ ? call(Op::where, carry_, above(re_), above(low_)) : above(magnitudes());
}

Unrounded Signal::largest(const Domain& domain) const {
  if (carry_) {
    const Ref carries = domain.largest(carry_);
    const Ref low =
        call(Op::where, carries, domain.largest(Domain(domain.shape(), carry_).zeroed(low_)),
             domain.largest(low_));
    return Unrounded(from_limbs(low, carries));
  }
  const Magnitude size = magnitude();
  return Unrounded(size.of(domain.largest(size.key)));
}

Unrounded Signal::magnitude_sum(const Domain& domain) const {
  if (carry_) return Unrounded(domain.total(low_)) + Unrounded(times_limb(domain.total(carry_)));
  if (!im_ && is_integer()) return Unrounded(domain.total(magnitudes()));
  if (!im_ && minuend_.re)
    return Unrounded::of_fold(domain.fold(Prim::fold_distances, minuend_.re, subtrahend_.re));
  const Ref sizes = im_ ? magnitudes() : call(Op::abs, float64_of(re_));
  if (modest_) return domain.modest_sum(sizes);
  if (!im_) return domain.sum(sizes);
  // A modulus that overflows counts as four times that of a quarter.
  const auto quarter = [](const Ref& own, const Ref& minuend, const Ref& subtrahend) {
    const Ref factor = number(0.25);
    return minuend ? call(Op::sub, scaled(minuend, factor), scaled(subtrahend, factor))
                   : scaled(own, factor);
  };
  const Ref smaller = call(Op::hypot, quarter(re_, minuend_.re, subtrahend_.re),
                           quarter(im_, minuend_.im, subtrahend_.im));
  const Ref fits = call(Op::isfinite, sizes);
  return domain.sum(mostly(fits, sizes, smaller), call(Op::where, fits, number(1), number(4)));
}

Unrounded Signal::energy(const Domain& domain) const {
  if (carry_) {
    const Unrounded cross(times_limb(domain.total(Domain(domain.shape(), carry_).zeroed(low_))));
    return Unrounded(domain.total(low_, low_)) + cross + cross +
           Unrounded(times_limb(times_limb(domain.total(carry_))));
  }
  if (!is_integer() && modest_)
    return domain.modest_sum(im_ ? squared_modulus(re_, im_) : squares(re_, im_));
  const auto of = [&](const Ref& part, const Ref& other, const Ref& minuend,
                      const Ref& subtrahend) {
    if (is_integer()) return Unrounded(domain.total(part, part));
    // An infinite part makes the magnitude infinite, whatever the other part is.
    const auto unless_beside_infinity = [&](const Ref& x) {
      if (!x || !other) return x;
      const Ref hidden = call(Op::logical_and, call(Op::isnan, part), call(Op::isinf, other));
      return mostly(call(Op::eq, part, part), x, call(Op::where, hidden, number(0), x));
    };
    return Unrounded::of_fold(domain.fold(
        Prim::fold_squares, unless_beside_infinity(minuend ? minuend : float64_of(part)),
        unless_beside_infinity(subtrahend)));
  };
  const Unrounded real = of(re_, im_, minuend_.re, subtrahend_.re);
  return im_ ? real + of(im_, re_, minuend_.im, subtrahend_.im) : real;
}

Unrounded Signal::root_energy(const Domain& domain, const Ref& count) const {
  return (count ? energy(domain).over(count) : energy(domain)).root();
}

Rescaled::Rescaled(const Ref& first, const Ref& second)
    : factor(safe_factor(first, second)),
      a(factor ? scaled(first, factor) : first),
      b(factor ? scaled(second, factor) : second),
      difference(Signal::difference(first, second, factor)) {}

Magnitude relative_error(const Ref& a, const Ref& b) {
  if ((is_pair(a->type) || is_pair(b->type)) && !(is_modest(a) && is_modest(b)))
    return {wide_complex_relative_error(a, b)};
  const Rescaled safe(a, b);
  const Ref& x = safe.a;
  const Ref& y = safe.b;
  const Magnitude error = safe.difference.magnitude();
  const auto size = [&error](const Ref& operand) {
    const Signal signal(operand);
    return error.squared ? squares(signal.re(), signal.im()) : signal.magnitude().key;
  };
  return {make(Prim::ratio, DType::float64, float64_of(error.key),
               float64_of(call(Op::maximum, size(x), size(y)))),
          error.squared};
}

}  // namespace lanefold::detail
