#include "io/audio/wav_codecs.hpp"

#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "io/output_file.hpp"
#include "io/readers.hpp"

namespace lanefold::io {
namespace {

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

/// A file of just the format and the samples, since libsndfile trusts the sizes that it is given.
std::string plain_copy(const InputFile& file, const Riff& riff, const Extent& data) {
  const bool big = riff.order() == ByteOrder::big;
  const auto size = [big](std::uint64_t bytes) {
    if (bytes > UINT32_MAX) refuse("a compressed WAV file of 4 GiB or more is not read");
    const std::string field = little_endian(bytes, 4);
    return big ? std::string(field.rbegin(), field.rend()) : field;
  };
  const std::string& format = riff.format();
  const std::string chunks = "WAVEfmt " + size(format.size()) + format +
                             std::string(format.size() % 2, '\0') + "data" + size(data.size);
  std::string copy = (big ? "RIFX" : "RIFF") + size(chunks.size() + data.size) + chunks;
  copy.resize(copy.size() + data.size);
  file.read(data.start, std::span(copy).last(data.size));
  return copy;
}

}  // namespace

AnyArray decode_wav(const InputFile& file, const Riff& riff, const Extent& data) {
  const std::string bytes = plain_copy(file, riff, data);
  Source source{bytes};
  SF_VIRTUAL_IO calls{Source::size, Source::seek, Source::read, nullptr, Source::tell};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> sound(
      sf_open_virtual(&calls, SFM_READ, &info, &source), sf_close);
  if (!sound)
    refuse(std::string("damaged WAV file, or a coding that is not read: ") + sf_strerror(nullptr));
  Array<std::int16_t> samples(Device(), recording_shape(info.frames, info.channels));
  if (sf_read_short(sound.get(), samples.data(), samples.size()) != samples.size())
    refuse("damaged WAV file: its samples end early");
  return samples;
}

}  // namespace lanefold::io
