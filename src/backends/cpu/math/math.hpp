#pragma once

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/operations.hpp"

namespace lanefold::cpu {

/// The kernel, for the active instruction set, of an operation whose rule is `math`, on float32 or
/// float64. Throws `Error` for any other operation or type.
MapKernel find_math_kernel(Op op, DType type);

}  // namespace lanefold::cpu
