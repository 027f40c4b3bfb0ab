// Telling a file's format, and reading it by that.
#include <algorithm>
#include <array>
#include <string_view>
#include <variant>

#include "io/array/raw.hpp"
#include "io/extension.hpp"
#include "io/readers.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {
namespace {

template <auto Read>
Contents opened(const InputFile& file) {
  return Read(file);
}

struct Format {
  /// How the file starts; '?' stands for any byte.
  std::string_view signature;
  Contents (*open)(const InputFile&);
  Recording (*recording)(const InputFile&) = nullptr;
};

constexpr std::array formats{
    Format{"\x93NUMPY", opened<npy_samples>},
    Format{"RIFF????WAVE", read_wav, wav_recording},
    Format{"RIFX????WAVE", read_wav, wav_recording},
    Format{"RF64????WAVE", read_wav, wav_recording},
    Format{"BW64????WAVE", read_wav, wav_recording},
    Format{"fLaC", opened<read_flac>, flac_recording},
    Format{"\x89PNG", opened<read_png>},
    Format{"BM", opened<read_bmp>},
    Format{"P2", opened<read_pnm>},
    Format{"P3", opened<read_pnm>},
    Format{"P5", opened<read_pnm>},
    Format{"P6", opened<read_pnm>},
};

bool starts_with(std::string_view bytes, std::string_view signature) {
  return std::ranges::equal(signature, bytes.substr(0, signature.size()),
                            [](char want, char got) { return want == '?' || want == got; });
}

/// Null if the file has no signature.
const Format* format_of(const InputFile& file) {
  constexpr std::size_t longest_signature = 12;
  const std::string head = file.read(flac_start(file), longest_signature);
  for (const Format& format : formats) {
    if (starts_with(head, format.signature)) return &format;
  }
  return nullptr;
}

Contents raw_contents(const std::filesystem::path& path, RawLayout layout) {
  if (!layout.dtype) layout.dtype = iq_type_of(path);
  if (!layout.dtype) refuse("raw samples need a dtype");
  return raw_samples(InputFile(path), layout);
}

Contents contents_of(const std::filesystem::path& path) {
  if (iq_type_of(path)) return raw_contents(path, {});
  if (is_sigmf(path)) return sigmf_samples(path);
  const InputFile file(path);
  const Format* format = format_of(file);
  if (format == nullptr) {
    refuse(
        "unknown format; the formats read are .npy, WAV, FLAC, PNG, BMP, PGM, PPM, SigMF, IQ (such "
        "as .cu8, .ci16 and .cf32), and raw samples if their dtype is given");
  }
  return format->open(file);
}

void check_part(const Dims& start, const Shape& extent, const Shape& shape) {
  bool inside = start.rank() == shape.rank() && extent.rank() == shape.rank();
  for (int axis = 0; inside && axis < shape.rank(); ++axis)
    inside = start[axis] >= 0 && extent[axis] >= 0 && extent[axis] <= shape[axis] - start[axis];
  if (inside) return;
  throw Error(ErrorCode::shape, "a part of shape " + to_string(extent) + " at " + to_string(start) +
                                    " is outside its shape " + to_string(shape));
}

}  // namespace

Recording recording_of(const std::filesystem::path& path) {
  if (iq_type_of(path)) return {};
  if (is_sigmf(path)) return {.rate = sigmf_rate(path)};
  const InputFile file(path);
  const Format* format = format_of(file);
  return format != nullptr && format->recording != nullptr ? format->recording(file) : Recording{};
}

struct Reader::State {
  [[nodiscard]] AnyArray part(const Dims& start, const Shape& extent, const Shape& whole,
                              decltype(&Samples::read) fetch) const {
    return naming(path, [&] {
      check_part(start, extent, whole);
      if (const auto* samples = std::get_if<Samples>(&contents))
        return marked((samples->*fetch)(start, extent), recording);
      AnyArray array = std::get<AnyArray>(contents);
      for (int axis = 0; axis < array.rank(); ++axis)
        array = array.slice(axis, start[axis], start[axis] + extent[axis]);
      return marked(array, recording);
    });
  }

  std::filesystem::path path;
  Contents contents;
  Recording recording{};
};

Reader::Reader(const std::filesystem::path& path)
    : state_(new State(naming(path, [&] {
        return State{path, contents_of(path), recording_of(path)};
      }))) {}

Reader::Reader(const std::filesystem::path& path, const RawLayout& layout)
    : state_(new State{path, naming(path, [&] { return raw_contents(path, layout); })}) {}

const std::filesystem::path& Reader::path() const { return state_->path; }

DType Reader::dtype() const {
  return std::visit([](const auto& held) { return held.dtype(); }, state_->contents);
}

Shape Reader::shape() const {
  return std::visit([](const auto& held) { return held.shape(); }, state_->contents);
}

bool Reader::is_column_major() const {
  const auto* samples = std::get_if<Samples>(&state_->contents);
  return samples != nullptr && samples->is_column_major();
}

AnyArray Reader::read() const { return read(Dims(std::vector<int>(shape().rank())), shape()); }

AnyArray Reader::read(const Dims& start, const Shape& extent) const {
  return state_->part(start, extent, shape(), &Samples::read);
}

AnyArray Reader::map(const Dims& start, const Shape& extent) const {
  return state_->part(start, extent, shape(), &Samples::map);
}

AnyArray load(const std::filesystem::path& path) { return Reader(path).read(); }

AnyArray load_raw(const std::filesystem::path& path, const RawLayout& layout) {
  return Reader(path, layout).read();
}

bool is_raw(const std::filesystem::path& path) {
  if (is_sigmf(path)) return false;
  if (iq_type_of(path)) return true;
  const Format* format = naming(path, [&] { return format_of(InputFile(path)); });
  // Samples can start with a signature of two bytes by chance, so then the name must agree.
  constexpr std::array images{".bmp", ".pgm", ".ppm", ".pnm"};
  return format == nullptr ||
         (format->signature.size() == 2 && std::ranges::count(images, extension_of(path)) == 0);
}

std::optional<double> sample_rate(const std::filesystem::path& path) {
  return naming(path, [&] { return recording_of(path).rate; });
}

std::optional<std::string> sample_format(const std::filesystem::path& path) {
  const auto format = naming(path, [&] { return recording_of(path).format; });
  return format ? std::optional(format->name()) : std::nullopt;
}

}  // namespace lanefold::io
