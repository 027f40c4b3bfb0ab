// What the real element types can hold.
#pragma once

#include <cmath>

#include "lanefold/base/number.hpp"

namespace lanefold::detail {

constexpr Int128 highest(DType integral) {
  if (integral == DType::bool_) return 1;
  return (Int128{1} << (8 * itemsize(integral) - (is_signed(integral) ? 1 : 0))) - 1;
}

constexpr Int128 lowest(DType integral) { return is_signed(integral) ? -highest(integral) - 1 : 0; }

inline Number number_of(Int128 value) {
  return Number::from_limbs(static_cast<std::int64_t>(value >> 64),
                            static_cast<std::uint64_t>(value));
}

struct FloatFormat {
  int digits;  ///< bits of precision
  int finest;  ///< the smallest spacing is 2^finest
  double largest;
};

constexpr FloatFormat format_of(DType real) {
  if (real == DType::float16) return {11, -24, 65504};
  if (real == DType::bfloat16) return {8, -133, 0x1.fep127};
  if (real == DType::float8_e4m3fn) return {4, -9, 448};
  if (real == DType::float8_e5m2) return {3, -16, 57344};
  if (real == DType::float32) return {24, -149, 0x1.fffffep127};
  return {53, -1074, 0x1.fffffffffffffp1023};
}

constexpr bool has_infinity(DType real) { return real != DType::float8_e4m3fn; }

}  // namespace lanefold::detail
