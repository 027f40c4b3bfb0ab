// The table's operations, lowered to primitives as the graph is built.
#pragma once

#include <array>
#include <span>

#include "core/graph.hpp"

namespace lanefold::detail {

/// Checks the operands, promotes them, and builds the operation from primitives.
Ref lower(Op op, std::span<const Ref> operands);

template <class... Refs>
Ref call(Op op, const Refs&... operands) {
  return lower(op, std::array<Ref, sizeof...(Refs)>{operands...});
}

/// The operation on operands that all have the pair type `type`.
Ref lower_pairs(Op op, DType type, std::span<const Ref> operands);

/// abs(a - b) of real integers of any two types: exact and unsigned, or float64 if they promote to
/// that.
Ref integer_distance(const Ref& a, const Ref& b);

/// abs(x) of a real integer, in the unsigned type of its width.
Ref integer_magnitude(const Ref& x);

inline OperandType operand_type(const Ref& x) { return {x->type, x->weak}; }

}  // namespace lanefold::detail
