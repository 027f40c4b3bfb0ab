// Telling a file's format.
#include <algorithm>
#include <array>
#include <string_view>

#include "io/extension.hpp"
#include "io/raw.hpp"
#include "io/readers.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {
namespace {

struct Format {
  /// How the file starts; '?' stands for any byte.
  std::string_view signature;
  AnyArray (*read)(const MappedFile&);
  double (*rate)(const MappedFile&) = nullptr;
};

constexpr std::array formats{
    Format{"\x93NUMPY", read_npy},
    Format{"RIFF????WAVE", read_wav, wav_rate},
    Format{"RIFX????WAVE", read_wav, wav_rate},
    Format{"RF64????WAVE", read_wav, wav_rate},
    Format{"fLaC", read_flac, flac_rate},
    Format{"\x89PNG", read_png},
    Format{"BM", read_bmp},
    Format{"P2", read_pnm},
    Format{"P3", read_pnm},
    Format{"P5", read_pnm},
    Format{"P6", read_pnm},
};

bool starts_with(std::string_view bytes, std::string_view signature) {
  return std::ranges::equal(signature, bytes.substr(0, signature.size()),
                            [](char want, char got) { return want == '?' || want == got; });
}

/// Null if the file has no signature.
const Format* format_of(const MappedFile& file) {
  for (const Format& format : formats) {
    if (starts_with(after_id3_tag(file.bytes()), format.signature)) return &format;
  }
  return nullptr;
}

}  // namespace

AnyArray load(const std::filesystem::path& path) {
  if (iq_type_of(path)) return load_raw(path, {});
  return naming(path, [&] {
    if (is_sigmf(path)) return read_sigmf(path);
    const MappedFile file(path);
    if (const Format* format = format_of(file)) return format->read(file);
    refuse(
        "unknown format; the formats read are .npy, WAV, FLAC, PNG, BMP, PGM, PPM, SigMF, IQ (such "
        "as .cu8, .ci16 and .cf32), and raw samples if their dtype is given");
  });
}

AnyArray load_raw(const std::filesystem::path& path, const RawLayout& layout) {
  return naming(path, [&] {
    RawLayout typed = layout;
    if (!typed.dtype) typed.dtype = iq_type_of(path);
    if (!typed.dtype) refuse("raw samples need a dtype");
    return read_raw(MappedFile(path), typed);
  });
}

bool is_raw(const std::filesystem::path& path) {
  if (is_sigmf(path)) return false;
  if (iq_type_of(path)) return true;
  const Format* format = naming(path, [&] { return format_of(MappedFile(path)); });
  // Samples can start with a signature of two bytes by chance, so then the name must agree.
  constexpr std::array images{".bmp", ".pgm", ".ppm", ".pnm"};
  return format == nullptr ||
         (format->signature.size() == 2 && std::ranges::count(images, extension_of(path)) == 0);
}

std::optional<double> sample_rate(const std::filesystem::path& path) {
  return naming(path, [&]() -> std::optional<double> {
    if (is_sigmf(path)) return sigmf_rate(path);
    const MappedFile file(path);
    const Format* format = format_of(file);
    if (format == nullptr || format->rate == nullptr) return std::nullopt;
    return format->rate(file);
  });
}

}  // namespace lanefold::io
