#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "lanefold/io.hpp"
#include "lanefold/lanefold.hpp"
#include "target.hpp"

namespace lanefold::test {

/// A temporary file, named after the process.
struct ScratchFile {
  ScratchFile(std::string_view extension, std::string_view bytes)
      : path(std::filesystem::temp_directory_path() /
             ("lanefold-fuzz-" + std::to_string(getpid()).append(extension))) {
    std::ofstream(path, std::ios::binary) << bytes;
  }
  ~ScratchFile() { unlink(path.c_str()); }

  /// Reads every element, unless the file is refused.
  void load() const try {
    const auto read_all = [](const AnyArray& x) { read(Scalar<std::int64_t>(count_nonzero(x))); };
    if (io::is_archive(path)) {
      const io::Archive archive(path);
      for (const ArrayEntry& entry : archive.entries()) {
        if (entry.kind == ArrayEntry::Kind::array) read_all(archive.open(entry.name).read());
      }
    } else {
      read_all(io::load(path));
    }
    io::sample_rate(path);
  } catch (const Error&) {
    ++refusals;
  }

  std::filesystem::path path;
};

}  // namespace lanefold::test
