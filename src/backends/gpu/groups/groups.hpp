// The host's side of sorted.h and atomic.h, for a pass with a grouping.
#pragma once

#include <memory>

#include "backends/gpu/memory_source.hpp"
#include "backends/gpu/stepped.hpp"

namespace lanefold::gpu {

Geometry group_geometry(const detail::Pass& pass, const Abilities& device);

std::unique_ptr<Launches> group_launches(const detail::Pass& pass, const Geometry& geometry,
                                         int multiprocessors);

SteppedSource group_source(const detail::Pass& pass, const Geometry& geometry,
                           const MemorySource& memory);

}  // namespace lanefold::gpu
