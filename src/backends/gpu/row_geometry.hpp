// How a pass that takes each segment in one go is spread over threads. See kernels/rows.h.
#pragma once

#include <optional>

#include "backends/gpu/geometry.hpp"

namespace lanefold::gpu {

/// Nothing if the pass has one phase, and does better with segments that are split.
std::optional<Geometry> row_geometry(const detail::Pass& pass, const Abilities& device);

/// Whether the operand goes through local memory if any does. See kernels/row_staging.h.
bool can_be_staged(const detail::Pass& pass, const detail::Operand& operand);

}  // namespace lanefold::gpu
