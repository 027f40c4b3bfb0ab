// The methods of a quantile, and its type.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lanefold/base/dtype.hpp"

namespace lanefold {

/// What a level between two elements gives, as in NumPy.
enum class QuantileMethod : std::uint8_t { linear, lower, higher, nearest, midpoint };

namespace detail {

inline constexpr std::array<std::string_view, 5> method_names{"linear", "lower", "higher",
                                                              "nearest", "midpoint"};

constexpr bool interpolates(QuantileMethod method) {
  return method == QuantileMethod::linear || method == QuantileMethod::midpoint;
}

constexpr DType quantile_type(DType elements, bool interpolated) {
  return interpolated && !is_float(elements) ? DType::float64 : elements;
}

}  // namespace detail
}  // namespace lanefold
