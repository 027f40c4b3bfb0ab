#pragma once

#include "core/prim.hpp"
#include "cpu/kernel.hpp"

namespace lanefold::cpu {

/// The kernel of an element-wise primitive that gives `result` from operands of type `operand`.
MapKernel find_map_kernel(detail::Prim prim, DType result, DType operand);

// Its parts, one per source file.
MapKernel find_cast_kernel(detail::Prim prim, DType result, DType operand);
MapKernel find_wide_kernel(detail::Prim prim, DType result);

}  // namespace lanefold::cpu
