// FLAC through libFLAC, since libsndfile refuses depths such as 12 and 20 bits.
#include <FLAC/stream_decoder.h>

#include <algorithm>
#include <exception>
#include <vector>

#include "io/readers.hpp"
#include "io/tags.hpp"

namespace lanefold::io {
namespace {

/// STREAMINFO has the rate, channels, depth and length in the 8 bytes from here.
constexpr std::size_t packed_at = 18;
constexpr std::size_t head_bytes = packed_at + 8;

struct StreamInfo {
  std::uint32_t rate;
  std::uint32_t channels;
  std::uint32_t bits;
  /// 0 if the encoder did not know, as when it wrote to a pipe.
  std::uint64_t frames;

  [[nodiscard]] SampleFormat format() const {
    return {SampleFormat::Kind::signed_integer, static_cast<int>(bits)};
  }
};

StreamInfo stream_info(const InputFile& file) {
  const std::uint64_t packed =
      header_field(file.read(flac_start(file), head_bytes), packed_at, 8, ByteOrder::big);
  return {.rate = static_cast<std::uint32_t>(packed >> 44),
          .channels = static_cast<std::uint32_t>(packed >> 41 & 7) + 1,
          .bits = static_cast<std::uint32_t>(packed >> 36 & 31) + 1,
          .frames = packed & ((std::uint64_t{1} << 36) - 1)};
}

/// Decodes every block of a file, whatever length its header promises.
template <class T>
class Decoder {
 public:
  Decoder(const InputFile& file, const StreamInfo& info) : file_(file), info_(info) {}

  AnyArray samples() && {
    const std::unique_ptr<FLAC__StreamDecoder, decltype(&FLAC__stream_decoder_delete)> decoder(
        FLAC__stream_decoder_new(), FLAC__stream_decoder_delete);
    if (!decoder || FLAC__stream_decoder_init_stream(decoder.get(), read, nullptr, tell, nullptr,
                                                     nullptr, write, nullptr, fail,
                                                     this) != FLAC__STREAM_DECODER_INIT_STATUS_OK) {
      throw std::bad_alloc();
    }
    damaged_ = !FLAC__stream_decoder_process_until_end_of_metadata(decoder.get()) || has_lost_sync_;
    FLAC__uint64 decoded_to = 0;
    while (!damaged_ && !has_lost_sync_) {
      FLAC__stream_decoder_get_decode_position(decoder.get(), &decoded_to);
      if (!next_block(decoder.get())) break;
    }
    const std::string rest = file_.read(decoded_to, longest_tag_signature);
    if (!damaged_ && !rest.empty() && !starts_with_tag(rest)) {
      // Other bytes may follow a file that has its promised length, unless they hold more blocks.
      damaged_ = frames() != info_.frames || rest.starts_with('\xff');
      while (!damaged_ && next_block(decoder.get())) continue;
    }
    if (failure_) std::rethrow_exception(failure_);
    const std::string held = std::to_string(frames());
    if (damaged_) refuse("damaged or truncated FLAC file: it cannot be decoded past frame " + held);
    if (frames() < info_.frames) {
      refuse("truncated: the header promises " + std::to_string(info_.frames) +
             " frames but the file holds " + held);
    }
    const Shape shape = recording_shape(frames(), info_.channels);
    const auto owner = std::make_shared<std::vector<T>>(std::move(samples_));
    return AnyArray::borrow(owner->data(), dtype_of<T>, shape, {}, Device(), owner);
  }

 private:
  [[nodiscard]] std::uint64_t frames() const { return samples_.size() / info_.channels; }

  /// False at the end of the file.
  bool next_block(FLAC__StreamDecoder* decoder) {
    blocks_written_ = 0;
    return FLAC__stream_decoder_process_single(decoder) &&
           FLAC__stream_decoder_get_state(decoder) != FLAC__STREAM_DECODER_END_OF_STREAM;
  }

  // libFLAC's callbacks, through which no exception may pass.

  static Decoder& of(void* self) { return *static_cast<Decoder*>(self); }

  static FLAC__StreamDecoderReadStatus read(const FLAC__StreamDecoder* /*decoder*/,
                                            FLAC__byte* target, std::size_t* count,
                                            void* self) try {
    *count = of(self).take(std::span(reinterpret_cast<char*>(target), *count));
    return *count > 0 ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                      : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
  } catch (const std::exception&) {
    of(self).failure_ = std::current_exception();
    return FLAC__STREAM_DECODER_READ_STATUS_ABORT;
  }

  static FLAC__StreamDecoderTellStatus tell(const FLAC__StreamDecoder* /*decoder*/,
                                            FLAC__uint64* position, void* self) {
    *position = of(self).position_;
    return FLAC__STREAM_DECODER_TELL_STATUS_OK;
  }

  static FLAC__StreamDecoderWriteStatus write(const FLAC__StreamDecoder* /*decoder*/,
                                              const FLAC__Frame* block,
                                              const FLAC__int32* const* channels, void* self) try {
    return of(self).append(block->header, channels) ? FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE
                                                    : FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
  } catch (const std::exception&) {
    of(self).failure_ = std::current_exception();
    return FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
  }

  static void fail(const FLAC__StreamDecoder* /*decoder*/, FLAC__StreamDecoderErrorStatus /*cause*/,
                   void* self) {
    of(self).has_lost_sync_ = true;
  }

  std::size_t take(std::span<char> target) {
    target = target.first(std::min<std::uint64_t>(target.size(), file_.size() - position_));
    file_.read(position_, target);
    // libFLAC would stop at the promised length, so its 36 bits are hidden.
    if (position_ == start_ && target.size() >= head_bytes) {
      target[head_bytes - 5] &= '\xf0';
      std::ranges::fill(target.subspan(head_bytes - 4, 4), 0);
    }
    position_ += target.size();
    return target.size();
  }

  bool append(const FLAC__FrameHeader& block, const FLAC__int32* const* channels) {
    // libFLAC writes more than once for a block when it makes up silence for missing ones.
    damaged_ |= has_lost_sync_ || ++blocks_written_ > 1 || block.channels != info_.channels ||
                block.bits_per_sample != info_.bits;
    for (std::uint32_t frame = 0; !damaged_ && frame < block.blocksize; ++frame) {
      for (std::uint32_t channel = 0; channel < block.channels; ++channel) {
        samples_.push_back(static_cast<T>(channels[channel][frame]));
      }
    }
    return !damaged_;
  }

  const InputFile& file_;
  StreamInfo info_;
  std::uint64_t start_ = flac_start(file_);
  std::uint64_t position_ = start_;
  std::vector<T> samples_;
  int blocks_written_ = 0;
  bool has_lost_sync_ = false;
  bool damaged_ = false;
  std::exception_ptr failure_;
};

}  // namespace

std::uint64_t flac_start(const InputFile& file) {
  const std::string head = file.read(0, id3v2_header_bytes);
  if (!head.starts_with("ID3")) return 0;
  const std::size_t size = id3_bytes(head);
  return file.read(size, 4) == "fLaC" ? size : 0;
}

AnyArray read_flac(const InputFile& file) {
  const StreamInfo info = stream_info(file);
  if (info.bits <= 8) return Decoder<std::int8_t>(file, info).samples();
  if (info.bits <= 16) return Decoder<std::int16_t>(file, info).samples();
  return Decoder<std::int32_t>(file, info).samples();
}

Recording flac_recording(const InputFile& file) {
  const StreamInfo info = stream_info(file);
  return {info.rate, info.format()};
}

}  // namespace lanefold::io
