// Compiled kernels on disk. It is only ever a saving: any failure to read or write is a miss.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lanefold::gpu {

class DiskCache {
 public:
  static constexpr std::uintmax_t default_capacity = std::uintmax_t{256} << 20;

  /// LANEFOLD_CACHE_DIR, or else lanefold in the user's cache folder; empty if there is neither.
  static std::filesystem::path default_folder();

  /// Uses a subfolder that only this user can enter, and does nothing if it cannot have one.
  explicit DiskCache(const std::filesystem::path& folder,
                     std::uintmax_t capacity = default_capacity);

  /// An entry holds its whole key and a checksum, so it is never another's and never damaged.
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  /// Atomic. Past the capacity, the entries that were used longest ago go.
  void store(std::string_view key, std::string_view value) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
  void evict() const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace lanefold::gpu
