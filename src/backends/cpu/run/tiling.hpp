#pragma once

#include <cstddef>

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// How a pass moves through memory.
struct Tiling {
  std::size_t tile;       ///< elements, at most
  std::size_t lone_tile;  ///< the same, if one kernel does all the work in the arrays themselves
  std::size_t ahead;      ///< bytes to prefetch ahead
  bool past_cache;        ///< whether stores bypass the cache
  bool nearest = false;   ///< see Input::nearest
};

Tiling tiling_of(const detail::Pass& pass);

}  // namespace lanefold::cpu
