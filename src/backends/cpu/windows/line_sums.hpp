// Runs a sliding pass of float sums along lines that do not lie side by side. A task takes a
// stretch of the lines, and reads as far past it as its last window goes.
#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"
#include "planner/sliding.hpp"

namespace lanefold::cpu {

bool suits_line_sums(const detail::Pass& pass, const detail::Sliding& sliding);

std::unique_ptr<detail::Kernel> make_line_sums(const detail::Pass& pass,
                                               const detail::Sliding& sliding,
                                               std::optional<Isa> target);

}  // namespace lanefold::cpu
