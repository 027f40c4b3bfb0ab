// Brings together the passes that can run as one. See `Backend::prepare_batch`.
#pragma once

#include <set>
#include <utility>
#include <vector>

#include "planner/pass.hpp"
#include "planner/request.hpp"

namespace lanefold::detail {

/// What concats fill, by `Operand::is_temporary` and `index`. Its pieces can be stored in any
/// order.
using PiecedMemory = std::set<std::pair<bool, std::size_t>>;

/// Fewer arrays do as well in one pass if they have one shape, or else in a pass each.
inline constexpr int many_arrays = 8;

/// Whether it has one axis, and only stores and described folds. In a batch of such passes, each
/// operand has the same stride in all.
bool is_simple(const Pass& pass);

/// Reorders the passes where no result depends on it, and sets `Pass::batch`. Each temporary must
/// still have an index of its own.
void form_batches(const Request& request, std::vector<Pass>& passes, const PiecedMemory& pieced);

}  // namespace lanefold::detail
