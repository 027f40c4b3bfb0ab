#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "lanefold/algorithm/parallel.hpp"

namespace lanefold::io {
namespace {

[[noreturn]] void refuse_shrunk() { refuse("the file shrank while it was being read"); }

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) refuse_with_errno();
  // NOLINTNEXTLINE(modernize-make-shared): that takes no deleter
  descriptor_.reset(new int(descriptor), [](const int* opened) {
    close(*opened);
    delete opened;
  });

  struct stat status {};
  if (fstat(descriptor, &status) != 0) refuse_with_errno();
  if (S_ISDIR(status.st_mode)) refuse("is a folder, not a file");
  if (!S_ISREG(status.st_mode)) refuse("is a pipe or a device, not a regular file");
  if (status.st_size == 0) refuse("the file is empty");
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile InputFile::member(std::uint64_t offset, std::uint64_t size) const {
  require_data(size, size_ - std::min(offset, size_));
  InputFile part = *this;
  part.start_ += offset;
  part.size_ = size;
  return part;
}

void InputFile::check_length() const {
  if (is_packed()) return;
  struct stat status {};
  if (fstat(*descriptor_, &status) != 0) refuse_with_errno();
  if (static_cast<std::uint64_t>(status.st_size) < start_ + size_) refuse_shrunk();
}

void InputFile::read(std::uint64_t offset, std::span<char> target) const {
  if (is_packed()) return unpack_(offset, target);
  offset += start_;
  // One thread cannot copy as fast as all of them reduce.
  constexpr std::size_t piece = std::size_t{2} << 20;
  const auto read_piece = [&](std::size_t index) {
    const std::size_t end = std::min((index + 1) * piece, target.size());
    for (std::size_t at = index * piece; at < end;) {
      const ssize_t count =
          pread(*descriptor_, &target[at], end - at, static_cast<off_t>(offset + at));
      if (count == 0) refuse_shrunk();
      if (count < 0 && errno != EINTR) refuse_with_errno();
      if (count > 0) at += count;
    }
  };
  if (target.size() <= piece) return read_piece(0);
  detail::parallel_for(static_cast<std::ptrdiff_t>((target.size() + piece - 1) / piece),
                       read_piece);
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t length) const {
  std::string bytes(std::min(length, size_ - std::min(offset, size_)), '\0');
  read(offset, std::span(bytes));
  return bytes;
}

std::shared_ptr<char> InputFile::map(std::uint64_t offset, std::size_t length) const {
  offset += start_;
  const std::size_t lead = offset % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  void* address = mmap(nullptr, lead + length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       *descriptor_, static_cast<off_t>(offset - lead));
  if (address == MAP_FAILED) refuse_with_errno();
  return {static_cast<char*>(address) + lead,
          [address, mapped = lead + length](char* /*first*/) { munmap(address, mapped); }};
}

std::uint64_t header_field(std::string_view bytes, std::size_t offset, std::size_t width,
                           ByteOrder order) {
  require_header(bytes, offset + width);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < width; ++i) {
    const std::size_t at = offset + (order == ByteOrder::big ? i : width - 1 - i);
    value = value << 8 | static_cast<unsigned char>(bytes[at]);
  }
  return value;
}

void require_header(std::string_view bytes, std::size_t size) {
  if (size > bytes.size()) refuse("truncated: the file ends inside its header");
}

void require_data(std::uint64_t promised, std::uint64_t held) {
  if (promised <= held) return;
  refuse("truncated: the header promises " + std::to_string(promised) +
         " bytes of data but the file holds " + std::to_string(held));
}

}  // namespace lanefold::io
