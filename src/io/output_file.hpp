#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace lanefold::io {

/// A file that takes its name only when it is whole. Without `commit`, it leaves nothing behind.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] std::FILE* stream() const { return stream_; }
  void write(std::string_view bytes);
  /// Replaces any file of that name, and keeps its permissions.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::FILE* stream_ = nullptr;
};

/// `value` as a field of `width` bytes, 8 at most.
std::string little_endian(std::uint64_t value, std::size_t width);

}  // namespace lanefold::io
