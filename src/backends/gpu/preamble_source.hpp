// What a kernel has before its generated code: the skeleton's macros, and the shared code.
#pragma once

#include <string>

#include "backends/gpu/geometry.hpp"
#include "backends/gpu/parameters.hpp"
#include "backends/gpu/phases.hpp"

namespace lanefold::gpu {

/// The macros that kernels/pass.h and the other skeletons take.
std::string skeleton_settings(const detail::Pass& pass, const Geometry& geometry,
                              const Parameters& parameters, const Phases& phases);

/// The phases, and the values that a row's threads share, as kernels/rows.h takes them.
std::string row_lists(const detail::Pass& pass, const Phases& phases);

/// The shared code that the pass's types need.
std::string library(const detail::Pass& pass);

}  // namespace lanefold::gpu
