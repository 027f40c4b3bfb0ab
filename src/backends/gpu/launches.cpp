#include "backends/gpu/launches.hpp"

#include "backends/gpu/order/grid.hpp"
#include "backends/gpu/segment_grid.hpp"

namespace lanefold::gpu {

std::unique_ptr<Launches> launches_of(const detail::Pass& pass, const Geometry& geometry,
                                      int multiprocessors) {
  if (pass.ordering) return std::make_unique<OrderGrid>(pass, geometry, multiprocessors);
  if (pass.segment_rank > 0) return std::make_unique<SegmentGrid>(pass, geometry, multiprocessors);
  return nullptr;
}

}  // namespace lanefold::gpu
