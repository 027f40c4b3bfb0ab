// Between elements and their keys. The CPU's keys are those of portable/order.h, made signed, as
// its vectors compare only such numbers. They are int64 for elements of 64 bits, and else int32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/dtype.hpp"

namespace lanefold::cpu {

/// Bits for the elements that their keys do not give back.
inline constexpr unsigned saw_nan = 1;
inline constexpr unsigned saw_negative_zero = 2;

struct KeyFormat {
  std::uint64_t infinity;
  bool is_signed;
  std::uint64_t flipped;  ///< the bits in which the CPU's key differs from the portable one
};

/// Each writes exactly `n` values.
struct KeyKernels {
  KeyFormat format;
  /// Gives which of the bits above it saw.
  unsigned (*encode)(void* keys, const Input& elements, std::size_t n, const KeyFormat& format);
  /// `elements` may be `keys`, if both have one size.
  void (*decode)(void* elements, const void* keys, std::size_t n, const KeyFormat& format);
  /// Writes whether each float is NaN, for `saw_nan`; or else whether it is a zero.
  void (*match)(std::uint8_t* flags, const Input& elements, std::size_t n, unsigned kind,
                const KeyFormat& format);
  // Keys of floats:
  std::int64_t zero = 0;
  std::int64_t nan = 0;
  std::int64_t blank = 0;  ///< of a result that is missing: NaN, or an integer's 0
};

KeyKernels find_key_kernels(DType type, bool descending);

}  // namespace lanefold::cpu
