// Complex numbers and integer pairs, as arithmetic on their parts.
#include "core/convert.hpp"
#include "core/fail.hpp"
#include "core/lower.hpp"

namespace lanefold::detail {
namespace {

Ref add(const Ref& a, const Ref& b) { return call(Op::add, a, b); }
Ref sub(const Ref& a, const Ref& b) { return call(Op::sub, a, b); }
Ref mul(const Ref& a, const Ref& b) { return call(Op::mul, a, b); }
Ref where(const Ref& test, const Ref& a, const Ref& b) { return call(Op::where, test, a, b); }

Parts product(const Parts& a, const Parts& b) {
  return {sub(mul(a.re, b.re), mul(a.im, b.im)), add(mul(a.re, b.im), mul(a.im, b.re))};
}

/// Smith's method: dividing through by the divisor's larger part keeps the terms in range.
Parts quotient(const Parts& a, const Parts& b) {
  const Ref zero = make_literal(0, b.re->type);
  const Ref flat = call(Op::gte, call(Op::abs, b.re), call(Op::abs, b.im));
  const Ref larger = where(flat, b.re, b.im);
  const Ref smaller = where(flat, b.im, b.re);
  const Ref slope = call(Op::div, smaller, larger);
  const Ref re_slope = mul(a.re, slope);
  const Ref im_slope = mul(a.im, slope);
  const Ref vanishes = call(Op::logical_and, flat, call(Op::eq, larger, zero));
  const Ref size = where(vanishes, zero, add(larger, mul(smaller, slope)));
  const auto part = [&](const Ref& own, const Ref& if_flat, const Ref& if_steep) {
    return call(Op::div, where(vanishes, own, where(flat, if_flat, if_steep)), size);
  };
  return {part(a.re, add(a.re, im_slope), add(re_slope, a.im)),
          part(a.im, sub(a.im, re_slope), sub(im_slope, a.re))};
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
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::negate: return whole(each(op));
    case Op::mul: return whole(product(a, b));
    case Op::square: return whole(product(a, a));
    case Op::fma: return add(whole(product(a, b)), operands[2]);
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
    case Op::arg: return call(Op::atan2, a.im, a.re);
    default: fail(ErrorCode::type, name(op), " does not take ", type);
  }
}

}  // namespace lanefold::detail
