// The options that make a statistic or a scan work along some axes only.
#pragma once

#include <concepts>

#include "lanefold/base/shape.hpp"

namespace lanefold {

/// The axes that a statistic reduces, or the one that a scan runs along. Negative ones count from
/// the end.
struct Axis {
  Dims values;
};
template <std::integral... Values>
constexpr Axis axis(Values... values) {
  return {Dims(values...)};
}

/// Leaves the reduced axes in a statistic's result, with length 1, so that it broadcasts against
/// the operands.
struct KeepDims {};
inline constexpr KeepDims keepdims;

}  // namespace lanefold
