// order.h, as the host compiles it.
#pragma once

#include "ir/ranges.hpp"
#include "portable/scalar/host.hpp"

namespace lanefold::scalar {

#include "portable/order.h"

/// The keys of elements that have the size of the unsigned `T`, as static members.
template <class T>
struct Keys {
#define LF_KEYS
#include "portable/order.h"
#undef LF_KEYS
};

/// The `infinity` that those take. In a format that has none, it is the largest number.
constexpr u64 infinity_bits(DType type) {
  if (!detail::is_float(type)) return 0;
  const int fraction = detail::has_infinity(type) ? detail::format_of(type).digits - 1 : 1;
  return (u64{1} << (8 * itemsize(type) - 1)) - (u64{1} << fraction);
}

}  // namespace lanefold::scalar
