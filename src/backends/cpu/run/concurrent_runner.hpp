#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

/// For a batch whose passes each need a runner of their own. A thread claims a short pass whole,
/// and all share a long one. No runner's results depend on how many threads it gets.
std::unique_ptr<detail::Kernel> make_concurrent_runner(std::span<const detail::Pass> passes,
                                                       std::optional<Isa> target);

}  // namespace lanefold::cpu
