// From the items of a sort or a quantile to their pass's `Ordering`.
#pragma once

#include <array>
#include <optional>

#include "planner/simplify.hpp"

namespace lanefold::detail {

/// For a `top_k` of segments with this length.
[[noreturn]] void refuse_k(std::int64_t k, std::int64_t length);

/// The Prim::sorted or Prim::ranked that an item is a result of; any other item is its own.
Item ordering_of(const Simplified& graph, const Item& item);

/// The operands that a body computes for the item. Of an ordering: the elements and the mask.
/// Sorted labels are none.
std::array<int, 3> body_operands(const Simplified& graph, const Item& item);

/// Gives the epilogue an operand for a temporary that every segment reads from its start.
int add_common_list(Pass& pass, ReductionAxes along, std::size_t temporary, DType type);

/// Gives the pass the ordering `item`, of the body's `value` and `mask`. A Prim::ranked has its
/// levels in a temporary.
void start_ordering(Pass& pass, const Item& item, int value, int mask,
                    std::optional<std::size_t> levels);

/// Has the pass write one result of its ordering to `memory`, whose strides are over `result`.
void add_list_target(Pass& pass, const Item& ordering, const Item& result, Operand memory);

}  // namespace lanefold::detail
