// The table's operations, lowered to primitives as the graph is built.
#pragma once

#include <array>
#include <span>

#include "ir/graph.hpp"
#include "ir/lower_integers.hpp"

namespace lanefold::detail {

/// Checks the operands, promotes them, and builds the operation from primitives.
Ref lower(Op op, std::span<const Ref> operands);

template <class... Refs>
Ref call(Op op, const Refs&... operands) {
  return lower(op, std::array<Ref, sizeof...(Refs)>{operands...});
}

/// The operation on operands that all have the pair type `type`.
Ref lower_pairs(Op op, DType type, std::span<const Ref> operands);

/// `usual` where the bool `test` holds, and `rare` elsewhere. Tests must seldom fail, since a back
/// end computes `rare` only near one that does.
Ref mostly(const Ref& test, const Ref& usual, const Ref& rare);

OperandType operand_type(const Ref& x);

}  // namespace lanefold::detail
