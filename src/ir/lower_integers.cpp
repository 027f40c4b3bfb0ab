#include "ir/lower_integers.hpp"

#include <algorithm>
#include <bit>

#include "ir/convert.hpp"
#include "ir/lower.hpp"
#include "ir/ranges.hpp"

namespace lanefold::detail {
namespace {

/// The bits of a 64-bit integer that float64 may have no room for.
constexpr int low_bits = 0x7ff;

bool is_long(DType type) { return is_integral(part_of(type)) && itemsize(part_of(type)) == 8; }

Ref power(const Ref& base, const Ref& exponent, DType type) {
  const Ref x = convert(base, type);
  if (exponent->weak) {
    const Int128 times = exact_value(as_scalar(*exponent).number);
    if (times == 2) return call(Op::square, x);
    if (times == 3) return call(Op::mul, call(Op::square, x), x);
  }
  constexpr DType bits = DType::uint64;
  return convert(make(Prim::pow_whole, bits, convert(x, bits), convert(exponent, bits)), type);
}

/// `x / divisor` of an unsigned `x` by at least 2, as a product and a shift (Robison, "N-bit
/// unsigned division via N-bit multiply-add"). Every divisor gives the same program.
Ref quotient_by_product(const Ref& x, std::uint64_t divisor, bool may_be_largest) {
  const auto bits = static_cast<int>(8 * itemsize(x->type));
  const auto shift = static_cast<int>(std::bit_width(divisor - 1)) - 1;
  const __uint128_t scale = __uint128_t{1} << (bits + shift);
  const auto below = static_cast<std::uint64_t>(scale / divisor);
  const auto rest = static_cast<std::uint64_t>(scale % divisor);
  // If the reciprocal is too far from the next whole number, x + 1 makes up for rounding it down.
  const bool rounds_up = rest > 0 && divisor - rest <= std::uint64_t{1} << shift;
  const std::uint64_t step = rest > 0 && !rounds_up ? 1 : 0;

  const DType type = integer_of(false, std::min(bits / 4, 8));
  const auto apply = [type](Prim prim, const Ref& a, std::uint64_t b) {
    return make(prim, type, a, make_constant(b, type));
  };
  Ref value = convert(x, type);
  // No divisor with a step divides the largest value, so the one before has the same quotient.
  if (bits == 64 && may_be_largest) value = apply(Prim::minimum, value, ~step);
  value = apply(bits == 64 ? Prim::mul_high : Prim::mul, apply(Prim::add, value, step),
                below + (rounds_up ? 1 : 0));
  return convert(apply(Prim::right_shift, value, bits % 64 + shift), x->type);
}

/// `floor_divide` or `mod` by a number of at least 2 that `a`'s type holds.
Ref divided_by_number(Op op, const Ref& a, std::uint64_t divisor) {
  const DType type = a->type;
  // floor(a / d) is ~(~a / d) for a negative a.
  const auto flipped = [&](const Ref& x) {
    return is_signed(type) ? call(Op::where, call(Op::signbit, a), call(Op::bitwise_not, x), x) : x;
  };
  const Ref size = convert(flipped(a), integer_of(false, itemsize(type)));
  Ref quotient = flipped(convert(quotient_by_product(size, divisor, !is_signed(type)), type));
  if (op == Op::floor_divide) return quotient;
  return make(Prim::sub, type, a, make(Prim::mul, type, quotient, make_constant(divisor, type)));
}

/// The three remainders and `floor_divide`, from the magnitudes, so that no quotient overflows. A
/// divisor of 0 gives 0.
Ref divided(Op op, const Ref& a, const Ref& b, DType type) {
  const DType natural = integer_of(false, std::max<std::size_t>(itemsize(type), 4));
  const Ref zero = make_literal(0, natural);
  const Ref above = convert(integer_magnitude(a), natural);
  const Ref below = convert(integer_magnitude(b), natural);
  const Ref times = make(Prim::div_whole, natural, above, below);
  Ref size = call(Op::where, below, call(Op::sub, above, call(Op::mul, times, below)), zero);
  Ref negative = call(Op::signbit, a);
  if (op == Op::floor_divide) {
    negative = call(Op::bitwise_xor, negative, call(Op::signbit, b));
    size = call(Op::add, times, call(Op::logical_and, size, negative));
  } else if (op != Op::fmod) {
    // Rounding the quotient away from zero leaves `other`, with the opposite sign.
    const Ref other = call(Op::sub, below, size);
    const Ref odd = call(Op::bitwise_and, times, make_literal(1, natural));
    const Ref away = op == Op::mod ? call(Op::logical_and, size,
                                          call(Op::bitwise_xor, negative, call(Op::signbit, b)))
                                   : call(Op::gt, call(Op::add, size, odd), other);
    size = call(Op::where, away, other, size);
    negative = call(Op::bitwise_xor, negative, away);
  }
  Ref value = convert(size, type);
  if (!is_signed(a->type) && !is_signed(b->type) && is_unsigned(type)) return value;
  return call(Op::where, negative, call(Op::sub, make_literal(0, type), value), value);
}

}  // namespace

Ref integer_magnitude(const Ref& x) {
  return convert(call(Op::abs, x), integer_of(false, itemsize(x->type)));
}

Ref integer_distance(const Ref& a, const Ref& b) {
  const DType common = promote(operand_type(a), operand_type(b)).type;
  if (is_integral(common)) {
    return make(Prim::abs_diff, integer_of(false, itemsize(common)), convert(a, common),
                convert(b, common));
  }
  // A negative number and a uint64 can be more than 2^64 apart; then nothing cancels.
  const Ref exact = integer_distance(convert(a, DType::uint64), convert(b, DType::uint64));
  return call(Op::where, call(Op::signbit, is_signed(a->type) ? a : b),
              call(Op::abs, call(Op::sub, a, b)), convert(exact, DType::float64));
}

Ref integer_math(Op op, DType common, std::span<const Ref> operands) {
  const DType type = *result_type(op, common);
  if (op == Op::pow) return power(operands[0], operands[1], type);
  const auto typed = [common](const Ref& x) { return x->weak ? convert(x, common) : x; };
  Ref a = typed(operands.front());
  if (operands.size() == 1) return a;
  const Ref b = typed(operands.back());
  if (op == Op::fmax || op == Op::fmin)
    return call(op == Op::fmax ? Op::maximum : Op::minimum, a, b);
  if (op == Op::fdim)
    return call(Op::where, call(Op::gt, a, b), integer_distance(a, b), make_literal(0, type));
  if ((op == Op::floor_divide || op == Op::mod) && operands.back()->weak) {
    const Int128 divisor = exact_value(as_scalar(*operands.back()).number);
    if (divisor >= 2 && divisor <= highest(a->type))
      return convert(divided_by_number(op, a, static_cast<std::uint64_t>(divisor)), type);
  }
  return divided(op, a, b, type);
}

bool promotion_rounds(const Ref& a, const Ref& b) {
  const auto rounds = [](const Ref& whole, const Ref& real) {
    return !whole->weak && is_long(whole->type) && is_float(part_of(real->type));
  };
  return rounds(a, b) || rounds(b, a);
}

Ref with_all_digits(const Ref& x, const Ref& other) {
  if (!x->weak || !is_integral(x->type) || part_of(other->type) != DType::float64) return x;
  const Int128 value = exact_value(as_scalar(*x).number);
  const bool fits = value >= lowest(DType::int64) && value <= highest(DType::uint64);
  return fits && value != static_cast<Int128>(static_cast<double>(value)) ? strong(x) : x;
}

Ref unrounded_difference(const Ref& a, const Ref& b) {
  const Ref whole = is_integral(a->type) ? a : b;
  const Ref low = call(Op::bitwise_and, whole, make_literal(low_bits, whole->type));
  const Ref high = convert(call(Op::sub, whole, low), DType::float64);
  // Each step of what the conversion dropped is exact.
  const Ref dropped = call(Op::add, call(Op::sub, high, convert(whole, DType::float64)),
                           convert(low, DType::float64));
  const Ref rough = call(Op::sub, convert(a, DType::float64), convert(b, DType::float64));
  return call(is_integral(a->type) ? Op::add : Op::sub, rough, dropped);
}

Ref float64_for_narrowing(const Ref& x) {
  Ref nearest = convert(x, DType::float64);
  if (!is_long(x->type)) return nearest;
  // Rounding to odd: the bit above those that go is set if any of them is.
  const Ref mask = make_literal(low_bits, x->type);
  const Ref low = call(Op::bitwise_and, x, mask);
  const Ref sticky = call(Op::bitwise_or, x, call(Op::add, low, mask));
  const Ref odd = call(Op::bitwise_and, sticky, call(Op::bitwise_not, mask));
  return call(Op::where, call(Op::lt, call(Op::abs, nearest), make_literal(0x1p53, DType::float64)),
              nearest, convert(odd, DType::float64));
}

}  // namespace lanefold::detail
