#include "backends/gpu/launches.hpp"

#include "backends/gpu/groups/groups.hpp"
#include "backends/gpu/order/grid.hpp"
#include "backends/gpu/segment_grid.hpp"
#include "backends/gpu/windows/windows.hpp"

namespace lanefold::gpu {

std::unique_ptr<Launches> launches_of(const detail::Pass& pass, const Geometry& geometry,
                                      int multiprocessors) {
  if (pass.ordering) return order_launches(pass, geometry, multiprocessors);
  if (pass.grouping) return group_launches(pass, geometry, multiprocessors);
  if (geometry.skeleton == Skeleton::windows) return window_launches(pass, geometry);
  if (pass.segment_rank > 0) return std::make_unique<SegmentGrid>(pass, geometry, multiprocessors);
  return nullptr;
}

}  // namespace lanefold::gpu
