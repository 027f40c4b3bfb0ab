#include "stats/signal.hpp"

#include "core/lower.hpp"

namespace lanefold::detail {
namespace {

Ref computable(const Ref& x) { return is_half(x->type) ? convert(x, DType::float32) : x; }

bool is_modest(const Ref& x) { return part_of(x->type) != DType::float64; }

Ref squares(const Ref& re, const Ref& im) {
  const Ref first = call(Op::square, float64_of(re));
  return im ? call(Op::add, first, call(Op::square, float64_of(im))) : first;
}

Ref real_difference(const Ref& a, const Ref& b) {
  if (is_integral(a->type) && is_integral(b->type)) return integer_distance(a, b);
  return call(Op::sub, float64_of(a), float64_of(b));
}

/// The sum of the squares of `x` is `sum` times the square of `unit`.
struct ScaledSquares {
  ScaledSquares(const Domain& domain, const Ref& x) {
    const Ref state = domain.fold(Prim::fold_squares, float64_of(x));
    sum = make(Prim::value, DType::float64, state);
    unit = make(Prim::factor, DType::float64, state);
  }
  Ref sum;
  Ref unit;
};

/// hypot, which would let an infinity hide a NaN.
Ref modulus(const Ref& re, const Ref& im) {
  const Ref larger = call(Op::maximum, re, im);
  return call(Op::where, call(Op::isnan, larger), larger, call(Op::hypot, re, im));
}

Ref scaled(const Ref& x, const Ref& factor) {
  if (!is_pair(x->type)) return call(Op::mul, float64_of(x), factor);
  const Parts parts = split(x);
  return pair(DType::complex128, scaled(parts.re, factor), scaled(parts.im, factor));
}

Ref number(double value) { return make_literal(value, DType::float64); }

/// From the magnitude to twice that.
Ref rough_size(const Signal& x) {
  const Ref re = call(Op::abs, float64_of(x.re()));
  return x.im() ? call(Op::add, re, call(Op::abs, float64_of(x.im()))) : re;
}

Ref rough_size(const Ref& a, const Ref& b) {
  return call(Op::add, rough_size(Signal(a)), rough_size(Signal(b)));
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

  const Signal error = Signal::difference(x, y);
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
  return signal;
}

Magnitude Signal::magnitude() const {
  if (!im_) return {is_integer() ? integer_magnitude(re_) : call(Op::abs, re_)};
  if (modest_) return {squares(re_, im_), true};
  return {modulus(re_, im_)};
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

Amount Signal::largest(const Domain& domain) const {
  if (carry_) {
    const Ref carries = domain.largest(carry_);
    const Ref low =
        call(Op::where, carries, domain.largest(Domain(domain.shape(), carry_).zeroed(low_)),
             domain.largest(low_));
    return Amount(from_limbs(low, carries));
  }
  const Magnitude size = magnitude();
  return Amount(size.of(domain.largest(size.key)));
}

Amount Signal::magnitude_sum(const Domain& domain) const {
  if (carry_) return Amount(domain.total(low_)) + Amount(times_limb(domain.total(carry_)));
  if (!im_ && !is_integer()) return Amount(domain.sum(call(Op::abs, float64_of(re_))));
  return Amount(im_ ? domain.sum(magnitudes()) : domain.total(magnitudes()));
}

Amount Signal::energy(const Domain& domain) const {
  if (carry_) {
    const Amount cross(times_limb(domain.total(Domain(domain.shape(), carry_).zeroed(low_))));
    return Amount(domain.total(low_, low_)) + cross + cross +
           Amount(times_limb(times_limb(domain.total(carry_))));
  }
  if (!is_integer() && modest_) return Amount(domain.sum(squares(re_, im_)));
  const auto of = [&](const Ref& part) {
    if (is_integer()) return Amount(domain.total(part, part));
    const ScaledSquares found(domain, part);
    return Amount(call(Op::mul, call(Op::mul, found.sum, found.unit), found.unit));
  };
  return im_ ? of(re_) + of(im_) : of(re_);
}

Amount Signal::root_energy(const Domain& domain, const Ref& count) const {
  const auto root = [&count](const Amount& sum) { return (count ? sum.over(count) : sum).root(); };
  if (modest_) return root(energy(domain));
  const auto of = [&](const Ref& part) {
    const ScaledSquares found(domain, part);
    return call(Op::mul, root(Amount(found.sum)).as(DType::float64), found.unit);
  };
  return Amount(im_ ? modulus(of(re_), of(im_)) : of(re_));
}

Rescaled::Rescaled(const Ref& first, const Ref& second) : a(first), b(second) {
  if (is_modest(a) && is_modest(b)) return;
  const Ref size = rough_size(a, b);
  factor = call(Op::where, call(Op::gt, size, number(0x1p1020)), number(0.125), number(1));
  if (is_pair(a->type) || is_pair(b->type)) {
    factor = call(Op::where, call(Op::lt, size, number(0x1p-500)), number(0x1p600), factor);
  }
  a = scaled(a, factor);
  b = scaled(b, factor);
}

Magnitude relative_error(const Ref& a, const Ref& b) {
  if ((is_pair(a->type) || is_pair(b->type)) && !(is_modest(a) && is_modest(b)))
    return {wide_complex_relative_error(a, b)};
  const Rescaled safe(a, b);
  const Ref& x = safe.a;
  const Ref& y = safe.b;
  const Magnitude error = Signal::difference(x, y).magnitude();
  const auto size = [&error](const Ref& operand) {
    const Signal signal(operand);
    return error.squared ? squares(signal.re(), signal.im()) : signal.magnitude().key;
  };
  return {make(Prim::ratio, DType::float64, float64_of(error.key),
               float64_of(call(Op::maximum, size(x), size(y)))),
          error.squared};
}

}  // namespace lanefold::detail
