// How a pass is spread over an OpenCL device. It follows from the pass and the device alone.
#pragma once

#include <cstddef>
#include <memory>

#include "backends/gpu/geometry.hpp"
#include "backends/gpu/launches.hpp"
#include "backends/opencl/hardware.hpp"
#include "planner/cost_model.hpp"

namespace lanefold::opencl {

detail::CostModel cost_model(const Hardware& hardware);

gpu::Geometry geometry_of(const detail::Pass& pass, const Hardware& hardware, bool in_batch);

struct Grid {
  Grid(const detail::Pass& pass, const Hardware& hardware);

  gpu::Geometry geometry;
  /// If the pass has these, they have the whole scratch.
  std::unique_ptr<gpu::Launches> launches;
  std::size_t groups = 1;
  /// Whether a selection is held in the scratch until every group has read its elements.
  bool staged = false;

  // The scratch has the groups' fold states, then a prefix operation's totals, and then its stash.
  std::size_t totals_offset = 0;
  std::size_t stash_offset = 0;
  std::size_t scratch_bytes;
};

}  // namespace lanefold::opencl
