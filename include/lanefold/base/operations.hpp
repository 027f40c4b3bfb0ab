// The table of element-wise operations and the types that they give.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lanefold/base/dtype.hpp"

namespace lanefold {

enum class Op {
#define LANEFOLD_OPERATION(name, arity, rule, summary) name,
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
};

inline constexpr std::array all_ops{
#define LANEFOLD_OPERATION(name, arity, rule, summary) Op::name,
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
};

namespace detail {

/// How an operation's result type follows from the promoted type of its operands.
enum class OpRule : std::uint8_t {
  same,               ///< any type, unchanged
  arithmetic,         ///< unchanged; no integer pairs
  signed_arithmetic,  ///< the same, and no bool
  power,              ///< as `arithmetic`, but bool gives int8
  quotient,           ///< as `arithmetic`, but integers give float64
  ordered,            ///< real types, unchanged
  magnitude,          ///< real types unchanged; pairs give floats
  distance,           ///< the same, but integers give the unsigned type
  energy,             ///< integers give the unsigned type of twice the width
  test,               ///< any type gives bool
  order_test,         ///< real types give bool
  choice,             ///< the first operand is a condition and does not promote
  bits,               ///< integers and bool, unchanged
  shift,              ///< the same, but bool gives int8
  part,               ///< the type of a pair's parts
  angle,              ///< as `math`, of the parts
  pair,               ///< real types give the pair that holds them
  math,               ///< integers give at least float32, but see `exact_type` and `takes_complex`
  derived_math,       ///< the same, for a function that is built from others
};

struct OpInfo {
  std::string_view name;
  int arity;
  OpRule rule;
  std::string_view summary;
};

inline constexpr std::array op_table{
#define LANEFOLD_OPERATION(name, arity, rule, summary) OpInfo{#name, arity, OpRule::rule, summary},
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

/// What a name means in Python and the command line, which follow NumPy where it differs from C.
constexpr Op numpy_meaning(Op op) {
  return op == Op::round ? Op::rint : op == Op::remainder ? Op::mod : op;
}

constexpr DType math_type(DType t) { return is_float(t) ? t : promote_real(t, DType::float32); }

constexpr bool takes_complex(Op op) {
  return op == Op::exp || op == Op::log || op == Op::sqrt || op == Op::pow;
}

/// What a math function gives for integers of type `t`, if it takes integers to integers.
constexpr std::optional<DType> exact_type(Op op, DType t) {
  const auto is_among = [op](auto... those) { return ((op == those) || ...); };
  if (is_among(Op::ceil, Op::floor, Op::trunc, Op::rint, Op::round, Op::round_away, Op::fmax,
               Op::fmin))
    return t;
  if (is_among(Op::fmod, Op::mod, Op::floor_divide)) return t == DType::bool_ ? DType::int8 : t;
  if (is_among(Op::remainder, Op::ieee_remainder)) return integer_of(true, itemsize(t));
  if (op == Op::fdim) return integer_of(false, itemsize(t));
  // A narrower type would wrap at the first square.
  if (op == Op::pow) return t == DType::uint64 ? t : DType::int64;
  return std::nullopt;
}

/// The promoted type of an operation's operands. Eight bits are too few for the result of any
/// arithmetic, so float8 stays only where elements are passed on as they are.
constexpr DType common_type(Op op, std::span<const OperandType> operands) {
  if (info(op).rule == OpRule::choice) operands = operands.subspan(1);
  const OperandType first = operands.front();
  const OperandType last = operands.back();
  const bool integers = is_integral(first.type) && is_integral(last.type);
  const bool may_be_negative = last.weak ? last.negative : is_signed(last.type);
  if (op == Op::pow && integers && !may_be_negative) return *exact_type(op, first.type);

  // Arrays meet first, so that the order of the operands does not matter.
  std::array<OperandType, 2> met{{{DType::bool_, false}, {DType::bool_, true}}};
  const bool to_floats = info(op).rule == OpRule::math && integers && !first.weak && !last.weak &&
                         (op == Op::pow || !exact_type(op, first.type));
  for (OperandType operand : operands) {
    // As in NumPy, integers become floats one by one: uint16 with int16 gives float32.
    if (to_floats) operand.type = math_type(operand.type);
    met[operand.weak] = promote(met[operand.weak], operand);
  }
  const DType common = promote(met[0], met[1]).type;
  const OpRule rule = info(op).rule;
  if (is_float8(common) && rule != OpRule::same && rule != OpRule::choice && rule != OpRule::part)
    return DType::float32;
  return op == Op::pow && integers ? math_type(common) : common;
}

constexpr DType magnitude_type(DType t) {
  return kind(t) == TypeKind::integer_pair ? DType::float64 : part_of(t);
}

constexpr DType energy_type(DType t) {
  const DType part = part_of(t);
  if (is_float(part)) return part;
  return itemsize(part) == 8 ? DType::float64 : integer_of(false, 2 * itemsize(part));
}

/// What `op` gives for operands that promote to `t`; nothing if it refuses them.
constexpr std::optional<DType> result_type(Op op, DType t) {
  const auto only = [](bool accepted, DType result) {
    return accepted ? std::optional{result} : std::nullopt;
  };
  const bool number = kind(t) != TypeKind::integer_pair;
  const bool boolean = t == DType::bool_;
  switch (info(op).rule) {
    case OpRule::same:
    case OpRule::choice: return t;
    case OpRule::arithmetic: return only(number, t);
    case OpRule::signed_arithmetic: return only(number && !boolean, t);
    case OpRule::power: return only(number, boolean ? DType::int8 : t);
    case OpRule::quotient: return only(number, is_integral(t) ? DType::float64 : t);
    case OpRule::ordered: return only(!is_pair(t), t);
    case OpRule::magnitude: return magnitude_type(t);
    case OpRule::distance:
      return is_integral(t) ? integer_of(false, itemsize(t)) : magnitude_type(t);
    case OpRule::energy: return energy_type(t);
    case OpRule::test: return DType::bool_;
    case OpRule::order_test: return only(!is_pair(t), DType::bool_);
    case OpRule::bits: return only(is_integral(t), t);
    case OpRule::shift: return only(is_integral(t), boolean ? DType::int8 : t);
    case OpRule::part: return part_of(t);
    case OpRule::angle: return math_type(magnitude_type(t));
    case OpRule::pair: return is_pair(t) ? std::nullopt : std::optional{pair_of(t)};
    case OpRule::math:
    case OpRule::derived_math:
      if (is_pair(t)) return only(number && takes_complex(op), t);
      return is_float(t) ? t : exact_type(op, t).value_or(math_type(t));
  }
  return std::nullopt;
}

}  // namespace detail

constexpr std::string_view name(Op op) { return detail::info(op).name; }
constexpr int arity(Op op) { return detail::info(op).arity; }
/// One line on what the operation gives, for operands called a, b and c.
constexpr std::string_view summary(Op op) { return detail::info(op).summary; }

/// The operation with this name, if there is one.
constexpr std::optional<Op> find_op(std::string_view wanted) {
  for (const Op op : all_ops) {
    if (name(op) == wanted) return op;
  }
  return std::nullopt;
}

}  // namespace lanefold
