#pragma once

#include "planner/pass.hpp"

namespace lanefold::detail {

/// Gives the pass the fewest axes that describe its operands, in memory order unless a result
/// depends on the order of the elements. The axes that number its segments come first. Before this,
/// the epilogue's operands have the shape of the folds' results.
void merge_axes(Pass& pass, ReductionAxes along);

/// The operands that step with the elements of a pass of several segments: the body's, and a scan's
/// targets.
std::vector<Operand*> segment_operands(Pass& pass);

/// The operand that the order of the axes follows; null if none spans them all.
const Operand* leading_operand(const Pass& pass);

/// Whether neighbouring segments are nearer in memory than a segment's own elements.
bool segments_interleave(const Pass& pass);

/// Whether the operand's elements are adjacent, in the order of the pass.
bool is_contiguous(const Pass& pass, const Operand& operand);

/// Whether the operand is one element, repeated.
bool is_uniform(const Operand& operand);

/// The body alone, over its first axes.
Pass body_over(const Pass& pass, int rank);

}  // namespace lanefold::detail
