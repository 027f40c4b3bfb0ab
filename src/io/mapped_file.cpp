#include "io/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace lanefold::io {

OpenFile::OpenFile(const std::filesystem::path& path) {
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

MappedFile::MappedFile(const OpenFile& file, std::uint64_t offset, std::uint64_t length)
    : lead_(offset % static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE))),
      size_(std::min(length, file.size() - offset)) {
  const std::size_t mapped = lead_ + size_;
  void* address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       file.descriptor(), static_cast<off_t>(offset - lead_));
  if (address == MAP_FAILED) refuse_with_errno();
  memory_.reset(static_cast<char*>(address), [mapped](char* start) { munmap(start, mapped); });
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
