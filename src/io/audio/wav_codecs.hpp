#pragma once

#include "io/audio/riff.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

/// The int16 samples of a WAV file in a compressed coding, such as µ-law or ADPCM.
AnyArray decode_wav(const InputFile& file, const Riff& riff, const Extent& data);

}  // namespace lanefold::io
