// Runs a pass that sums the rows of a `take`, as an embedding bag does. The rows are added where
// they lie in their table, and the sums go straight to the epilogue.
#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

/// Null unless the pass is such a one.
std::unique_ptr<detail::Kernel> make_fetched_sums(const detail::Pass& pass,
                                                  std::optional<Isa> target);

}  // namespace lanefold::cpu
