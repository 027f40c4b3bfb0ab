#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "io/refusal.hpp"

namespace lanefold::io {

/// A regular, non-empty file in memory. Writes stay in this process. Copies share the mapping.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  [[nodiscard]] std::string_view bytes() const { return {memory_.get(), size_}; }
  [[nodiscard]] const std::shared_ptr<char>& memory() const { return memory_; }

 private:
  std::shared_ptr<char> memory_;
  std::size_t size_ = 0;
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
