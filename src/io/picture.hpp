#pragma once

#include "lanefold/io.hpp"

namespace lanefold::io {

/// The pixels that `save` stores for `values`: a new row-major CPU array of uint8 or uint16, of
/// shape (height, width, channels), with 1 to 4 channels.
AnyArray picture_of(const AnyExpr& values, const SaveOptions& options);

}  // namespace lanefold::io
