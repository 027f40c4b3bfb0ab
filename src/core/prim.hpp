// The primitives: what is left of expressions after lowering, and all that a back end knows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lanefold/base/operations.hpp"

// Those that are not rows of the operation table, in the order that the tests below rely on.
#define LANEFOLD_PRIMS(X)                                                                          \
  X(array)        /* memory */                                                                     \
  X(constant)     /* a scalar that is an argument of the kernel */                                 \
  X(literal)      /* a scalar of the library's own, which may be compiled in */                    \
  X(iota)         /* int64 offsets of a layout, with no memory */                                  \
  X(previous)     /* of an array or iota: the element before in its line; at the first, itself */  \
  X(expand)       /* a, with the shape of a and b together; b is not computed */                   \
  X(cast)         /* between real types; from int64 to wide; to bool only from 0 and 1 */          \
  X(round_to_odd) /* float64 to float32, on the way to 16 bits */                                  \
  X(mul_high)     /* the upper half of a uint64 product */                                         \
  X(div_whole)    /* of uint32 or uint64: a / b, rounded down; 0 where b is 0 */                   \
  X(pow_whole)    /* of uint64: a to the power b, which wraps */                                   \
  X(mostly)   /* `where`, of a test that seldom fails: what only c needs may wait until it does */ \
  X(ratio)    /* a / b, or 0 where a is 0; a fold sees it only of float64 magnitudes */            \
  X(limb)     /* of a wide a: 64 bits, from bit 64 b */                                            \
  X(quotient) /* of wide a and b: a / b * 2^-c, rounded once; an integer saturates */              \
  X(root)     /* the same of sqrt(a / b) */                                                        \
  X(scan)     /* of a, from b; c is the literal 2 Op + exclusive. Flat, it has one axis. */        \
  X(select)   /* b, or the pair of b and c, where the bool a */                                    \
  X(reload)   /* a, read back from memory in the shape of the iota b */                            \
  X(fold_sum) /* these two of float64 that is far from the ends of its range */                    \
  X(fold_moments)    /* with a bool b, of those where b, and a is 0 elsewhere */                   \
  X(fold_scaled_sum) /* these four of any float64: of a, or of a b */                              \
  X(fold_distances)  /* the sum of |a - b| */                                                      \
  X(fold_squares)    /* of a, or of a - b */                                                       \
  X(fold_scaled_moments)                                                                           \
  X(fold_total) /* of integers or bool */                                                          \
  X(fold_exact) /* of a float32 or float64 a; with a b of that type, of the true product */        \
  X(fold_min)   /* of any real type of arithmetic */                                               \
  X(fold_max)                                                                                      \
  X(value)   /* of a fold: its sum, squared deviations, wide total or leading bits, or extreme */  \
  X(kept)    /* of a select: how many elements */                                                  \
  X(factor)  /* of a scaled fold: `value` is in units of its square */                             \
  X(residue) /* of a float sum: what the rounded `value` lacks */                                  \
  X(scale)   /* these three of fold_exact: its finite terms add up to `value` 2^-scale */          \
  X(nonfinite) /* the sum of its other terms */                                                    \
  X(digits)    /* all its digits, a row for each line; back ends see `Fold::digits` instead */     \
  X(count)     /* these three of moments: the members of their state */                            \
  X(centre)                                                                                        \
  X(first)                                                                                         \
  X(position) /* of an extreme: its index within the line */

namespace lanefold::detail {

/// Of the table's operations, back ends see only those in core/scalar/ and the math functions, on
/// bool, integers, float32 and float64. Pairs appear only as `real` and `imag` of a leaf and as a
/// `make_complex` that is stored. Besides casts, only a `quotient` or a `root` gives a 16-bit
/// float.
enum class Prim : std::uint8_t {
#define LANEFOLD_OPERATION(name, arity, rule, summary) name,
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
#define LANEFOLD_ROW(name) name,
  LANEFOLD_PRIMS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

constexpr Prim prim_of(Op op) { return static_cast<Prim>(op); }
constexpr Op op_of(Prim prim) { return static_cast<Op>(prim); }

constexpr bool is_leaf(Prim p) { return p >= Prim::array && p <= Prim::iota; }
constexpr bool is_fold(Prim p) { return p >= Prim::fold_sum && p <= Prim::fold_max; }
/// Whether each result depends on all the elements before it.
constexpr bool is_chain(Prim p) { return p == Prim::scan || p == Prim::select; }
constexpr bool is_extreme(Prim p) { return p == Prim::fold_min || p == Prim::fold_max; }
constexpr bool is_moments(Prim p) {
  return p == Prim::fold_moments || p == Prim::fold_scaled_moments;
}
/// Whether it is a fold with a `factor`.
constexpr bool is_scaled(Prim p) {
  return p >= Prim::fold_scaled_sum && p <= Prim::fold_scaled_moments;
}
/// Whether it reads a finished fold.
constexpr bool is_fold_result(Prim p) { return p >= Prim::value; }
constexpr bool is_math(Prim p) { return p < Prim::array && info(op_of(p)).rule == OpRule::math; }
/// Whether it is a division or a square root: slower than other arithmetic, but faster than most
/// math functions.
constexpr bool divides(Prim p) {
  return p == Prim::div || p == Prim::div_whole || p == Prim::ratio || p == Prim::sqrt;
}
/// Whether its first operand chooses between the other two.
constexpr bool chooses(Prim p) { return p == Prim::where || p == Prim::mostly; }

constexpr std::string_view prim_name(Prim prim) {
  if (prim < Prim::array) return name(op_of(prim));
#define LANEFOLD_ROW(name) std::string_view(#name),
  constexpr std::array names{LANEFOLD_PRIMS(LANEFOLD_ROW)};
#undef LANEFOLD_ROW
  return names[static_cast<std::size_t>(prim) - all_ops.size()];
}

}  // namespace lanefold::detail
