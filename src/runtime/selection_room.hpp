// How much room `eval` gives a selection, whose length is known only once it has run.
#pragma once

#include <cstdint>

#include "lanefold/verbs.hpp"
#include "planner/backend.hpp"

namespace lanefold::detail {

/// The rows to allocate for `selection`. Far too many cost a copy into a smaller array, and too few
/// a second run, so this counts or samples the mask on `stream` where that is cheap. Otherwise it
/// gives all the rows that could be kept.
std::int64_t rows_to_reserve(const Stream* stream, const Backend& backend,
                             const AnyExpr& selection);

}  // namespace lanefold::detail
