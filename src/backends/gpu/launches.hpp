// The launches of a pass that takes several of one kernel, each with its own arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "backends/gpu/geometry.hpp"
#include "backends/gpu/parameters.hpp"

namespace lanefold::gpu {

class Launches {
 public:
  virtual ~Launches() = default;

  [[nodiscard]] virtual std::size_t scratch_bytes() const = 0;
  /// Calls `enqueue(groups)` for each launch, with its `words` set.
  virtual void run(const Parameters& parameters, std::vector<std::uint64_t>& words,
                   const std::function<void(std::int64_t)>& enqueue) const = 0;
};

/// Those of a pass with segments, an ordering, a grouping or windows; null for any other.
std::unique_ptr<Launches> launches_of(const detail::Pass& pass, const Geometry& geometry,
                                      int multiprocessors);

}  // namespace lanefold::gpu
