// Reading WAV files.
#include <utility>

#include "io/readers.hpp"
#include "io/riff.hpp"
#include "io/wav_codecs.hpp"
#include "io/wav_format.hpp"

namespace lanefold::io {
namespace {

bool all_fit(const InputFile& file, const Extent& data, const PcmLayout& layout, ByteOrder order) {
  const std::uint64_t piece = layout.bytes << 18;
  for (std::uint64_t at = data.start; at < data.end(); at += piece) {
    if (!fits_pcm(file.read(at, std::min(piece, data.end() - at)), layout, order)) return false;
  }
  return true;
}

/// A block that is larger than its samples can mean three things, and only the samples tell which:
/// they are in the high bits, as the standard has it; in the low bits, as ALSA's arecord writes
/// them; or the size of the block is wrong.
PcmLayout layout_of(const InputFile& file, const Extent& data, const WavFormat& format,
                    ByteOrder order) {
  const PcmLayout tight{format.sample_bytes, format.bits};
  const std::size_t room = format.block_bytes / format.channels;
  if (tight.bytes == 1 || room <= tight.bytes || room > 4) return tight;
  for (const bool in_high_bits : {true, false}) {
    const PcmLayout padded{room, format.bits, in_high_bits};
    if (all_fit(file, data, padded, order)) return padded;
  }
  // Cool Edit gives its floats such a header.
  if (tight.bytes == 3 && format.bytes_per_second != format.rate * tight.bytes * format.channels) {
    refuse("its header says that a sample has " + std::to_string(format.bits) +
           " bits in 4 bytes, but all 32 are in use; read the file as raw from byte " +
           std::to_string(data.start));
  }
  return tight;
}

}  // namespace

Contents read_wav(const InputFile& file) {
  const Riff riff(file);
  const WavFormat format = WavFormat::parse(riff.format(), riff.order());
  const Extent data = riff.samples(format.sample_bytes * format.channels);
  if (format.is_compressed()) return decode_wav(file, riff, data);

  SampleType type{format.samples().dtype(), riff.order()};
  if (format.coding == WavFormat::pcm) {
    const PcmLayout layout = layout_of(file, data, format, riff.order());
    if (layout.bytes != type.width() || std::cmp_not_equal(layout.bits, 8 * layout.bytes))
      type.packed = layout;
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
