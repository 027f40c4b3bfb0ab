#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/refusal.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

/// What an image's header says is stored. GraphicsMagick holds every image as RGBA of one
/// depth, and cannot tell afterwards.
struct ImageLayout {
  std::string format;  ///< "PNG", "BMP" or "PNM"
  std::uint64_t width;
  std::uint64_t height;
  bool colour;
  bool alpha;
  int bits;  ///< of a sample: 1, 2, 4, 8 or 16
};

/// Refuses an image of more than 2^30 pixels.
void require_pixel_limit(std::uint64_t width, std::uint64_t height);

/// Refuses samples of more bits than this build of GraphicsMagick keeps.
inline void require_quantum_depth(int bits, int kept) {
  if (bits <= kept) return;
  refuse("it has " + std::to_string(bits) +
         " bits a channel, but GraphicsMagick was built to keep " + std::to_string(kept) +
         "; build lanefold against one with --with-quantum-depth=16");
}

/// The stored samples of the image in `bytes`.
AnyArray decode_image(std::string_view bytes, const ImageLayout& layout);

}  // namespace lanefold::io
