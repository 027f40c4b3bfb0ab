#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lanefold::detail {

/// Pointers to indices. Unlike std::unordered_map, it neither allocates once it has grown nor takes
/// time to clear, and every call of a verb does both.
class PointerMap {
 public:
  void clear() {
    ++era_;
    size_ = 0;
  }

  /// -1 if there is none.
  [[nodiscard]] int find(const void* key) const {
    const Entry& entry = entries_[position(key)];
    return entry.era == era_ ? entry.value : -1;
  }

  void set(const void* key, int value) {
    entries_[position(key)] = {key, era_, value};
    if (++size_ * 2 < entries_.size()) return;
    std::vector<Entry> old(entries_.size() * 4);
    old.swap(entries_);
    for (const Entry& entry : old) {
      if (entry.era == era_) entries_[position(entry.key)] = entry;
    }
  }

 private:
  struct Entry {
    const void* key = nullptr;
    std::uint64_t era = 0;
    int value = 0;
  };

  [[nodiscard]] std::size_t position(const void* key) const {
    const std::size_t mask = entries_.size() - 1;
    std::size_t at = (reinterpret_cast<std::uintptr_t>(key) * 0x9E3779B97F4A7C15U >> 32) & mask;
    while (entries_[at].era == era_ && entries_[at].key != key) at = (at + 1) & mask;
    return at;
  }

  std::vector<Entry> entries_ = std::vector<Entry>(64);
  std::uint64_t era_ = 1;
  std::size_t size_ = 0;
};

}  // namespace lanefold::detail
