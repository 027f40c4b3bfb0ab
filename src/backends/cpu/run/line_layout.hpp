// How a pass of several lines is cut up, and which way its vectors lie.
#pragma once

#include <cstdint>

#include "backends/cpu/run/pace.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

struct LineLayout {
  explicit LineLayout(const detail::Pass& pass);

  std::int64_t lines;
  std::int64_t length;  ///< of each line
  /// Whether a vector takes one element of each of several lines, rather than neighbours in one.
  bool across = false;
  bool turned = false;       ///< if `across`: whether the folds take their terms from a `Turntable`
  std::int64_t block = 1;    ///< lines that a thread takes together
  std::int64_t segment = 1;  ///< positions that it takes together; a scan's lines are whole
  std::int64_t stretch = 1;  ///< unless `across`: positions that it takes before the next line's
  Pace pace;
};

/// The pass with the axes that number its lines moved to the end, but for its epilogue.
detail::Pass lines_last(detail::Pass pass);

}  // namespace lanefold::cpu
