// FLAC through libFLAC, since libsndfile refuses depths such as 12 and 20 bits.
#include <FLAC/stream_decoder.h>

#include <algorithm>
#include <new>
#include <vector>

#include "io/readers.hpp"

namespace lanefold::io {
namespace {

struct StreamInfo {
  std::uint32_t rate;
  std::uint32_t channels;
  std::uint32_t bits;
  /// 0 if the encoder did not know, as when it wrote to a pipe.
  std::uint64_t frames;
};

StreamInfo stream_info(std::string_view bytes) {
  constexpr std::size_t packed_at = 18;
  const std::uint64_t packed = header_field(bytes, packed_at, 8, ByteOrder::big);
  return {.rate = static_cast<std::uint32_t>(packed >> 44),
          .channels = static_cast<std::uint32_t>(packed >> 41 & 7) + 1,
          .bits = static_cast<std::uint32_t>(packed >> 36 & 31) + 1,
          .frames = packed & ((std::uint64_t{1} << 36) - 1)};
}

/// The state of libFLAC's callbacks. The samples grow as they come, whatever the header promises.
template <class T>
struct Decoding {
  std::string_view rest;
  StreamInfo info;
  std::vector<T> samples{};
  bool damaged = false;
  bool out_of_memory = false;

  static Decoding& of(void* self) { return *static_cast<Decoding*>(self); }

  static FLAC__StreamDecoderReadStatus read(const FLAC__StreamDecoder* /*decoder*/,
                                            FLAC__byte* target, std::size_t* count, void* self) {
    *count = of(self).rest.copy(reinterpret_cast<char*>(target), *count);
    of(self).rest.remove_prefix(*count);
    return *count > 0 ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                      : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
  }

  static FLAC__StreamDecoderWriteStatus write(const FLAC__StreamDecoder* /*decoder*/,
                                              const FLAC__Frame* block,
                                              const FLAC__int32* const* channels, void* self) {
    return of(self).append(block->header, channels) ? FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE
                                                    : FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
  }

  static void fail(const FLAC__StreamDecoder* /*decoder*/, FLAC__StreamDecoderErrorStatus /*cause*/,
                   void* self) {
    of(self).damaged = true;
  }

  bool append(const FLAC__FrameHeader& block, const FLAC__int32* const* channels) try {
    damaged |= block.channels != info.channels || block.bits_per_sample != info.bits;
    for (std::uint32_t frame = 0; frame < block.blocksize; ++frame) {
      for (std::uint32_t channel = 0; channel < block.channels; ++channel) {
        samples.push_back(static_cast<T>(channels[channel][frame]));
      }
    }
    return !damaged;
  } catch (const std::bad_alloc&) {
    out_of_memory = true;
    return false;
  }

  [[nodiscard]] std::uint64_t frames() const { return samples.size() / info.channels; }
};

template <class T>
AnyArray decode(std::string_view bytes, const StreamInfo& info) {
  using State = Decoding<T>;
  const auto state = std::make_shared<State>(State{bytes, info});
  const std::unique_ptr<FLAC__StreamDecoder, decltype(&FLAC__stream_decoder_delete)> decoder(
      FLAC__stream_decoder_new(), FLAC__stream_decoder_delete);
  state->out_of_memory =
      !decoder || FLAC__stream_decoder_init_stream(
                      decoder.get(), State::read, nullptr, nullptr, nullptr, nullptr, State::write,
                      nullptr, State::fail, state.get()) != FLAC__STREAM_DECODER_INIT_STATUS_OK;
  // Tags may follow the last frame, so decoding stops at the promised length.
  while (!state->out_of_memory && !state->damaged &&
         (info.frames == 0 || state->frames() < info.frames)) {
    const bool decoded = FLAC__stream_decoder_process_single(decoder.get());
    if (FLAC__stream_decoder_get_state(decoder.get()) == FLAC__STREAM_DECODER_END_OF_STREAM) break;
    state->damaged |= !decoded;
  }
  if (state->out_of_memory) throw Error(ErrorCode::out_of_memory, "no memory for its samples");
  const std::string held = std::to_string(state->frames());
  if (state->damaged)
    refuse("damaged or truncated FLAC file: it cannot be decoded past frame " + held);
  if (state->frames() < info.frames) {
    refuse("truncated: the header promises " + std::to_string(info.frames) +
           " frames but the file holds " + held);
  }
  return AnyArray::borrow(state->samples.data(), dtype_of<T>,
                          recording_shape(state->frames(), info.channels), {}, Device(), state);
}

}  // namespace

std::string_view after_id3_tag(std::string_view bytes) {
  constexpr std::size_t tag_header = 10;
  if (!bytes.starts_with("ID3") || bytes.size() < tag_header) return bytes;
  std::size_t size = 0;
  for (const char digit : bytes.substr(6, 4)) size = size << 7 | (digit & 0x7f);
  const std::string_view rest = bytes.substr(std::min(tag_header + size, bytes.size()));
  return rest.starts_with("fLaC") ? rest : bytes;
}

AnyArray read_flac(const MappedFile& file) {
  const std::string_view bytes = after_id3_tag(file.bytes());
  const StreamInfo info = stream_info(bytes);
  if (info.bits <= 8) return decode<std::int8_t>(bytes, info);
  return info.bits <= 16 ? decode<std::int16_t>(bytes, info) : decode<std::int32_t>(bytes, info);
}

double flac_rate(const MappedFile& file) { return stream_info(after_id3_tag(file.bytes())).rate; }

}  // namespace lanefold::io
