#pragma once

#include <array>
#include <optional>

#include "backends/cpu/kernel.hpp"
#include "ir/prim.hpp"

namespace lanefold::cpu {

/// The kernel of an element-wise primitive that gives `result` from operands of type `operand`.
MapKernel find_map_kernel(detail::Prim prim, DType result, DType operand);

/// For each operand of a primitive, the primitive that the same kernel is to make it with, if any.
using Inner = std::array<std::optional<detail::Prim>, 3>;

/// The kernel of `outer` after `inner`, on floats of one type; or null. It takes the operands in
/// the order in which they are written: a, b, c for a b + c, and c, a, b for c - a b.
MapKernel find_fused_kernel(detail::Prim outer, const Inner& inner, DType type);

// The parts of `find_map_kernel`, one per source file.
MapKernel find_cast_kernel(detail::Prim prim, DType result, DType operand);
MapKernel find_wide_kernel(detail::Prim prim, DType result);

}  // namespace lanefold::cpu
