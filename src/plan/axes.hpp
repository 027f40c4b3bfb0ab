#pragma once

#include "plan/pass.hpp"

namespace lanefold::detail {

/// Gives the pass the fewest axes that describe its operands, in memory order unless a result
/// depends on the order of the elements.
void merge_axes(Pass& pass);

/// Whether the operand's elements are adjacent, in the order of the pass.
bool is_contiguous(const Pass& pass, const Operand& operand);

/// Whether the operand is one element, repeated.
bool is_uniform(const Operand& operand);

}  // namespace lanefold::detail
