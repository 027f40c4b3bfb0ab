// The parts of a kernel's source that are particular to an ordering.
#pragma once

#include "backends/gpu/generator.hpp"
#include "backends/gpu/memory_source.hpp"
#include "backends/gpu/stepped.hpp"

namespace lanefold::gpu {

SteppedSource order_source(const detail::Pass& pass, const Geometry& geometry,
                           const MemorySource& memory, const Dialect& dialect);

}  // namespace lanefold::gpu
