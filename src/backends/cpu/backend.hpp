#pragma once

#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

detail::Backend& backend();

/// A pass with its loops compiled for `target`, or with none interpreted.
std::unique_ptr<detail::Kernel> make_runner(const detail::Pass& pass, std::optional<Isa> target);

}  // namespace lanefold::cpu
