#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/refusal.hpp"

namespace lanefold::io {

/// A regular, non-empty file that is open for reading. Copies share it.
class OpenFile {
 public:
  explicit OpenFile(const std::filesystem::path& path);

  [[nodiscard]] int descriptor() const { return *descriptor_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  std::shared_ptr<const int> descriptor_;
  std::uint64_t size_ = 0;
};

/// A file, or a part of one, in memory. Writes stay in this process. Copies share the mapping.
class MappedFile {
 public:
  explicit MappedFile(const OpenFile& file) : MappedFile(file, 0, file.size()) {}
  /// From an `offset` inside the file: `length` bytes, at least one, or as many as there are.
  MappedFile(const OpenFile& file, std::uint64_t offset, std::uint64_t length);

  [[nodiscard]] std::string_view bytes() const { return {data(), size_}; }
  [[nodiscard]] char* data() const { return memory_.get() + lead_; }
  /// Starts at the page that has the first byte.
  [[nodiscard]] const std::shared_ptr<char>& memory() const { return memory_; }

 private:
  std::shared_ptr<char> memory_;
  std::size_t lead_;
  std::size_t size_;
};

enum class ByteOrder { little, big };

/// The unsigned integer in `width` bytes of a header, from `offset`.
std::uint64_t header_field(std::string_view bytes, std::size_t offset, std::size_t width,
                           ByteOrder order = ByteOrder::little);

/// Refuses a file that is shorter than its header, which takes `size` bytes.
void require_header(std::string_view bytes, std::size_t size);

/// Refuses a file that holds fewer bytes of data than its header promises.
void require_data(std::uint64_t promised, std::uint64_t held);

}  // namespace lanefold::io
