// How a pass of several lines is spread over a GPU's threads. See kernels/lines.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "gpu/geometry.hpp"
#include "gpu/parameters.hpp"

namespace lanefold::gpu {

/// The members of lf_launch.
struct LineLaunch {
  enum Phase : std::int64_t { totals, merge, elements };

  std::int64_t lines;
  std::int64_t length;
  std::int64_t lines_first;  ///< whether neighbouring threads take neighbouring lines
  std::int64_t pitch;        ///< the strands that the elements of a line are shared among
  std::int64_t strands;      ///< threads for each line
  std::int64_t earlier;      ///< in a merge: the strands that have left something in the scratch
  Phase phase;
};

/// It follows from the pass and the device alone, so the order of additions does too.
struct LineGrid {
  LineGrid(const detail::Pass& pass, int multiprocessors);

  /// Calls `enqueue(groups)` for each launch, with its `words` set.
  void run(const Parameters& parameters, const Geometry& geometry,
           std::vector<std::uint64_t>& words,
           const std::function<void(std::int64_t)>& enqueue) const;

  std::vector<LineLaunch> launches;
  std::size_t scratch_bytes = 0;
};

}  // namespace lanefold::gpu
