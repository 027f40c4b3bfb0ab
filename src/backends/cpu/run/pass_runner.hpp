#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

/// Runs a pass in chunks whose bounds depend on its shape alone, and merges their folds in order,
/// so the threads that happen to take them change no bit.
std::unique_ptr<detail::Kernel> make_pass_runner(const detail::Pass& pass,
                                                 std::optional<Isa> target);

}  // namespace lanefold::cpu
