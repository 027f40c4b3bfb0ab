// The primitives: what is left of expressions after lowering, and all that a back end knows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lanefold/base/operations.hpp"

// Those that are not rows of operations.def or sinks.def, each with its `Category`.
// clang-format off
#define LANEFOLD_PRIMS(X) \
  X(array, leaf) /* memory */ \
  X(constant, leaf) /* a scalar that is an argument of the kernel */ \
  X(literal, leaf) /* a scalar of the library's own, which may be compiled in */ \
  X(iota, leaf) /* int64 offsets of a layout, with no memory */ \
  X(previous, planned) /* of an array or iota: the one before in its segment, or itself */ \
  X(expand, planned) /* a, with the shape of a and b together; b is not computed */ \
  X(cast, cast) /* between real types; from int64 to wide; to bool only from 0 and 1 */ \
  X(round_to_odd, cast) /* float64 to float32, on the way to fewer bits */ \
  LANEFOLD_SCALAR_PRIMS(X) \
  X(limb, wide) /* of a wide a: 64 bits, from bit 64 b */ \
  X(quotient, wide) /* of wide a and b: a / b * 2^-c, rounded once; an integer saturates */ \
  X(root, wide) /* the same of sqrt(a / b) */ \
  X(scan, sink) /* of a, from b; c is the literal 2 Op + exclusive. Flat, it has one axis. */ \
  X(select, sink) /* b, or the pair of b and c, where the bool a */ \
  X(sorted, sink) /* the first k of a in order, where the bool c; b is `descending`, k times */ \
  X(ranked, sink) /* the neighbours of the levels b in a, where the bool c; see `Ordering` */ \
  X(origins, sink) /* of a sorted a, the indices; of a ranked a, how many each segment has */ \
  X(grouped, planned) /* a, for a fold by the int32 labels b; c is their grouping */ \
  X(grouping, planned) /* the labels a as they were given; b has as many elements as groups */ \
  X(group_states, sink) /* the planner's own: see groupings.hpp */ \
  X(reload, planned) /* a, read back from memory in the shape of the iota b */ \
  X(piece, planned) /* of a concat: a, which follows the piece b if there is one */ \
  X(concat, planned) /* the pieces up to a, in the shape of the iota b, along the axis c */ \
  X(address, leaf) /* as a uint64: of an array a, or of a row-major temporary that holds a */ \
  X(fetch, memory) /* the element that is a elements past the address b; a is int32 or int64 */ \
  X(checked, memory) /* a, if 0 <= a < b; or else 0, and the `Fault` c is reported */ \
  X(segment_value, leaf) /* in a body: a value of the epilogue; see `Pass::phases` */ \
  X(length, leaf) /* of an epilogue: the planner's own number, which is an argument all the same */ \
  X(state_of, state) /* of the one float64 a, with its other operand b, for the fold c */ \
  X(merge, state) /* of wide states a and b, for the fold that the literal c is */ \
  X(moved, state) /* the extreme a, with b added to its position */ \
  X(finish, state) /* of a, for the fold b: the result c */ \
  X(fold_exact, sink) /* of a float32 or float64 a; with a b of that type, of the true product */ \
  X(kept, result) /* of a select: how many elements */ \
  X(state, result) /* of a described fold, as a wide */ \
  X(indexed_state, result) /* the same, of an extreme with its position */ \
  X(scale, result) /* these three of fold_exact: its finite terms add up to `value` 2^-scale */ \
  X(nonfinite, result) /* the sum of its other terms */ \
  X(digits, result) /* all its digits, a row for each segment; see `Fold::digits` */

#define LANEFOLD_SCALAR_PRIMS(X) \
  X(mul_high, scalar) /* the upper half of a uint64 product */ \
  X(div_whole, scalar) /* of uint32 or uint64: a / b, rounded down; 0 where b is 0 */ \
  X(pow_whole, scalar) /* of uint64: a to the power b, which wraps */ \
  X(mostly, scalar) /* `where`, of a test that seldom fails: what only c needs waits for that */ \
  X(bits_of, scalar) /* a float32 or float64, read as the unsigned integer of its width */ \
  X(ratio, scalar) /* a / b, or 0 where a is 0; a fold sees it only of float64 magnitudes */ \
  X(from_key, scalar) /* what an extreme's key a stands for; the bool b says a largest */

// The rows of operations.def that are functions of portable/scalar/, and so primitives.
#define LANEFOLD_SCALAR_OPERATIONS(X) \
  X(add) X(sub) X(mul) X(div) X(negate) X(fma) X(abs) X(minimum) X(maximum) X(abs_diff) X(lt) \
  X(lte) X(eq) X(ne) X(signbit) X(where) X(bitwise_and) X(bitwise_or) X(bitwise_xor) \
  X(left_shift) X(right_shift)
// clang-format on

