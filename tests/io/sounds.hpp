// WAV files for the tests of the readers and of the command line.
#pragma once

#include <map>
#include <optional>

#include "files.hpp"

namespace lanefold::test {

constexpr int pcm = 1;
constexpr int ieee_float = 3;
constexpr int mu_law = 7;

struct Sound {
  int coding = pcm;
  int bits = 16;
  int channels = 1;
  /// If set, the header is extensible.
  std::optional<int> valid_bits{};
  std::optional<int> block_bytes{};
  /// What the header's bytes per second imply for a frame; by default, the block's size.
  std::optional<int> bytes_by_rate{};
  std::string data{};
  std::optional<std::int64_t> stated_size{};
  std::optional<std::int64_t> riff_size{};
  /// RF64 and BW64 state the sizes in a chunk of their own, and RIFX is big-endian.
  std::string container = "RIFF";
};

/// A chunk of odd length comes before the samples, and nothing after them.
inline std::string wav(const Sound& sound) {
  const auto number = sound.container == "RIFX" ? big : little;
  const bool wide = sound.container.ends_with("64");
  const int frame = sound.block_bytes.value_or((sound.bits + 7) / 8 * sound.channels);
  std::string format = number(sound.valid_bits ? 0xfffe : sound.coding, 2) +
                       number(sound.channels, 2) + number(8000, 4) +
                       number(8000 * sound.bytes_by_rate.value_or(frame), 4) + number(frame, 2) +
                       number(sound.bits, 2);
  if (sound.valid_bits) {
    format += number(22, 2) + number(*sound.valid_bits, 2) + number(0, 4) +
              number(sound.coding, 4) + number(0, 2) + number(0x10, 2) + big(0x8000, 2) +
              big(0xaa00389b71, 6);
  }
  const std::int64_t size = sound.stated_size.value_or(sound.data.size());
  const std::string chunks = "fmt " + number(std::ssize(format), 4) + format + "JUNK" +
                             number(5, 4) + "abcde" + '\0' + "data" + number(wide ? -1 : size, 4);
  const std::int64_t riff =
      sound.riff_size ? *sound.riff_size : (wide ? 40 : 4) + std::ssize(chunks) + size;
  const std::string sizes =
      "ds64" + little(28, 4) + little(riff, 8) + little(size, 8) + std::string(12, '\0');
  return sound.container + number(wide ? -1 : riff, 4) + "WAVE" + (wide ? sizes : "") + chunks +
         sound.data;
}

/// Each sample in `width` bytes, after `shift` zero bits.
inline std::string packed(const std::vector<double>& values, int width, int shift = 0,
                          decltype(&little) number = little) {
  std::string bytes;
  for (const double sample : values)
    bytes += number(static_cast<std::int64_t>(sample) << shift, width);
  return bytes;
}

/// Appends `size` bytes that take no room on the disk: zeros, but for `patches` at their offsets.
inline void append_sparse(const std::string& file, std::int64_t size,
                          const std::map<std::int64_t, std::string>& patches) {
  const auto start = static_cast<std::int64_t>(std::filesystem::file_size(file));
  std::filesystem::resize_file(file, start + size);
  std::fstream stream(file);
  for (const auto& [at, bytes] : patches) stream.seekp(start + at) << bytes;
}

}  // namespace lanefold::test
