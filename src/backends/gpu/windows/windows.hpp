// The host's side of windows.h.
#pragma once

#include <memory>
#include <optional>

#include "backends/gpu/memory_source.hpp"
#include "backends/gpu/stepped.hpp"

namespace lanefold::gpu {

/// Nothing unless the pass has sliding windows.
std::optional<Geometry> window_geometry(const detail::Pass& pass, const Abilities& device);

std::unique_ptr<Launches> window_launches(const detail::Pass& pass, const Geometry& geometry);

SteppedSource window_source(const detail::Pass& pass, const Geometry& geometry,
                            const MemorySource& memory);

/// The type lf_results, which the epilogue fills in place of its stores.
std::string window_results(const detail::Pass& pass);

}  // namespace lanefold::gpu
