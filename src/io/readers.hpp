// One reader per format. Each is given a file that starts with its format's signature.
#pragma once

#include "io/mapped_file.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

AnyArray read_npy(const MappedFile& file);
AnyArray read_wav(const MappedFile& file);
AnyArray read_png(const MappedFile& file);
AnyArray read_bmp(const MappedFile& file);
/// PGM and PPM, binary or text.
AnyArray read_pnm(const MappedFile& file);

}  // namespace lanefold::io
