// Telling a file's format, and reading it by that.
#include <algorithm>
#include <array>
#include <string_view>
#include <variant>

#include "io/extension.hpp"
#include "io/raw.hpp"
#include "io/readers.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {
namespace {

/// Samples that can be read in parts, or the whole array.
using Contents = std::variant<Samples, AnyArray>;

template <AnyArray (*Read)(const MappedFile&)>
Contents decoded(const OpenFile& file) {
  return Read(MappedFile(file));
}

struct Format {
  /// How the file starts; '?' stands for any byte.
  std::string_view signature;
  Contents (*open)(const OpenFile&);
  double (*rate)(const MappedFile&) = nullptr;
};

constexpr std::array formats{
    Format{"\x93NUMPY", [](const OpenFile& file) -> Contents { return npy_samples(file); }},
    Format{"RIFF????WAVE", decoded<read_wav>, wav_rate},
    Format{"RIFX????WAVE", decoded<read_wav>, wav_rate},
    Format{"RF64????WAVE", decoded<read_wav>, wav_rate},
    Format{"fLaC", decoded<read_flac>, flac_rate},
    Format{"\x89PNG", decoded<read_png>},
    Format{"BM", decoded<read_bmp>},
    Format{"P2", decoded<read_pnm>},
    Format{"P3", decoded<read_pnm>},
    Format{"P5", decoded<read_pnm>},
    Format{"P6", decoded<read_pnm>},
};

bool starts_with(std::string_view bytes, std::string_view signature) {
  return std::ranges::equal(signature, bytes.substr(0, signature.size()),
                            [](char want, char got) { return want == '?' || want == got; });
}

/// Null if the file has no signature.
const Format* format_of(const OpenFile& file) {
  constexpr std::size_t longest_signature = 12;
  MappedFile head(file, 0, longest_signature);
  if (head.bytes().starts_with("ID3")) head = MappedFile(file);
  for (const Format& format : formats) {
    if (starts_with(after_id3_tag(head.bytes()), format.signature)) return &format;
  }
  return nullptr;
}

Contents raw_contents(const std::filesystem::path& path, RawLayout layout) {
  if (!layout.dtype) layout.dtype = iq_type_of(path);
  if (!layout.dtype) refuse("raw samples need a dtype");
  return raw_samples(OpenFile(path), layout);
}

Contents contents_of(const std::filesystem::path& path) {
  if (iq_type_of(path)) return raw_contents(path, {});
  if (is_sigmf(path)) return sigmf_samples(path);
  const OpenFile file(path);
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

struct Reader::State {
  std::filesystem::path path;
  Contents contents;
};

Reader::Reader(const std::filesystem::path& path)
    : state_(new State{path, naming(path, [&] { return contents_of(path); })}) {}

Reader::Reader(const std::filesystem::path& path, const RawLayout& layout)
    : state_(new State{path, naming(path, [&] { return raw_contents(path, layout); })}) {}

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
  return naming(state_->path, [&] {
    check_part(start, extent, shape());
    if (const auto* samples = std::get_if<Samples>(&state_->contents))
      return samples->read(start, extent);
    AnyArray part = std::get<AnyArray>(state_->contents);
    for (int axis = 0; axis < part.rank(); ++axis)
      part = part.slice(axis, start[axis], start[axis] + extent[axis]);
    return part;
  });
}

AnyArray load(const std::filesystem::path& path) { return Reader(path).read(); }

AnyArray load_raw(const std::filesystem::path& path, const RawLayout& layout) {
  return Reader(path, layout).read();
}

bool is_raw(const std::filesystem::path& path) {
  if (is_sigmf(path)) return false;
  if (iq_type_of(path)) return true;
  const Format* format = naming(path, [&] { return format_of(OpenFile(path)); });
  // Samples can start with a signature of two bytes by chance, so then the name must agree.
  constexpr std::array images{".bmp", ".pgm", ".ppm", ".pnm"};
  return format == nullptr ||
         (format->signature.size() == 2 && std::ranges::count(images, extension_of(path)) == 0);
}

std::optional<double> sample_rate(const std::filesystem::path& path) {
  return naming(path, [&]() -> std::optional<double> {
    if (is_sigmf(path)) return sigmf_rate(path);
    const OpenFile file(path);
    const Format* format = format_of(file);
    if (format == nullptr || format->rate == nullptr) return std::nullopt;
    return format->rate(MappedFile(file));
  });
}

}  // namespace lanefold::io
