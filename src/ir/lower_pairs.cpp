// Complex numbers and integer pairs, as arithmetic on their parts.
#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/lower_complex.hpp"
#include "ir/ranges.hpp"
#include "ir/shorthand.hpp"

namespace lanefold::detail {
namespace {

Ref abs(const Ref& x) { return call(Op::abs, x); }
Ref both(const Ref& a, const Ref& b) { return call(Op::logical_and, a, b); }

Parts times(const Parts& z, const Ref& factor) { return {mul(z.re, factor), mul(z.im, factor)}; }

Parts mostly(const Ref& test, const Parts& usual, const Parts& rare) {
  return {detail::mostly(test, usual.re, rare.re), detail::mostly(test, usual.im, rare.im)};
}

/// 2 to the power of a share of the largest exponent that the type of `x` has.
Ref power_of_two(const Ref& x, double share) {
  return make_literal(std::exp2(std::round(share * std::ilogb(format_of(x->type).largest))),
                      x->type);
}

/// a b, plus `c` unless that is empty.
Parts plain_product(const Parts& a, const Parts& b, const Parts& c) {
  Parts z{sub(mul(a.re, b.re), mul(a.im, b.im)), add(mul(a.re, b.im), mul(a.im, b.re))};
  return c.re ? Parts{add(z.re, c.re), add(z.im, c.im)} : z;
}

/// A part that overflows is formed again from operands that are too small for that.
Parts product(const Parts& a, const Parts& b, const Parts& c = {}) {
  const Parts z = plain_product(a, b, c);
  const Ref down = power_of_two(a.re, -0.55);
  const Ref up = power_of_two(a.re, 0.55);
  const Parts small =
      plain_product(times(a, down), times(b, down), c.re ? times(times(c, down), down) : c);
  const auto part = [&up](const Ref& plain, const Ref& scaled) {
    // Scaling may have taken the factor of an infinity to 0.
    const Ref stays = call(Op::logical_or, call(Op::isfinite, plain), call(Op::isnan, scaled));
    return where(stays, plain, mul(mul(scaled, up), up));
  };
  return mostly(call(Op::isfinite, add(z.re, z.im)), z,
                {part(z.re, small.re), part(z.im, small.im)});
}

/// Smith's method, which divides through by the divisor's larger part.
struct Divisor {
  explicit Divisor(const Parts& b)
      : flat(call(Op::gte, abs(b.re), abs(b.im))),
        larger(where(flat, b.re, b.im)),
        smaller(where(flat, b.im, b.re)),
        slope(call(Op::div, smaller, larger)),
        size(add(larger, mul(smaller, slope))) {}

  /// What to divide by `size`, given `a` and a times the slope.
  [[nodiscard]] Parts dividend(const Parts& a, const Parts& sloped) const {
    return {where(flat, add(a.re, sloped.im), add(sloped.re, a.im)),
            where(flat, sub(a.im, sloped.re), sub(sloped.im, a.re))};
  }

