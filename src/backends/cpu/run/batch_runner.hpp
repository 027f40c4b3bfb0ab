#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

/// For a batch of simple passes. One body serves all the passes. Threads claim a chunk of a long
/// pass or several short passes, and those depend on the lengths alone.
std::unique_ptr<detail::Kernel> make_batch_runner(std::span<const detail::Pass> passes,
                                                  std::optional<Isa> target);

}  // namespace lanefold::cpu
