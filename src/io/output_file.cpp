#include "io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <random>

#include "io/refusal.hpp"

namespace lanefold::io {

namespace fs = std::filesystem;

HeldSignals::HeldSignals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before_);
}

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

// Links are followed, so that the rename replaces the file and not the link.
OutputFile::OutputFile(const fs::path& path) : target_(fs::weakly_canonical(fs::absolute(path))) {
  if (fs::exists(target_)) {
    if (!fs::is_regular_file(target_)) refuse("exists and is not a regular file");
    if (access(target_.c_str(), W_OK) != 0) refuse_with_errno();
  }
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  constexpr mode_t mode = 0666;
  int descriptor = open(target_.parent_path().c_str(), flags | O_TMPFILE, mode);
  if (descriptor < 0 && errno == EOPNOTSUPP)
    descriptor = open(temporary_name(), flags | O_CREAT | O_EXCL, mode);
  if (descriptor < 0) refuse_with_errno();
  stream_ = fdopen(descriptor, "wb");
  if (stream_ != nullptr) return;
  close(descriptor);
  std::remove(temporary_.c_str());
  throw std::bad_alloc();
}

OutputFile::~OutputFile() {
  std::fclose(stream_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

const char* OutputFile::temporary_name() {
  held_.emplace();
  temporary_ = target_.parent_path() / (".lanefold-" + std::to_string(std::random_device()()));
  return temporary_.c_str();
}

void OutputFile::write(std::string_view bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) refuse_with_errno();
}

void OutputFile::commit() {
  if (std::fflush(stream_) != 0 || fsync(fileno(stream_)) != 0) refuse_with_errno();
  const fs::path self = "/proc/self/fd/" + std::to_string(fileno(stream_));
  const auto link_as = [&](const char* name) {
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  };
  if (fs::exists(target_)) fs::permissions(self, fs::status(target_).permissions());
  if (temporary_.empty()) {
    if (link_as(target_.c_str())) return;
    // Only a rename can replace a file.
    if (errno != EEXIST || !link_as(temporary_name())) refuse_with_errno();
  }
  fs::rename(temporary_, target_);
  temporary_.clear();
}

std::string little_endian(std::uint64_t value, std::size_t width) {
  return {reinterpret_cast<const char*>(&value), width};
}

}  // namespace lanefold::io