namespace lanefold::detail {

/// What a back end does with a primitive. Each switches over all of these.
enum class Category : std::uint8_t {
  planned,  ///< nothing: lowering or the planner has replaced it
  leaf,
  scalar,  ///< calls a function of portable/scalar/
  math,    ///< calls its own math library
  cast,
  wide,    ///< takes a wide integer apart, or rounds it
  state,   ///< works on fold states that are values
  memory,  ///< reads or writes at an address that is an operand
  sink,
  result,  ///< reads a finished sink
};

/// Of the table's operations, back ends see only those in portable/scalar/ and the math functions,
/// on bool, integers, float32 and float64. Pairs appear only as `real` and `imag` of a leaf and as
/// a `make_complex` that is stored. Besides casts, only a `quotient` or a `root` gives a narrow
/// float.
enum class Prim : std::uint8_t {
#define LANEFOLD_OPERATION(name, arity, rule, summary) name,
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
#define LANEFOLD_ROW(name, ...) name,
  LANEFOLD_PRIMS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
#define LANEFOLD_FOLD(name, ...) fold_##name,
#define LANEFOLD_RESULT(name) name,
#define LANEFOLD_TABLE(name, ...) name,
#include "ir/sinks.def"
};

/// The primitives of Category::scalar, so that a switch over those lacks none.
enum class ScalarPrim : std::uint8_t {
#define LANEFOLD_ROW(name, ...) name = static_cast<std::uint8_t>(Prim::name),
  LANEFOLD_SCALAR_OPERATIONS(LANEFOLD_ROW) LANEFOLD_SCALAR_PRIMS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

inline constexpr std::array described_folds{
#define LANEFOLD_FOLD(name, ...) Prim::fold_##name,
#include "ir/sinks.def"
};
inline constexpr std::array described_results{
#define LANEFOLD_RESULT(name) Prim::name,
#include "ir/sinks.def"
};
inline constexpr std::array tables{
#define LANEFOLD_TABLE(name, ...) Prim::name,
#include "ir/sinks.def"
};

#define LANEFOLD_ROW(name, category) Category::category,
#define LANEFOLD_FOLD(...) Category::sink,
#define LANEFOLD_RESULT(name) Category::result,
#define LANEFOLD_TABLE(...) Category::sink,
inline constexpr std::array own_categories{LANEFOLD_PRIMS(LANEFOLD_ROW)
#include "ir/sinks.def"
};
#undef LANEFOLD_ROW

constexpr Prim prim_of(Op op) { return static_cast<Prim>(op); }
constexpr Op op_of(Prim prim) { return static_cast<Op>(prim); }

constexpr Category category(Prim prim) {
  if (prim < Prim::array) {
#define LANEFOLD_ROW(name) \
  if (prim == Prim::name) return Category::scalar;
    LANEFOLD_SCALAR_OPERATIONS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
    return info(op_of(prim)).rule == OpRule::math ? Category::math : Category::planned;
  }
  return own_categories[static_cast<std::size_t>(prim) - all_ops.size()];
}

/// Whether a node of it has no operand.
constexpr bool is_leaf(Prim p) { return p >= Prim::array && p <= Prim::iota; }
/// Whether it is a fold that is a row of sinks.def.
constexpr bool is_described(Prim p) {
  return p >= described_folds.front() && p <= described_folds.back();
}
constexpr bool is_fold(Prim p) { return is_described(p) || p == Prim::fold_exact; }
/// Its operands are the elements and two parameters. The first parameter is expanded to the slots,
/// and the result has those as its last axis.
constexpr bool is_table(Prim p) { return p >= tables.front() && p <= tables.back(); }
/// Whether each result depends on all the elements before it.
constexpr bool is_prefix(Prim p) { return p == Prim::scan || p == Prim::select; }
/// Whether it is a result of an `Ordering`.
constexpr bool is_ordered(Prim p) { return p >= Prim::sorted && p <= Prim::origins; }
/// Whether its elements come from memory that an earlier pass fills.
constexpr bool is_in_memory(Prim p) {
  return p == Prim::scan || p == Prim::reload || p == Prim::concat || is_table(p) || is_ordered(p);
}
constexpr bool is_extreme(Prim p) { return p == Prim::fold_min || p == Prim::fold_max; }
/// Whether it reads a finished fold.
constexpr bool is_fold_result(Prim p) { return category(p) == Category::result; }
constexpr bool is_math(Prim p) { return p < Prim::array && info(op_of(p)).rule == OpRule::math; }
/// Whether it is a division or a square root: slower than other arithmetic, but faster than most
/// math functions.
constexpr bool divides(Prim p) {
  return p == Prim::div || p == Prim::div_whole || p == Prim::ratio || p == Prim::sqrt;
}
constexpr bool takes_states(Prim p) { return category(p) == Category::state; }
/// Whether it gives a fold's whole state, and not a finished result.
constexpr bool gives_state(Prim p) { return p == Prim::state || p == Prim::indexed_state; }
/// Whether its first operand chooses between the other two.
constexpr bool chooses(Prim p) { return p == Prim::where || p == Prim::mostly; }

constexpr std::string_view prim_name(Prim prim) {
  if (prim < Prim::array) return name(op_of(prim));
#define LANEFOLD_ROW(name, ...) std::string_view(#name),
#define LANEFOLD_FOLD(name, ...) LANEFOLD_ROW(fold_##name, )
#define LANEFOLD_RESULT(name) LANEFOLD_ROW(name, )
#define LANEFOLD_TABLE(name, ...) LANEFOLD_ROW(name, )
  constexpr std::array names{LANEFOLD_PRIMS(LANEFOLD_ROW)
#include "ir/sinks.def"
  };
#undef LANEFOLD_ROW
  return names[static_cast<std::size_t>(prim) - all_ops.size()];
}

}  // namespace lanefold::detail
