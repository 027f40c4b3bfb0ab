// How a statistic or a scan along axes cuts a shape into lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "lanefold/base/shape.hpp"

namespace lanefold::detail {

/// A line is the elements that share their indices on some axes, in row-major order. By default
/// there are no such axes, so all elements are one line.
struct Along {
  /// What becomes of the other axes in the result.
  enum class Rest : std::uint8_t { dropped, kept, scanned };

  /// Of a user's axes, or of none. Throws if one is missing from the rank or is given twice.
  static Along of(std::string_view caller, const std::optional<Dims>& axes, int rank, Rest rest);

  [[nodiscard]] bool is_flat() const { return line_axes == 0; }
  [[nodiscard]] bool numbers_lines(int axis) const { return (line_axes >> axis & 1) != 0; }

  /// The shape of a fold's results.
  [[nodiscard]] Shape results(const Shape& shape) const;
  [[nodiscard]] std::int64_t line_length(const Shape& shape) const;

  friend bool operator==(const Along&, const Along&) = default;

  std::uint8_t line_axes = 0;  ///< a bit for each axis that numbers the lines
  Rest rest = Rest::dropped;   ///< always `dropped` if flat
};

}  // namespace lanefold::detail
