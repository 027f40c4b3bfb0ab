// The parts of a kernel's source that are particular to an ordering.
#pragma once

#include <string>

#include "backends/gpu/generator.hpp"
#include "backends/gpu/memory_source.hpp"

namespace lanefold::gpu {

struct OrderSource {
  std::string outputs;  ///< members of lf_outputs
  std::string element;  ///< statements of lf_element, which set those
  std::string kernel;   ///< all that follows lf_element
};

/// Empty if the pass has no ordering.
OrderSource order_source(const detail::Pass& pass, const Geometry& geometry,
                         const MemorySource& memory, const Dialect& dialect);

}  // namespace lanefold::gpu
