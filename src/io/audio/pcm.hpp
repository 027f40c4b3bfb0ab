// Integer samples that do not fill the bytes they are kept in, or whose bytes fill no type.
#pragma once

#include <span>

#include "io/input_file.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

struct PcmLayout {
  std::size_t bytes;  ///< of a sample in the file: 1, which is unsigned, to 4
  int bits;           ///< that count
  /// Whether those are the high bits, with zeros below. If they are the low bits, either zeros or
  /// copies of the sign are above.
  bool in_high_bits = true;
};

/// Whether the bits that do not count are as the layout says, in each whole sample of `data`.
bool fits_pcm(std::span<const char> data, const PcmLayout& layout, ByteOrder order);

/// The samples, in an array of one axis. Refuses data that does not fit the layout.
AnyArray unpack_pcm(std::span<const char> data, const PcmLayout& layout, ByteOrder order,
                    DType type);

}  // namespace lanefold::io
