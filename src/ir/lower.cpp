#include "ir/lower.hpp"

#include <algorithm>
#include <limits>

#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/lower_complex.hpp"
#include "ir/ranges.hpp"

namespace lanefold::detail {
namespace {

using Args = std::array<Ref, 3>;

Ref test(Prim prim, const Ref& a, const Ref& b) { return make(prim, DType::bool_, a, b); }
Ref negation(const Ref& x) { return test(Prim::bitwise_xor, x, make_literal(true, DType::bool_)); }
/// A constant with the shape and the device of `x`.
Ref like(const Ref& x, const Number& value, DType type) {
  return make(Prim::expand, type, make_literal(value, type), x);
}

bool is_comparison(Op op) { return op >= Op::lt && op <= Op::ne; }

/// What a comparison gives when its first operand is below, or above, its second.
bool outcome(Op op, bool below) {
  if (op == Op::eq || op == Op::ne) return op == Op::ne;
  return (op == Op::lt || op == Op::lte) == below;
}

/// Integers compare by value, also where no type holds both. Null if promotion does that anyway.
Ref compare_by_value(Op op, DType common, std::span<const Ref> x) {
  if (!is_integral(x[0]->type) || !is_integral(x[1]->type)) return {};
  for (const std::size_t i : {0U, 1U}) {
    const Ref& other = x[1 - i];
    if (x[i]->weak) {
      const Int128 value = exact_value(as_scalar(*x[i]).number);
      if (value >= lowest(common) && value <= highest(common)) continue;
      return like(strong(other), outcome(op, (value < 0) == (i == 0)), DType::bool_);
    }
    if (is_float(common) && is_signed(x[i]->type)) {
      return call(Op::where, call(Op::signbit, x[i]),
                  make_literal(outcome(op, i == 0), DType::bool_),
                  call(op, convert(x[0], DType::uint64), convert(x[1], DType::uint64)));
    }
  }
  return {};
}

/// The operations that compare their operands, of 64-bit integers with floats. Null
/// for a plain float that is too small to equal an integer that rounds.
Ref lower_unrounded(Op op, const Ref& a, const Ref& b) {
  if (is_pair(a->type) || is_pair(b->type)) {
    const Parts x = split(a);
    const Parts y = split(b);
    const Op both = op == Op::eq ? Op::logical_and : op == Op::ne ? Op::logical_or : Op::hypot;
    return call(both, call(op, x.re, y.re), call(op, x.im, y.im));
  }
  const auto is_small = [](const Ref& x) {
    return x->weak && std::fabs(as_scalar(*x).number.as<double>()) < 0x1p53;
  };
  if (is_comparison(op) && (is_small(a) || is_small(b))) return {};
  return call(op, unrounded_difference(a, b), make_literal(0, DType::float64));
}

/// A plain integer bound that does not bind is moved to the end of the type's range.
Ref clip_bound(const Ref& bound, DType type, bool upper) {
  if (!bound->weak || !is_integral(type)) return bound;
  const Int128 value = exact_value(as_scalar(*bound).number);
  const Int128 held = upper ? std::min(value, highest(type)) : std::max(value, lowest(type));
  return make_weak(number_of(held));
}

/// The step of float32 towards `to`, grown to that of a 16-bit float.
Ref next_half(DType half, const Ref& from, const Ref& to) {
  const FloatFormat format = format_of(half);
  const auto number = [](double value) { return make_literal(value, DType::float32); };
  const Ref next = call(Op::nextafter, from, to);
  const Ref step = call(Op::sub, next, from);
  const Ref size = call(
      Op::maximum, call(Op::mul, call(Op::abs, step), number(std::ldexp(1.0, 24 - format.digits))),
      number(std::ldexp(1.0, format.finest)));
  const Ref moved = call(Op::where, call(Op::isinf, from), number(format.largest),
                         call(Op::add, from, call(Op::copysign, size, step)));
  const Ref stays = call(Op::logical_or, call(Op::eq, from, to), call(Op::isnan, next));
  return call(Op::where, stays, next, call(Op::copysign, moved, next));
}

/// `mod` or `floor_divide` of floats. Both follow from the exact `fmod`, so they agree.
Ref floored_division(Op op, const Ref& a, const Ref& b) {
  const Ref rest = make(Prim::fmod, a->type, a, b);
  const Ref opposite = test(Prim::bitwise_xor, call(Op::signbit, a), call(Op::signbit, b));
  const Ref moved = call(Op::logical_and, rest, opposite);
  if (op == Op::mod)
    return call(Op::copysign, call(Op::where, moved, call(Op::add, rest, b), rest), b);
  // This is a whole number but for its roundings, or a / 0. As in NumPy, a tie goes down.
  const Ref multiple = call(Op::where, b, call(Op::sub, a, rest), a);
  // A GPU is slow to divide 0, so a fraction of b stands in for it, and is rounded away below.
  const Ref eighth = call(Op::mul, call(Op::abs, b), make_literal(0.125, a->type));
  const Ref fraction = call(Op::minimum, eighth, make_literal(1.0, a->type));
  const Ref dividend = call(Op::where, multiple, multiple, fraction);
  const Ref near = call(Op::sub, call(Op::div, dividend, b), moved);
  const Ref below = call(Op::floor, near);
  const Ref rises = call(Op::gt, call(Op::sub, near, below), make_literal(0.5, a->type));
  const Ref size = call(Op::abs, call(Op::add, below, rises));
  return call(Op::where, opposite, call(Op::negate, size), size);
}

/// For operands of the type `t`: bool, an integer, float32 or float64.
Ref lower_real(Op op, DType t, const Args& x) {
  const Ref& a = x[0];
  const Ref& b = x[1];
  const bool is_bool = t == DType::bool_;
  const bool whole = is_integral(t);
  const auto primitive = [&] { return make(prim_of(op), *result_type(op, t), a, b, x[2]); };
  const auto number = [t](double value) { return make_literal(value, t); };
  const auto magnitude = [&] { return whole && !is_signed(t) ? a : make(Prim::abs, t, a); };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (op) {
#include "ir/math_cases.inc"
    return op == Op::fabs ? magnitude() : primitive();
    case Op::sub:
    case Op::div:
    case Op::negate:
    case Op::lt:
    case Op::lte:
    case Op::eq:
    case Op::ne:
    case Op::bitwise_and:
    case Op::bitwise_or:
    case Op::bitwise_xor:
    case Op::left_shift:
    case Op::right_shift: return primitive();
    case Op::add:
    case Op::maximum: return is_bool ? test(Prim::bitwise_or, a, b) : primitive();
    case Op::mul:
    case Op::minimum: return is_bool ? test(Prim::bitwise_and, a, b) : primitive();
    case Op::fma: return whole ? call(Op::add, call(Op::mul, a, b), x[2]) : primitive();
    case Op::signbit: return whole ? test(Prim::lt, a, number(0)) : primitive();
    case Op::abs: return magnitude();
    case Op::bitwise_not:
      return make(Prim::bitwise_xor, t, a,
                  make_literal(number_of(is_signed(t) ? -1 : highest(t)), t));
    case Op::fdivide: return make(Prim::div, t, a, b);
    case Op::round_away: return make(Prim::round, t, a);
    case Op::ieee_remainder: return make(Prim::remainder, t, a, b);
    case Op::mod:
    case Op::floor_divide: return floored_division(op, a, b);
    case Op::square: return make(Prim::mul, t, a, a);
    case Op::abs_squared:
      return call(Op::square, whole ? convert(integer_magnitude(a), energy_type(t)) : a);
    case Op::abs_diff: return make(Prim::abs, t, make(Prim::sub, t, a, b));
    case Op::sign: {
      if (whole)
        return make(Prim::sub, t, convert(test(Prim::lt, number(0), a), t),
                    convert(test(Prim::lt, a, number(0)), t));
      const Ref size = magnitude();  // stands for itself if it is 0 or NaN
      return call(Op::where, test(Prim::lt, number(0), size), call(Op::copysign, number(1), a),
                  size);
    }
    case Op::clip: return call(Op::minimum, call(Op::maximum, a, b), x[2]);
    case Op::gt: return test(Prim::lt, b, a);
    case Op::gte: return test(Prim::lte, b, a);
    case Op::isnan: return whole ? like(a, false, DType::bool_) : test(Prim::ne, a, a);
    case Op::isinf:
      return whole ? like(a, false, DType::bool_) : test(Prim::eq, magnitude(), number(infinity));
    case Op::isfinite:
      return whole ? like(a, true, DType::bool_) : test(Prim::lt, magnitude(), number(infinity));
    case Op::real:
    case Op::conj: return a;
    case Op::imag: return like(a, 0, t);
    case Op::arg: return make(Prim::atan2, t, number(0), a);
    // `lower` builds these itself.
    case Op::where:
    case Op::logical_and:
    case Op::logical_or:
    case Op::logical_not:
    case Op::make_complex: break;
  }
  impossible(name(op), " of ", t);
}

/// The common powers of a float, which round once and cost far less than `pow`. Null for others.
Ref simple_power(const Ref& x, const Ref& exponent) {
  const double power = exponent->weak ? as_scalar(*exponent).number.as<double>() : 0;
  const auto number = [&x](double value) { return make_literal(value, x->type); };
  if (power == 2) return call(Op::square, x);
  if (power == -1) return call(Op::div, number(1), x);
  if (power != 0.5) return {};
  // Unlike `sqrt`, `pow` takes -0 to 0, and -infinity to infinity.
  const Ref lowest = number(-std::numeric_limits<double>::infinity());
  return call(Op::abs, call(Op::where, call(Op::eq, x, lowest), x, call(Op::sqrt, x)));
}

/// The type that the operands are converted to.
DType working_type(Op op, DType common, DType result) {
  switch (info(op).rule) {
    case OpRule::power:
    case OpRule::quotient:
    case OpRule::shift:
    case OpRule::math:
    case OpRule::derived_math: return result;
    case OpRule::angle: return is_pair(common) ? pair_of(result) : result;
    case OpRule::pair: return part_of(result);
    case OpRule::same:
    case OpRule::arithmetic:
    case OpRule::signed_arithmetic:
    case OpRule::ordered:
    case OpRule::magnitude:
    case OpRule::distance:
    case OpRule::energy:
    case OpRule::test:
    case OpRule::order_test:
    case OpRule::choice:
    case OpRule::bits:
    case OpRule::part: break;
  }
  return common;
}

Ref choose(const Ref& condition, const Ref& a, const Ref& b) {
  if (!is_pair(a->type)) return make(Prim::where, a->type, condition, a, b);
  const Parts yes = split(a);
  const Parts no = split(b);
  return pair(a->type, choose(condition, yes.re, no.re), choose(condition, yes.im, no.im));
}

}  // namespace

Ref mostly(const Ref& test, const Ref& usual, const Ref& rare) {
  return make(Prim::mostly, usual->type, test, usual, rare);
}

OperandType operand_type(const Ref& x) {
  return {x->type, x->weak,
          x->weak && is_integral(x->type) && exact_value(as_scalar(*x).number) < 0};
}

Ref lower(Op op, std::span<const Ref> operands) {
  const std::size_t count = operands.size();
  std::array<OperandType, 3> types{};
  std::transform(operands.begin(), operands.end(), types.begin(), operand_type);
  const DType common = common_type(op, std::span(types).first(count));
  const std::optional<DType> result = result_type(op, common);
  if (!result) {
    const DType given =
        is_float8(types[0].type) && common == DType::float32 ? types[0].type : common;
    fail(ErrorCode::type, name(op), " does not take ", given);
  }
  check_together(name(op), operands);

  const Ref& first = operands[0];
  if (op == Op::logical_not) return negation(truth(first));
  if (op == Op::logical_and) return test(Prim::bitwise_and, truth(first), truth(operands[1]));
  if (op == Op::logical_or) return test(Prim::bitwise_or, truth(first), truth(operands[1]));
  if (is_comparison(op)) {
    if (Ref answer = compare_by_value(op, common, operands)) return answer;
  }
  if (is_comparison(op) || op == Op::abs_diff || op == Op::fdim) {
    const Ref a = with_all_digits(first, operands[1]);
    const Ref b = with_all_digits(operands[1], first);
    if (Ref answer = promotion_rounds(a, b) ? lower_unrounded(op, a, b) : Ref{}) return answer;
  }

  const DType working = working_type(op, common, *result);
  Args x;
  try {
    if (is_integral(first->type) && is_integral(operands.back()->type)) {
      if (op == Op::abs_diff) return integer_distance(first, operands[1]);
      if (exact_type(op, common) && (op != Op::pow || is_integral(common)))
        return integer_math(op, common, operands);
    }
    for (std::size_t i = op == Op::where ? 1 : 0; i < count; ++i) {
      const bool bound = op == Op::clip && i > 0;
      x[i] = convert(bound ? clip_bound(operands[i], working, i == 2) : operands[i], working);
      if (is_narrow_float(working)) x[i] = convert(x[i], DType::float32);
    }
  } catch (const Error& error) {
    fail(error.code(), name(op), ": ", error.what());
  }

  if (op == Op::where) return convert(choose(truth(first), x[1], x[2]), *result);
  if (op == Op::make_complex) return pair(*result, x[0], x[1]);
  if (is_pair(working) && op == Op::pow) return complex_pow(x[0], x[1], operands[1]);
  if (is_pair(working)) return lower_pairs(op, working, std::span(x).first(count));
  if (const Ref power = op == Op::pow ? simple_power(x[0], operands[1]) : Ref{})
    return convert(power, *result);
  if (op == Op::nextafter && is_narrow_float(working))
    return convert(next_half(working, x[0], x[1]), working);
  return convert(lower_real(op, x[0]->type, x), *result);
}

}  // namespace lanefold::detail
