// Operations that keep every digit of an integer, where going through a float would lose some.
#pragma once

#include <span>

#include "ir/graph.hpp"

namespace lanefold::detail {

/// abs(x) of a real integer, in the unsigned type of its width.
Ref integer_magnitude(const Ref& x);

/// abs(a - b) of real integers of any two types: exact and unsigned, or float64 if they promote to
/// that.
Ref integer_distance(const Ref& a, const Ref& b);

/// A math function that has an `exact_type`, of integers that promote to `common`.
Ref integer_math(Op op, DType common, std::span<const Ref> operands);

/// Whether one operand has 64-bit integers and the other floats, so that promotion would round the
/// integers before they are compared.
bool promotion_rounds(const Ref& a, const Ref& b);

/// `x`, but a plain integer that a float64 `other` would round keeps its 64 bits.
Ref with_all_digits(const Ref& x, const Ref& other);

/// a - b of such real operands, as a float64 that has the true sign and is 0 only if they are
/// equal.
Ref unrounded_difference(const Ref& a, const Ref& b);

/// `x` as a float64 that a second rounding, to a narrower float, takes to where one rounding would.
Ref float64_for_narrowing(const Ref& x);

}  // namespace lanefold::detail
