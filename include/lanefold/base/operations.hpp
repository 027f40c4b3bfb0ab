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
  math,               ///< real types; integers give at least float32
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

/// The promoted type of an operation's operands.
constexpr DType common_type(Op op, std::span<const OperandType> operands) {
  if (info(op).rule == OpRule::choice) operands = operands.subspan(1);
  // Arrays meet first, so that the order of the operands does not matter.
  std::array<OperandType, 2> met{{{DType::bool_, false}, {DType::bool_, true}}};
  const auto integer_array = [](OperandType x) { return !x.weak && is_integral(x.type); };
  const bool to_floats = info(op).rule == OpRule::math && integer_array(operands.front()) &&
                         integer_array(operands.back());
  for (OperandType operand : operands) {
    // As in NumPy, integers become floats one by one: uint16 with int16 gives float32.
    if (to_floats) operand.type = promote_real(operand.type, DType::float32);
    met[operand.weak] = promote(met[operand.weak], operand);
  }
  return promote(met[0], met[1]).type;
}

constexpr DType math_type(DType t) { return is_float(t) ? t : promote_real(t, DType::float32); }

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
    case OpRule::math: return is_pair(t) ? std::nullopt : std::optional{math_type(t)};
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
