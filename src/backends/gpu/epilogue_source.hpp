// The generated function that finishes a pass's folds.
#pragma once

#include <string>

#include "backends/gpu/memory_source.hpp"

namespace lanefold::gpu {

/// lf_epilogue. That of rows goes as far as `u->phase` allows, and sets the values of later phases.
std::string epilogue_source(const detail::Pass& pass, const Geometry& geometry,
                            const Phases& phases, const MemorySource& memory);

}  // namespace lanefold::gpu
