#pragma once

#include "lanefold/io.hpp"

namespace lanefold::io {

/// How `save` stores some values as an image.
struct PictureLayout {
  /// Refuses what is no image, and options that do not suit it.
  PictureLayout(const AnyExpr& values, const SaveOptions& options);

  std::size_t height;
  std::size_t width;
  std::size_t channels;  ///< 1 to 4
  std::size_t bits;      ///< of a sample: 8 or 16

  [[nodiscard]] std::size_t row_bytes() const { return width * channels * bits / 8; }
};

/// The pixels of that layout: a new row-major CPU array of uint8 or uint16.
AnyArray picture_of(const AnyExpr& values, const SaveOptions& options);

}  // namespace lanefold::io
