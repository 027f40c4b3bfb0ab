// Files as arrays. This header belongs to the library `lanefold::io`.
#pragma once

#include <filesystem>

#include "lanefold/array.hpp"

namespace lanefold::io {

/// The stored values of a .npy, WAV, PNG, BMP, PGM or PPM file, unscaled, as a CPU array. The
/// content decides the format, not the name. Audio is (frames, channels) and an image is (height,
/// width, channels), top row first and in R, G, B, A order; a single channel has no axis.
///
/// The array may be strided, and may map the file, which must then stay as it is while the array
/// lives. Writing to the array never changes the file. Throws an `Error` that names the file.
LANEFOLD_API AnyArray load(const std::filesystem::path& path);

}  // namespace lanefold::io
