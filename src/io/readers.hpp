// One reader per format. Those that take a file are given one with their signature.
#pragma once

#include <optional>

#include "io/audio/recording.hpp"
#include "io/contents.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

Samples npy_samples(const InputFile& file, std::optional<DType> opaque);
Contents read_wav(const InputFile& file);
AnyArray read_flac(const InputFile& file);
AnyArray read_png(const InputFile& file);
AnyArray read_bmp(const InputFile& file);
/// PGM and PPM, binary or text.
AnyArray read_pnm(const InputFile& file);
/// Either file of a recording stands for both.
Samples sigmf_samples(const std::filesystem::path& path);

/// These read headers only. The last takes a file of any format.
Recording wav_recording(const InputFile& file);
Recording flac_recording(const InputFile& file);
std::optional<double> sigmf_rate(const std::filesystem::path& path);
Recording recording_of(const std::filesystem::path& path);

bool is_sigmf(const std::filesystem::path& path);

/// Where FLAC starts, after any ID3v2 tag that music players put in front; 0 in other files.
std::uint64_t flac_start(const InputFile& file);

inline Shape recording_shape(std::int64_t frames, std::int64_t channels) {
  return channels == 1 ? Shape(frames) : Shape(frames, channels);
}

}  // namespace lanefold::io
