// Reading WAV files.
#include <utility>

#include "io/audio/riff.hpp"
#include "io/audio/wav_codecs.hpp"
#include "io/audio/wav_format.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

bool all_fit(const InputFile& file, const Extent& data, const PcmLayout& layout, ByteOrder order) {
  const std::uint64_t piece = layout.bytes << 18;
  for (std::uint64_t at = data.start; at < data.end(); at += piece) {
    if (!fits_pcm(file.read(at, std::min(piece, data.end() - at)), layout, order)) return false;
  }
  return true;
}

/// Refuses a header whose block size and depth disagree, unless something else backs the depth.
void require_wrong_block(const Extent& data, const WavFormat& format) {
  const std::size_t frame = format.sample_bytes * format.channels;
  const std::size_t block = format.block_bytes;
  // Some programs leave the size out, or give that of one sample.
  if (block == frame || block == 0 || block == format.sample_bytes) return;
  if (format.bytes_per_second == format.rate * frame) return;
  if (data.size % frame == 0 && data.size % block != 0) return;
  refuse("its header says that a sample has " + std::to_string(format.bits) +
         " bits, but that a frame of " + std::to_string(format.channels) + " has " +
         std::to_string(block) +
         " bytes, and the samples do not tell which is right; correct the " +
         "header, or read the file as raw from byte " + std::to_string(data.start));
}

/// A block that is larger than its samples can mean three things, which the samples may tell apart:
/// they are in the high bits, as the standard has it; in the low bits, as ALSA's arecord writes
/// them; or the size of the block is wrong.
PcmLayout layout_of(const InputFile& file, const Extent& data, const WavFormat& format,
                    ByteOrder order) {
  const PcmLayout tight{format.sample_bytes, format.bits};
  const std::size_t room = format.block_bytes / format.channels;
  if (tight.bytes > 1 && room > tight.bytes && room <= 4 &&
      format.block_bytes % format.channels == 0) {
    for (const bool in_high_bits : {true, false}) {
      const PcmLayout padded{room, format.bits, in_high_bits};
      if (all_fit(file, data, padded, order)) return padded;
    }
  }
  require_wrong_block(data, format);
  return tight;
}

}  // namespace

Contents read_wav(const InputFile& file) {
  const Riff riff(file);
  const WavFormat format = WavFormat::parse(riff.format(), riff.order());
  const Extent data = riff.samples(format.is_compressed() ? format.block_bytes
                                                          : format.sample_bytes * format.channels);
  if (format.is_compressed()) return decode_wav(file, riff, data);

  SampleType type{format.samples().dtype(), riff.order()};
  if (format.coding == WavFormat::pcm) {
    const PcmLayout layout = layout_of(file, data, format, riff.order());
    if (layout.bytes != type.width() || std::cmp_not_equal(layout.bits, 8 * layout.bytes))
      type.packed = layout;
  } else {
    require_wrong_block(data, format);
  }
  const auto frames = static_cast<std::int64_t>(data.size / (type.width() * format.channels));
  return Samples(file, data.start, type, recording_shape(frames, format.channels));
}

Recording wav_recording(const InputFile& file) {
  const Riff riff(file);
  const WavFormat format = WavFormat::parse(riff.format(), riff.order());
  return {format.rate, format.samples()};
}

}  // namespace lanefold::io
