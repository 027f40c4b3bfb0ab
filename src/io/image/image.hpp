#pragma once

#include <cstdint>
#include <optional>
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
inline void require_pixel_limit(std::uint64_t width, std::uint64_t height) {
  constexpr std::uint64_t most_pixels = std::uint64_t{1} << 30;
  if (width * height <= most_pixels) return;
  refuse("an image of " + std::to_string(width) + " by " + std::to_string(height) +
         " is over the limit of 2^30 pixels");
}

/// Refuses samples of more bits than this build of GraphicsMagick keeps.
inline void require_quantum_depth(int bits, int kept) {
  if (bits <= kept) return;
  refuse("it has " + std::to_string(bits) +
         " bits a channel, but GraphicsMagick was built to keep " + std::to_string(kept) +
         "; build lanefold against one with --with-quantum-depth=16");
}

/// The stored samples of the image in `bytes`.
AnyArray decode_image(std::string_view bytes, const ImageLayout& layout);

/// The same, as the entry of the module that links GraphicsMagick.
extern "C" LANEFOLD_API void lanefold_io_images(std::string_view bytes, const ImageLayout& layout,
                                                std::optional<AnyArray>& pixels);

}  // namespace lanefold::io
