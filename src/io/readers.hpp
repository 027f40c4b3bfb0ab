// One reader per format. Those that take a file are given one with their signature.
#pragma once

#include <optional>

#include "io/samples.hpp"
#include "lanefold/array.hpp"

namespace lanefold::io {

Samples npy_samples(const OpenFile& file);
AnyArray read_wav(const MappedFile& file);
AnyArray read_flac(const MappedFile& file);
AnyArray read_png(const MappedFile& file);
AnyArray read_bmp(const MappedFile& file);
/// PGM and PPM, binary or text.
AnyArray read_pnm(const MappedFile& file);
/// Either file of a recording stands for both.
Samples sigmf_samples(const std::filesystem::path& path);

/// Frames per second.
double wav_rate(const MappedFile& file);
double flac_rate(const MappedFile& file);
std::optional<double> sigmf_rate(const std::filesystem::path& path);

bool is_sigmf(const std::filesystem::path& path);

/// `bytes` without the ID3v2 tag that music players put in front of FLAC.
std::string_view after_id3_tag(std::string_view bytes);

inline Shape recording_shape(std::int64_t frames, std::int64_t channels) {
  return channels == 1 ? Shape(frames) : Shape(frames, channels);
}

}  // namespace lanefold::io
