#pragma once

#include <cstddef>

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// How a pass moves through memory.
struct Tiling {
  std::size_t tile;       ///< elements, at most
  std::size_t lone_tile;  ///< the same, if one step does all the work
  std::size_t ahead;      ///< bytes to prefetch ahead
  bool past_cache;        ///< whether stores bypass the cache
  bool nearest = false;   ///< see Input::nearest
};

/// Whether this processor gains by prefetching into its first-level cache.
bool prefetches_nearest();

/// It is the same for all lengths up to the same power of two.
Tiling tiling_of(const detail::Pass& pass);

}  // namespace lanefold::cpu
