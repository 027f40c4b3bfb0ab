#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"

namespace lanefold::cpu {

/// For a pass of several segments. How it is cut up depends on its shape and strides alone, so
/// results do not depend on the threads.
std::unique_ptr<detail::Kernel> make_segment_runner(const detail::Pass& pass,
                                                    std::optional<Isa> target);

}  // namespace lanefold::cpu
