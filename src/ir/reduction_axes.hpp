// How a statistic or a scan along axes cuts a shape into segments.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lanefold/base/shape.hpp"

namespace lanefold::detail {

/// A segment is the elements that share their indices on some axes, in row-major order. By default
/// there are no such axes, so all elements are one segment.
struct ReductionAxes {
  /// What becomes of the other axes in the result. That of a window has `slid`, and is dropped too.
  enum class Rest : std::uint8_t { dropped, kept, scanned, slid };

  /// Of a user's axes, or of none. Throws if one is missing from the rank or is given twice.
  static ReductionAxes of(std::string_view caller, const std::optional<Dims>& axes, int rank,
                          Rest rest);

  [[nodiscard]] bool is_flat() const { return segment_axes == 0; }
  [[nodiscard]] bool numbers_segments(int axis) const { return (segment_axes >> axis & 1) != 0; }

  /// The shape of a fold's results.
  [[nodiscard]] Shape results(const Shape& shape) const;
  /// The shape with `length` results in place of each segment, which has one axis unless it is
  /// flat.
  [[nodiscard]] Shape with_length(Shape shape, std::int64_t length) const;
  /// The shape of a fold's results for `count` groups, which take the place of the first other
  /// axis.
  [[nodiscard]] Shape by_group(const Shape& shape, std::int64_t count) const;
  [[nodiscard]] std::int64_t segment_length(const Shape& shape) const;

  friend bool operator==(const ReductionAxes&, const ReductionAxes&) = default;

  std::uint8_t segment_axes = 0;  ///< a bit for each axis that numbers the segments
  Rest rest = Rest::dropped;      ///< always `dropped` if flat
};

}  // namespace lanefold::detail
