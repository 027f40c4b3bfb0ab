#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>

#include "io/readers.hpp"
#include "io/writers.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {
namespace {

bool starts_with_chunk(std::string_view bytes, ByteOrder order) {
  return bytes.size() >= 8 && header_field(bytes, 4, 4, order) <= bytes.size() - 8 &&
         std::ranges::all_of(bytes.substr(0, 4), [](char c) { return c >= ' ' && c <= '~'; });
}

/// Checks the stated size of the samples, since libsndfile reads what there is of a truncated file
/// and reports nothing, and takes an unfinished recording for an empty one.
void settle_data_size(const MappedFile& file) {
  const std::string_view bytes = file.bytes();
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
      if (size == 0 && held > 0 && !starts_with_chunk(bytes.substr(at + chunk_header), order)) {
        // Both sizes become the placeholder for "up to the end".
        for (const std::size_t field : {std::size_t{4}, at + 4})
          std::memset(file.data() + field, 0xff, 4);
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

using Sound = std::unique_ptr<SNDFILE, decltype(&sf_close)>;

/// Fills `info`. `source` must outlive the result.
Sound open_sound(Source& source, SF_INFO& info) {
  SF_VIRTUAL_IO calls{Source::size, Source::seek, Source::read, nullptr, Source::tell};
  Sound sound(sf_open_virtual(&calls, SFM_READ, &info, &source), sf_close);
  if (!sound)
    refuse(std::string("damaged WAV file, or a coding that is not read, such as int64: ") +
           sf_strerror(nullptr));
  return sound;
}

int coding_of(DType type) {
  switch (type) {
    case DType::uint8: return SF_FORMAT_PCM_U8;
    case DType::int16: return SF_FORMAT_PCM_16;
    case DType::int32: return SF_FORMAT_PCM_32;
    case DType::float32: return SF_FORMAT_FLOAT;
    case DType::float64: return SF_FORMAT_DOUBLE;
    default:
      refuse("WAV holds uint8, int16, int32, float32 or float64, not " + std::string(name(type)) +
             "; cast the values first");
  }
}

}  // namespace

void write_wav(OutputFile& file, const AnyExpr& values, const SaveOptions& options) {
  constexpr std::int64_t most_channels = 1024;  // libsndfile's limit
  constexpr std::int64_t most_riff_bytes = 0xfff00000;
  const std::int64_t channels = values.rank() == 2 ? values.shape()[1] : 1;
  if (values.rank() < 1 || values.rank() > 2 || channels < 1 || channels > most_channels) {
    refuse("WAV holds (frames,) or (frames, channels) with 1 to 1024 channels, not " +
           to_string(values.shape()));
  }
  if (options.sample_rate < 1) refuse("the sample rate must be 1 or more");
  const auto bytes = static_cast<sf_count_t>(values.size() * itemsize(values.dtype()));
  SF_INFO info{};
  info.samplerate = options.sample_rate;
  info.channels = static_cast<int>(channels);
  info.format =
      (bytes > most_riff_bytes ? SF_FORMAT_RF64 : SF_FORMAT_WAV) | coding_of(values.dtype());
  Sound sound(sf_open_fd(fileno(file.stream()), SFM_WRITE, &info, SF_FALSE), sf_close);
  if (!sound) refuse(sf_strerror(nullptr));
  // Raw writes would leave the peaks at zero.
  sf_command(sound.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
  const AnyArray samples = copy_to(Device(), values);
  if (sf_write_raw(sound.get(), samples.data(), bytes) != bytes) refuse(sf_strerror(sound.get()));
  if (const int problem = sf_close(sound.release())) refuse(sf_error_number(problem));
}

double wav_rate(const MappedFile& file) {
  Source source{file.bytes()};
  SF_INFO info{};
  open_sound(source, info);
  return info.samplerate;
}

AnyArray read_wav(const MappedFile& file) {
  settle_data_size(file);
  Source source{file.bytes()};
  SF_INFO info{};
  const Sound owner = open_sound(source, info);
  SNDFILE* sound = owner.get();

  const Shape shape = recording_shape(info.frames, info.channels);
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
