#include <algorithm>
#include <array>
#include <string_view>

#include "io/readers.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {
namespace {

struct Format {
  /// How the file starts; '?' stands for any byte.
  std::string_view signature;
  AnyArray (*read)(const MappedFile&);
};

constexpr std::array formats{
    Format{"\x93NUMPY", read_npy},    Format{"RIFF????WAVE", read_wav},
    Format{"RIFX????WAVE", read_wav}, Format{"RF64????WAVE", read_wav},
    Format{"\x89PNG", read_png},      Format{"BM", read_bmp},
    Format{"P2", read_pnm},           Format{"P3", read_pnm},
    Format{"P5", read_pnm},           Format{"P6", read_pnm},
};

bool starts_with(std::string_view bytes, std::string_view signature) {
  return std::ranges::equal(signature, bytes.substr(0, signature.size()),
                            [](char want, char got) { return want == '?' || want == got; });
}

}  // namespace

AnyArray load(const std::filesystem::path& path) {
  try {
    const MappedFile file(path);
    for (const Format& format : formats) {
      if (starts_with(file.bytes(), format.signature)) return format.read(file);
    }
    refuse("unknown format; the formats read are .npy, WAV, PNG, BMP, PGM and PPM");
  } catch (const Error& error) {
    const bool memory = error.code() == ErrorCode::out_of_memory;
    throw Error(memory ? error.code() : ErrorCode::io, path.string() + ": " + error.what());
  }
}

}  // namespace lanefold::io
