#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "io/refusal.hpp"

namespace lanefold::io {

/// Fills the target with the bytes from an offset, which must be unpacked in order. Going back
/// starts anew.
using Unpacker = std::function<void(std::uint64_t offset, std::span<char> target)>;

/// A regular, non-empty file that is open for reading, or a member of one. Copies share it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(Unpacker unpack, std::uint64_t size) : unpack_(std::move(unpack)), size_(size) {}

  /// A stretch of its bytes, as a file of their own. It must not be packed.
  [[nodiscard]] InputFile member(std::uint64_t offset, std::uint64_t size) const;
  /// If so, it cannot be mapped.
  [[nodiscard]] bool is_packed() const { return static_cast<bool>(unpack_); }
  /// Refuses a file that has become shorter.
  void check_length() const;

  /// As it was when the file was opened.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Fills `target` from `offset`. Refuses a file that no longer holds those bytes.
  void read(std::uint64_t offset, std::span<char> target) const;
  /// `length` bytes from `offset`, or as many as there are.
  [[nodiscard]] std::string read(std::uint64_t offset = 0, std::uint64_t length = UINT64_MAX) const;

  /// Some bytes in memory, where writes stay in this process. Touching a page that the file has
  /// lost since raises SIGBUS.
  [[nodiscard]] std::shared_ptr<char> map(std::uint64_t offset, std::size_t length) const;
  /// Whether an element at this offset would be mapped at a multiple of `alignment`.
  [[nodiscard]] bool can_map(std::uint64_t offset, std::size_t alignment) const {
    return !is_packed() && (start_ + offset) % alignment == 0;
  }

 private:
  std::shared_ptr<const int> descriptor_;
  Unpacker unpack_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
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
