#include "io/audio/wav_format.hpp"

#include "io/output_file.hpp"

namespace lanefold::io {
namespace {

constexpr int extensible = 0xfffe;

}  // namespace

WavFormat WavFormat::of(const SampleFormat& samples, int channels, std::uint32_t rate) {
  const std::size_t bytes = (samples.bits + 7) / 8;
  return {.coding = samples.kind == SampleFormat::Kind::real ? ieee_float : pcm,
          .channels = channels,
          .rate = rate,
          .bytes_per_second = static_cast<std::uint32_t>(rate * bytes * channels),
          .block_bytes = bytes * channels,
          .sample_bytes = bytes,
          .bits = samples.bits};
}

WavFormat WavFormat::parse(std::string_view chunk, ByteOrder order) {
  const auto field = [&](std::size_t at, std::size_t width) {
    if (at + width > chunk.size()) refuse("damaged WAV file: its format chunk is too short");
    return static_cast<std::uint32_t>(header_field(chunk, at, width, order));
  };
  const auto small_field = [&](std::size_t at) { return static_cast<int>(field(at, 2)); };
  WavFormat format{.coding = small_field(0),
                   .channels = small_field(2),
                   .rate = field(4, 4),
                   .bytes_per_second = field(8, 4),
                   .block_bytes = field(12, 2),
                   .sample_bytes = (field(14, 2) + 7) / 8,
                   .bits = small_field(14)};
  if (format.coding == extensible) {
    format.coding = static_cast<int>(field(24, 4) & 0xffff);
    const int valid_bits = small_field(18);
    if (format.coding == pcm && valid_bits > 0) format.bits = std::min(format.bits, valid_bits);
  }
  if (format.channels == 0) refuse("damaged WAV file: it has no channels");
  const bool is_read = format.coding == pcm ? format.bits > 0 && format.sample_bytes <= 4
                                            : format.bits == 32 || format.bits == 64;
  if (!format.is_compressed() && !is_read) {
    refuse("WAV is read as integers of up to 32 bits, float32 or float64, not as " +
           format.samples().name());
  }
  return format;
}

std::string WavFormat::chunk() const {
  // Only the extensible form can say that some bits do not count.
  const bool padded = bits % 8 != 0;
  std::string text = little_endian(padded ? extensible : coding, 2) + little_endian(channels, 2) +
                     little_endian(rate, 4) + little_endian(bytes_per_second, 4) +
                     little_endian(block_bytes, 2) + little_endian(8 * sample_bytes, 2);
  if (!padded) return text;
  // The size of the extension, the bits, no positions of speakers, and the subformat's GUID.
  return text + little_endian(22, 2) + little_endian(bits, 2) + little_endian(0, 4) +
         little_endian(coding, 4) + little_endian(0x0010'0000, 4) +
         little_endian(0x719b'3800'aa00'0080, 8);
}

SampleFormat WavFormat::samples() const {
  using Kind = SampleFormat::Kind;
  if (is_compressed()) return {Kind::signed_integer, 16};
  if (coding == ieee_float) return {Kind::real, bits};
  return {sample_bytes == 1 ? Kind::unsigned_integer : Kind::signed_integer, bits};
}

}  // namespace lanefold::io
