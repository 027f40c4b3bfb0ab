#pragma once

#include "core/prim.hpp"
#include "cpu/kernel.hpp"

namespace lanefold::cpu {

/// The kernel of an element-wise primitive that gives `result` from operands of type `operand`.
MapKernel find_map_kernel(detail::Prim prim, DType result, DType operand);

/// The kernel of `outer(inner(a, b), c)`, or with `second` of `outer(c, inner(a, b))`; or null.
MapKernel find_fused_kernel(detail::Prim outer, detail::Prim inner, bool second, DType type);

// The parts of `find_map_kernel`, one per source file.
MapKernel find_cast_kernel(detail::Prim prim, DType result, DType operand);
MapKernel find_wide_kernel(detail::Prim prim, DType result);

}  // namespace lanefold::cpu
