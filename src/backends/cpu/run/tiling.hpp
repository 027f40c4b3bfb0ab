#pragma once

#include <cstddef>
#include <vector>

#include "backends/cpu/jit/source.hpp"
#include "backends/cpu/tuning.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// How a pass moves through memory.
struct Tiling {
  std::size_t tile;       ///< elements, at most
  std::size_t lone_tile;  ///< the same, if one step does all the work
  std::size_t ahead;      ///< how far to prefetch: in bytes, or in steps along `ahead_axis`
  bool past_cache;        ///< whether stores bypass the cache
  bool nearest = false;   ///< see Input::nearest
  /// Whether a stencil of this size stays in the last-level cache, so that it is best left to the
  /// hardware's prefetches and stored through the cache.
  bool holds_stencils = false;
  /// The operands from this index on are copies in the cache, and need no prefetching. For tiles of
  /// whole segments they are padded, as a tile is.
  std::size_t first_copy = ~std::size_t{0};
  int ahead_axis = -1;  ///< -1 for bytes
  /// Tiles that several steps share shrink until they fit this much.
  std::size_t working_bytes = tuning::working_bytes;
  /// If there are any, these operands are prefetched in place of those that are loaded.
  std::vector<std::size_t> prefetched{};

  /// For data that is in the cache already.
  static Tiling in_cache(std::size_t tile) { return {tile, tile, 0, false}; }

  /// For a walk down rows of about this many bytes, where what follows a row is not needed next.
  void prefetch_rows(int axis, std::size_t row_bytes) {
    if (ahead == 0) return;
    ahead = ahead / row_bytes + 1;
    ahead_axis = axis;
  }
};

/// What this processor gains most by. A loop is `lone` if it does all the prefetching of a pass,
/// and of dense arrays only.
jit::Prefetching best_prefetching(bool lone);

/// Whether this processor gains by prefetches in a loop that reads shifted views of one array.
bool prefetches_stencils();

/// It is the same for all lengths up to the same power of two.
Tiling tiling_of(const detail::Pass& pass);

/// With the longer tiles that suit folds which no loop is compiled for.
Tiling for_interpreted_folds(Tiling tiling);

}  // namespace lanefold::cpu
