// Runs a pass of overlapping windows, in a time that does not grow with their width. Which parts
// are joined depends on its shape alone, so results do not depend on the threads.
#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

/// Null unless the pass has a `sliding_of`, and finishes its states.
std::unique_ptr<detail::Kernel> make_window_runner(const detail::Pass& pass,
                                                   std::optional<Isa> target);

}  // namespace lanefold::cpu
