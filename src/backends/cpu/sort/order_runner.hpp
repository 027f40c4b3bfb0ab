// Runs a pass that has an ordering.
#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

std::unique_ptr<detail::Kernel> make_order_runner(const detail::Pass& pass,
                                                  std::optional<Isa> target);

}  // namespace lanefold::cpu
