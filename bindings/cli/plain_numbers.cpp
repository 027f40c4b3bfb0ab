#include "plain_numbers.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "lanefold/verbs.hpp"

namespace lanefold::cli {
namespace {

using detail::Int128;

bool is_whole(const Number& number) { return number.is_integer() && !number.is_complex(); }

bool is_beyond(const Number& number, Int128 highest) {
  if (!is_whole(number)) return false;
  const Int128 value = detail::exact_value(number);
  return value < INT64_MIN || value > highest;
}

bool is_beyond_int64(const Number& number) { return is_beyond(number, INT64_MAX); }
bool is_beyond_64_bits(const Number& number) { return is_beyond(number, UINT64_MAX); }

/// Integers that remember an overflow.
class Checked {
 public:
  /// Nothing for an operation whose result is no larger than its operands.
  std::optional<Int128> apply(Op op, const std::vector<Int128>& x) {
    switch (op) {
      case Op::add: return add(x[0], x[1]);
      case Op::sub: return add(x[0], mul(x[1], -1));
      case Op::mul: return mul(x[0], x[1]);
      case Op::fma: return add(mul(x[0], x[1]), x[2]);
      case Op::negate: return mul(x[0], -1);
      case Op::abs: return mul(x[0], x[0] < 0 ? -1 : 1);
      case Op::square:
      case Op::abs_squared: return mul(x[0], x[0]);
      case Op::pow: return x[1] < 0 ? std::nullopt : std::optional(power(x[0], x[1]));
      case Op::left_shift: return x[1] < 0 || x[0] == 0 ? 0 : mul(x[0], power(2, x[1]));
      case Op::floor_divide: return x[1] == -1 ? std::optional(mul(x[0], -1)) : std::nullopt;
      // clang-format off
      case Op::div: case Op::sign: case Op::minimum: case Op::maximum: case Op::clip:
      case Op::abs_diff: case Op::lt: case Op::lte: case Op::eq: case Op::gte: case Op::gt:
      case Op::ne: case Op::isnan: case Op::isinf: case Op::isfinite: case Op::signbit:
      case Op::where: case Op::bitwise_and: case Op::bitwise_or: case Op::bitwise_xor:
      case Op::bitwise_not: case Op::right_shift: case Op::logical_and: case Op::logical_or:
      case Op::logical_not: case Op::real: case Op::imag: case Op::conj: case Op::arg:
      case Op::make_complex: case Op::acos: case Op::acosh: case Op::asin: case Op::asinh:
      case Op::atan: case Op::atanh: case Op::cbrt: case Op::ceil: case Op::cos: case Op::cosh:
      case Op::cospi: case Op::erf: case Op::erfc: case Op::erfcinv: case Op::erfcx:
      case Op::erfinv: case Op::exp: case Op::exp10: case Op::exp2: case Op::expm1: case Op::fabs:
      case Op::floor: case Op::j0: case Op::j1: case Op::lgamma: case Op::log: case Op::log10:
      case Op::log1p: case Op::log2: case Op::logb: case Op::normcdf: case Op::normcdfinv:
      case Op::rcbrt: case Op::rint: case Op::round: case Op::rsqrt: case Op::sin: case Op::sinh:
      case Op::sinpi: case Op::sqrt: case Op::tan: case Op::tanh: case Op::tgamma: case Op::trunc:
      case Op::y0: case Op::y1: case Op::atan2: case Op::copysign: case Op::fdim: case Op::fdivide:
      case Op::fmax: case Op::fmin: case Op::fmod: case Op::hypot: case Op::nextafter:
      case Op::remainder: case Op::round_away: case Op::ieee_remainder: case Op::mod: break;
        // clang-format on
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

 private:
  Int128 add(Int128 a, Int128 b) {
    has_overflowed_ |= __builtin_add_overflow(a, b, &a);
    return a;
  }
  Int128 mul(Int128 a, Int128 b) {
    has_overflowed_ |= __builtin_mul_overflow(a, b, &a);
    return a;
  }
  Int128 power(Int128 base, Int128 exponent) {
    Int128 result = 1;
    for (; exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) result = mul(result, base);
      if (exponent > 1) base = mul(base, base);
    }
    return result;
  }

  bool has_overflowed_ = false;
};

Number by_library(Op op, const std::vector<Number>& operands) {
  std::vector<AnyExpr> list;
  list.reserve(operands.size());
  for (const Number& number : operands) list.push_back(operand_of(number));
  return read(expression(op, list)).item();
}

}  // namespace

Number folded(const Token& at, Op op, const std::vector<Number>& operands) {
  if (!std::ranges::all_of(operands, is_whole) || std::ranges::all_of(operands, &Number::is_bool))
    return by_library(op, operands);

  std::vector<Int128> values(operands.size());
  std::ranges::transform(operands, values.begin(), detail::exact_value);
  if (op >= Op::lt && op <= Op::ne)
    return by_library(op, {values[0] > values[1], values[0] < values[1]});
  Checked checked;
  const std::optional<Int128> exact = checked.apply(op, values);
  if (op == Op::pow && (!exact || checked.has_overflowed()))
    return by_library(op, {operands[0].as<double>(), operands[1].as<double>()});

  const bool is_large = std::ranges::any_of(operands, is_beyond_int64);
  if (exact) {
    const Number result = Number::from_limbs(static_cast<std::int64_t>(*exact >> 64),
                                             static_cast<std::uint64_t>(*exact));
    if (checked.has_overflowed() || (is_beyond_int64(result) && op != Op::pow && !is_large))
      throw Mistake(at, "the result does not fit int64");
    return result;
  }
  if (!is_large) return by_library(op, operands);
  if (detail::is_integral(detail::result_type(op, DType::int64).value_or(DType::int64))) {
    std::vector<AnyExpr> unsigned_operands;
    unsigned_operands.reserve(operands.size());
    for (const Number& number : operands) unsigned_operands.emplace_back(number, DType::uint64);
    return read(expression(op, unsigned_operands)).item();
  }
  std::vector<Number> floats(operands.size());
  std::ranges::transform(operands, floats.begin(), &Number::as<double>);
  return by_library(op, floats);
}

AnyExpr operand_of(const Number& number) {
  return AnyExpr(is_beyond_64_bits(number) ? Number(number.as<double>()) : number);
}

AnyExpr result_of(const Token& at, const Number& number) {
  if (!is_beyond_64_bits(number))
    return is_beyond_int64(number) ? AnyExpr(number, DType::uint64) : AnyExpr(number);
  const auto rounded = number.as<double>();
  if (std::abs(rounded) >= 0x1p127 || static_cast<Int128>(rounded) != detail::exact_value(number))
    throw Mistake(at, "the result, " + to_string(number) + ", does not fit 64 bits");
  return AnyExpr(Number(rounded));
}

}  // namespace lanefold::cli
