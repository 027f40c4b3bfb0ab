// The "fmt " chunk of a WAV file.
#pragma once

#include <string>

#include "io/audio/recording.hpp"
#include "io/input_file.hpp"

namespace lanefold::io {

struct WavFormat {
  static constexpr int pcm = 1;
  static constexpr int ieee_float = 3;
  /// libsndfile's limit, and so that of most programs.
  static constexpr int most_channels = 1024;

  /// The usual way to store `samples`.
  static WavFormat of(const SampleFormat& samples, int channels, std::uint32_t rate);
  /// Refuses a chunk that is damaged, and samples of a depth that is not read.
  static WavFormat parse(std::string_view chunk, ByteOrder order);

  /// The chunk's contents, little-endian.
  [[nodiscard]] std::string chunk() const;
  [[nodiscard]] bool is_compressed() const { return coding != pcm && coding != ieee_float; }
  /// What is read. Compressed codings decode to 16 bits.
  [[nodiscard]] SampleFormat samples() const;

  int coding;  ///< of an extensible format, its subformat
  int channels;
  std::uint32_t rate;
  std::uint32_t bytes_per_second;
  std::size_t block_bytes;   ///< of a frame, as stated
  std::size_t sample_bytes;  ///< by the stated bits
  int bits;                  ///< that count
};

}  // namespace lanefold::io
