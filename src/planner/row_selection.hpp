// A selection of whole rows, as two passes that never read the rows that it drops.
#pragma once

#include <vector>

#include "planner/pass.hpp"
#include "planner/temporaries.hpp"

namespace lanefold::detail {

/// If all that the pass does is to select whole rows, how many of its axes, from the first, number
/// those; otherwise 0.
int row_axes(const Pass& pass);

/// Whether a selection of this shape, by its first axis, gains from a pass over its mask alone.
bool mask_deserves_pass(const Shape& shape, std::size_t element_bytes, bool on_host);

/// Replaces each such pass by one that selects the numbers of the rows, and one that gathers them:
/// see `Pass::gather`. No output may overlap an input.
void split_row_selections(std::vector<Pass>& passes, std::vector<Temporary>& temporaries);

}  // namespace lanefold::detail
