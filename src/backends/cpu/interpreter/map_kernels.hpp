#pragma once

#include "backends/cpu/kernel.hpp"
#include "ir/prim.hpp"

namespace lanefold::cpu {

/// The kernel of an element-wise primitive that gives `result` from operands of type `operand`.
MapKernel find_map_kernel(detail::Prim prim, DType result, DType operand);

// The parts of `find_map_kernel`, one per source file.
MapKernel find_cast_kernel(detail::Prim prim, DType result, DType operand);
MapKernel find_wide_kernel(detail::Prim prim, DType result);
MapKernel find_memory_kernel(detail::Prim prim, DType result, DType operand);

}  // namespace lanefold::cpu
