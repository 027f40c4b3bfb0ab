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

/// Reorders the passes where no result depends on it, and sets `Pass::batch`. Each temporary must
/// still have an index of its own.
void form_batches(const Request& request, std::vector<Pass>& passes, const PiecedMemory& pieced);

}  // namespace lanefold::detail
