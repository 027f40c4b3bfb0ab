// Memory that holds machine code. It is never writable and executable at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lanefold::cpu::jit {

/// The system does not let this process execute code of its own making.
struct Forbidden {};

/// Whether that has been found so.
bool is_forbidden();

class CodeMemory {
 public:
  /// Throws `Forbidden` or `std::bad_alloc`. A shortage is not a reason to interpret instead, which
  /// would make a sum's last bits depend on it.
  explicit CodeMemory(std::span<const std::uint8_t> code);
  ~CodeMemory();
  CodeMemory(const CodeMemory&) = delete;
  CodeMemory& operator=(const CodeMemory&) = delete;

  [[nodiscard]] void* address() const { return address_; }
  /// In whole pages.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_;
  void* address_;
};

}  // namespace lanefold::cpu::jit
