#pragma once

#include <string>

#include "planner/pass.hpp"

namespace lanefold::opencl {

/// Defines `lf_NAME_f32` and `lf_NAME_f64` for each math function that the pass calls.
std::string math_source(const detail::Pass& pass);

}  // namespace lanefold::opencl
