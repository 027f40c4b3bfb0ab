#include <map>

#include "io/extension.hpp"
#include "io/refusal.hpp"
#include "io/writers.hpp"

namespace lanefold::io {
namespace {

struct Writer {
  decltype(&check_wav) check;
  decltype(&write_wav) write;
};

Writer writer_for(const std::filesystem::path& path) {
  const std::map<std::string, Writer> writers{
      {".npy", {[](const AnyExpr&, const SaveOptions&) {}, write_npy}},
      {".wav", {check_wav, write_wav}},
      {".png", {check_png, write_png}},
      {".bmp", {check_bmp, write_bmp}},
      {".pgm", {check_pgm, write_pnm}},
      {".ppm", {check_ppm, write_pnm}}};
  const auto writer = writers.find(extension_of(path));
  if (writer == writers.end()) {
    refuse("unknown extension; the formats written are .npy, .wav, .png, .bmp, .pgm and .ppm");
  }
  return writer->second;
}

}  // namespace

void check_save(const std::filesystem::path& path) {
  naming(path, [&] {
    writer_for(path);
    const OutputFile trial(path);
  });
}

void check_save(const std::filesystem::path& path, const AnyExpr& values,
                const SaveOptions& options) {
  check_save(path);
  naming(path, [&] { writer_for(path).check(values, options); });
}

void save(const std::filesystem::path& path, const AnyExpr& values, const SaveOptions& options) {
  std::optional<OutputFile> file;
  naming(path, [&] {
    const Writer writer = writer_for(path);
    writer.check(values, options);
    writer.write(file.emplace(path), values, options);
  });
  if (options.before_commit) options.before_commit();
  naming(path, [&] { file->commit(); });
}

}  // namespace lanefold::io
