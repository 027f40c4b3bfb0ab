// Sorts the passes of a batch into kinds, each of which has one kernel.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backends/gpu/batch_grid.hpp"
#include "planner/backend.hpp"

namespace lanefold::gpu {

/// What a back end does for a batch.
struct BatchMaker {
  /// With `Abilities::in_batch`.
  std::function<Geometry(const detail::Pass&)> geometry;
  std::function<std::unique_ptr<detail::Kernel>(BatchGrid)> together;
  std::function<std::unique_ptr<detail::Kernel>(const detail::Pass&)> alone;
  std::size_t fewest_members;  ///< of a kind whose passes do not run alone
  int multiprocessors;
};

/// For `Backend::prepare_batch`. It launches the kinds in turn.
std::unique_ptr<detail::Kernel> make_batch_kernel(std::span<const detail::Pass> passes,
                                                  const BatchMaker& maker);

}  // namespace lanefold::gpu
