#pragma once

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lanefold::io {

/// Keeps signals from this thread while it lives. They arrive afterwards.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  sigset_t before_{};
};

/// A file that has no name until it is whole, so that without `commit` nothing stays behind,
/// however the process ends. Where the file system has no such files, as NFS, it has a temporary
/// name, and signals wait until that is gone.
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
  /// Chooses `temporary_`.
  const char* temporary_name();

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::optional<HeldSignals> held_;
  std::FILE* stream_ = nullptr;
};

/// `value` as a field of `width` bytes, 8 at most.
std::string little_endian(std::uint64_t value, std::size_t width);

}  // namespace lanefold::io
