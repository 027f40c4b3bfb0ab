#include <map>

#include "io/extension.hpp"
#include "io/refusal.hpp"
#include "io/writers.hpp"

namespace lanefold::io {

void save(const std::filesystem::path& path, const AnyExpr& values, const SaveOptions& options) {
  const std::map<std::string, decltype(&write_npy)> writers{
      {".npy", write_npy}, {".wav", write_wav}, {".png", write_png},
      {".bmp", write_bmp}, {".pgm", write_pgm}, {".ppm", write_ppm}};
  naming(path, [&] {
    const auto writer = writers.find(extension_of(path));
    if (writer == writers.end()) {
      refuse("unknown extension; the formats written are .npy, .wav, .png, .bmp, .pgm and .ppm");
    }
    OutputFile file(path);
    writer->second(file, values, options);
    file.commit();
  });
}

}  // namespace lanefold::io
