// How a pass of several segments is cut up, and which way its vectors lie.
#pragma once

#include <cstdint>

#include "backends/cpu/run/tiling.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// What a thread claims: some segments, and some positions in each.
struct Part {
  std::int64_t segment;
  std::size_t segments;
  std::int64_t start;
  std::int64_t end;
};

struct SegmentLayout {
  explicit SegmentLayout(const detail::Pass& pass);

  std::int64_t segments;
  std::int64_t length;  ///< of each segment
  /// Whether a vector takes one element of each of several segments, rather than neighbours in one.
  bool across = false;
  bool turned = false;  ///< if `across`: whether the folds take their terms from a `TileTransposer`
  bool staged = false;  ///< if `across`: whether a `Stager` transposes each part
  std::int64_t staged_rows = 0;  ///< how many positions are transposed at once
  std::int64_t abreast = 1;      ///< if `across`: positions that lie side by side; see `Columns`
  std::int64_t block = 1;        ///< segments that a thread takes together
  std::int64_t split = 1;        ///< positions that it takes together; a scan's segments are whole
  std::int64_t stretch = 1;  ///< unless `across`: positions that it takes before the next segment's
  Tiling tiling;
};

/// The pass with the axes that number its segments moved to the end, but for its epilogue.
detail::Pass segments_last(detail::Pass pass);

}  // namespace lanefold::cpu
