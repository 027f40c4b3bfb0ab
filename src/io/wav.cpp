#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "io/readers.hpp"

namespace lanefold::io {
namespace {

/// libsndfile reads what there is of a truncated file and reports nothing.
void require_whole_data_chunk(std::string_view bytes) {
  constexpr std::size_t first_chunk = 12;
  constexpr std::size_t chunk_header = 8;
  constexpr std::size_t rf64_data_size_at = 28;
  const ByteOrder order = bytes.starts_with("RIFX") ? ByteOrder::big : ByteOrder::little;
  for (std::size_t at = first_chunk;;) {
    const std::uint64_t size = header_field(bytes, at + 4, 4, order);
    if (bytes.substr(at, 4) == "data") {
      const std::size_t held = bytes.size() - at - chunk_header;
      if (bytes.starts_with("RF64")) {
        return require_data(header_field(bytes, rf64_data_size_at, 8), held);
      }
      // Programs that write to a pipe cannot know the size, and give one near 2^31 or 2^32.
      const bool unknown = (size >= 0x7fff0000 && size <= 0x80000000) || size >= 0xffff0000;
      return require_data(unknown ? 0 : size, held);
    }
    at += chunk_header + size + size % 2;
  }
}

/// Bytes in memory, as libsndfile's virtual file.
struct Source {
  std::string_view bytes;
  sf_count_t position = 0;

  static Source& of(void* self) { return *static_cast<Source*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).bytes); }
  static sf_count_t tell(void* self) { return of(self).position; }
  static sf_count_t seek(sf_count_t offset, int whence, void* self) {
    const sf_count_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? tell(self) : size(self);
    return of(self).position = std::clamp(base + offset, sf_count_t{0}, size(self));
  }
  static sf_count_t read(void* target, sf_count_t count, void* self) {
    const auto copied = of(self).bytes.copy(static_cast<char*>(target), count, tell(self));
    of(self).position += static_cast<sf_count_t>(copied);
    return static_cast<sf_count_t>(copied);
  }
};

template <class T, class Read>
Array<T> read_samples(SNDFILE* sound, const Shape& shape, Read read) {
  Array<T> samples(Device(), shape);
  if (read(sound, samples.data(), samples.size()) != samples.size()) {
    refuse("damaged WAV file: its samples end early");
  }
  return samples;
}

}  // namespace

AnyArray read_wav(const MappedFile& file) {
  require_whole_data_chunk(file.bytes());
  Source source{file.bytes()};
  SF_VIRTUAL_IO calls{Source::size, Source::seek, Source::read, nullptr, Source::tell};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> owner(
      sf_open_virtual(&calls, SFM_READ, &info, &source), sf_close);
  SNDFILE* sound = owner.get();
  if (sound == nullptr) refuse(std::string("damaged WAV file: ") + sf_strerror(nullptr));

  const Shape shape = info.channels == 1 ? Shape(info.frames) : Shape(info.frames, info.channels);
  switch (info.format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_U8: return read_samples<std::uint8_t>(sound, shape, sf_read_raw);
    case SF_FORMAT_PCM_24: {
      auto samples = read_samples<std::int32_t>(sound, shape, sf_read_int);
      for (std::int32_t& sample : samples) sample >>= 8;  // libsndfile fills the high bits
      return samples;
    }
    case SF_FORMAT_PCM_32: return read_samples<std::int32_t>(sound, shape, sf_read_int);
    case SF_FORMAT_FLOAT: return read_samples<float>(sound, shape, sf_read_float);
    case SF_FORMAT_DOUBLE: return read_samples<double>(sound, shape, sf_read_double);
    // The companded and ADPCM codings decode to 16 bits too.
    default: return read_samples<std::int16_t>(sound, shape, sf_read_short);
  }
}

}  // namespace lanefold::io
