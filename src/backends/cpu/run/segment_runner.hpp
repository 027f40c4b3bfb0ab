#pragma once

#include <memory>

#include "planner/backend.hpp"

namespace lanefold::cpu {

/// For a pass of several segments. How it is cut up depends on its shape and strides alone, so
/// results do not depend on the threads.
std::unique_ptr<detail::Kernel> make_segment_runner(const detail::Pass& pass);

}  // namespace lanefold::cpu