  Ref flat;
  Ref larger;
  Ref smaller;
  Ref slope;
  Ref size;
};

/// With operands scaled away from the ends of the range, and a slope that may underflow, as Baudin
/// and Smith propose. A divisor of 0 gives infinities.
Parts careful_quotient(const Parts& given_a, const Parts& given_b) {
  const DType type = given_a.re->type;
  const auto number = [type](double value) { return make_literal(value, type); };
  const auto factor_for = [&](const Parts& z) {
    const Ref size = call(Op::maximum, abs(z.re), abs(z.im));
    return where(
        call(Op::gt, size, power_of_two(size, 0.98)), number(0.25),
        where(call(Op::lt, size, power_of_two(size, -0.33)), power_of_two(size, 0.66), number(1)));
  };
  const Ref a_factor = factor_for(given_a);
  const Ref b_factor = factor_for(given_b);
  const Parts a = times(given_a, a_factor);
  const Divisor b(times(given_b, b_factor));
  const Ref underflows = both(b.smaller, call(Op::lt, abs(b.slope), power_of_two(b.slope, -0.99)));
  const auto sloped = [&](const Ref& x) {
    return where(underflows, mul(b.smaller, call(Op::div, x, b.larger)), mul(x, b.slope));
  };
  const Parts above = b.dividend(a, {sloped(a.re), sloped(a.im)});
  const Ref vanishes = both(b.flat, call(Op::eq, b.larger, number(0)));
  const auto part = [&](const Ref& own, const Ref& mixed) {
    return call(Op::div, where(vanishes, own, mixed), where(vanishes, number(0), b.size));
  };
  return times({part(a.re, above.re), part(a.im, above.im)}, call(Op::div, b_factor, a_factor));
}

Parts quotient(const Parts& a, const Parts& given) {
  const Divisor b(given);
  const Parts above = b.dividend(a, times(a, b.slope));
  const auto is_large_enough = [](const Ref& size) {
    return call(Op::gt, size, power_of_two(size, -0.33));
  };
  const auto or_zero = [](const Ref& test, const Ref& x) {
    return call(Op::logical_or, test, call(Op::eq, x, make_literal(0, x->type)));
  };
  const Ref size_above = add(abs(above.re), abs(above.im));
  const Ref size_below = abs(b.size);
  const Ref in_range =
      both(both(call(Op::isfinite, add(size_above, size_below)), is_large_enough(size_below)),
           both(or_zero(is_large_enough(size_above), size_above),
                or_zero(is_large_enough(abs(b.slope)), b.smaller)));
  return mostly(in_range, {call(Op::div, above.re, b.size), call(Op::div, above.im, b.size)},
                careful_quotient(a, given));
}

Ref modulus(const Ref& re, const Ref& im) {
  if (is_float(re->type)) return call(Op::hypot, re, im);
  const Ref x = convert(re, DType::float64);
  const Ref y = convert(im, DType::float64);
  return call(Op::sqrt, add(mul(x, x), mul(y, y)));
}

/// z / abs(z); 0 for 0, and the direction of the infinite part if there is just one.
Parts direction(const Parts& given) {
  // Scaled so that the modulus is neither infinite nor subnormal.
  const auto number = [&given](double value) { return make_literal(value, given.re->type); };
  const Ref larger = call(Op::maximum, call(Op::abs, given.re), call(Op::abs, given.im));
  const Ref factor =
      where(call(Op::gt, larger, number(0x1p100)), number(0.25),
            where(call(Op::lt, larger, number(0x1p-100)), number(0x1p100), number(1)));
  const Parts z{mul(given.re, factor), mul(given.im, factor)};
  const Ref size = modulus(z.re, z.im);
  const Ref zero = make_literal(0, size->type);
  const Ref on_axis = call(Op::ne, call(Op::isinf, z.re), call(Op::isinf, z.im));
  const Ref vanishes = call(Op::eq, size, zero);
  const auto part = [&](const Ref& own) {
    return where(on_axis, where(call(Op::isinf, own), call(Op::sign, own), zero),
                 where(vanishes, zero, call(Op::div, own, size)));
  };
  return {part(z.re), part(z.im)};
}

}  // namespace

Ref lower_pairs(Op op, DType type, std::span<const Ref> operands) {
  const Parts a = split(operands[0]);
  const Parts b = operands.size() > 1 ? split(operands[1]) : Parts{};
  const auto each = [&](Op part_op) -> Parts {
    if (!b.re) return {call(part_op, a.re), call(part_op, a.im)};
    return {call(part_op, a.re, b.re), call(part_op, a.im, b.im)};
  };
  const auto whole = [type](const Parts& parts) { return pair(type, parts.re, parts.im); };
  const auto combine = [](Op how, const Parts& parts) { return call(how, parts.re, parts.im); };
  if (op == Op::exp) return whole(complex_exp(a));
  if (op == Op::log) return whole(complex_log(a));
  if (op == Op::sqrt) return whole(complex_sqrt(a));
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::negate: return whole(each(op));
    case Op::mul: return whole(product(a, b));
    case Op::square: return whole(product(a, a));
    case Op::fma: return whole(product(a, b, split(operands[2])));
    case Op::div:
    case Op::fdivide: return whole(quotient(a, b));
    case Op::sign: return whole(direction(a));
    case Op::abs: return modulus(a.re, a.im);
    case Op::abs_diff: {
      const Parts apart = each(op);
      return modulus(apart.re, apart.im);
    }
    case Op::abs_squared: return combine(Op::add, each(op));
    case Op::eq:
    case Op::isfinite: return combine(Op::logical_and, each(op));
    case Op::ne:
    case Op::isnan:
    case Op::isinf: return combine(Op::logical_or, each(op));
    case Op::real: return a.re;
    case Op::imag: return a.im;
    case Op::conj: return whole({a.re, call(Op::negate, a.im)});
    case Op::arg:
      return call(Op::atan2, a.im, a.re);
      // The rules of these refuse pairs, or `lower` builds them itself.
#include "ir/math_cases.inc"
    case Op::minimum:
    case Op::maximum:
    case Op::clip:
    case Op::lt:
    case Op::lte:
    case Op::gte:
    case Op::gt:
    case Op::signbit:
    case Op::where:
    case Op::bitwise_and:
    case Op::bitwise_or:
    case Op::bitwise_xor:
    case Op::bitwise_not:
    case Op::left_shift:
    case Op::right_shift:
    case Op::logical_and:
    case Op::logical_or:
    case Op::logical_not:
    case Op::make_complex:
    case Op::round_away:
    case Op::ieee_remainder:
    case Op::mod:
    case Op::floor_divide: break;
  }
  impossible(name(op), " of ", type);
}

}  // namespace lanefold::detail
