// The shared scalar code, as the host compiles it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace lanefold::scalar {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using f32 = float;
using f64 = double;

using std::copysign;
using std::fabs;
using std::ilogb;
using std::ldexp;
using std::sqrt;

#define LF_FN [[gnu::always_inline, maybe_unused]] static inline
#define LF_COLD [[maybe_unused]] static
#define LF_NAME(name) name
#define LF_FMA std::fma
#define LF_NAN std::numeric_limits<f64>::quiet_NaN()
#define LF_INFINITY std::numeric_limits<f64>::infinity()
#define LF_LOWEST std::numeric_limits<T>::min()
#define LF_HIGHEST std::numeric_limits<T>::max()

LF_FN u32 lf_bits_of_f32(f32 x) { return __builtin_bit_cast(u32, x); }
LF_FN u64 lf_bits_of_f64(f64 x) { return __builtin_bit_cast(u64, x); }
LF_FN f32 lf_f32_of_bits(u32 bits) { return __builtin_bit_cast(f32, bits); }
LF_FN f64 lf_f64_of_bits(u64 bits) { return __builtin_bit_cast(f64, bits); }
LF_FN u64 lf_mul_high(u64 a, u64 b) {
  return static_cast<u64>(static_cast<__uint128_t>(a) * b >> 64);
}

#include "portable/scalar/half.h"
#include "portable/scalar/wide.h"

/// The operations on one type, as static members.
template <class T>
struct Ops {
  using U = std::make_unsigned_t<T>;
  using W = std::conditional_t<sizeof(T) == 8, u64, u32>;
#include "portable/scalar/integer.h"
#include "portable/scalar/ordered.h"
};

template <class T>
requires std::is_floating_point_v<T>
struct Ops<T> {
#include "portable/scalar/ordered.h"
#include "portable/scalar/real.h"
};

}  // namespace lanefold::scalar
