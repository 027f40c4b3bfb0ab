#include "io/output_file.hpp"

#include <unistd.h>

#include <random>

#include "io/refusal.hpp"

namespace lanefold::io {

namespace fs = std::filesystem;

// Links are followed, so that the rename replaces the file and not the link.
OutputFile::OutputFile(const fs::path& path) : target_(fs::weakly_canonical(path)) {
  if (fs::exists(target_)) {
    if (!fs::is_regular_file(target_)) refuse("exists and is not a regular file");
    if (access(target_.c_str(), W_OK) != 0) refuse_with_errno();
  }
  temporary_ = target_.parent_path() / (".lanefold-" + std::to_string(std::random_device()()));
  stream_ = std::fopen(temporary_.c_str(), "wbxe");
  if (stream_ == nullptr) refuse_with_errno();
}

OutputFile::~OutputFile() {
  std::fclose(stream_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) refuse_with_errno();
}

void OutputFile::commit() {
  if (std::fflush(stream_) != 0 || fsync(fileno(stream_)) != 0) refuse_with_errno();
  if (fs::exists(target_)) fs::permissions(temporary_, fs::status(target_).permissions());
  fs::rename(temporary_, target_);
  temporary_.clear();
}

std::string little_endian(std::uint64_t value, std::size_t width) {
  return {reinterpret_cast<const char*>(&value), width};
}

}  // namespace lanefold::io
