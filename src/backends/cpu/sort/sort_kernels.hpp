// Vector code over keys, which are int32 or int64. It touches exactly `n` keys unless it says so.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

namespace lanefold::cpu {

/// The keys from `low` to `high`, with both ends.
template <class K>
struct KeyRange {
  K low = std::numeric_limits<K>::min();
  K high = std::numeric_limits<K>::max();

  void add(KeyRange more) { *this = {std::min(low, more.low), std::max(high, more.high)}; }
  [[nodiscard]] std::uint64_t width() const {
    return static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  }
};

struct Sifted {
  std::int64_t below;
  std::int64_t inside;
};

/// A kernel that packs keys may write this many more.
inline constexpr std::int64_t key_slack = 16;
inline constexpr std::int64_t shortest_group = 64;

template <class K>
struct SortKernels {
  /// At least 16.
  std::int64_t few;
  void (*sort_few)(K* keys, std::int64_t n);
  /// Of more than `few`. Moves the keys below `bound` to the front, and gives their number.
  std::int64_t (*partition)(K* keys, std::int64_t n, K bound);
  bool (*is_sorted)(const K* keys, std::int64_t n);
  /// Of at least one.
  KeyRange<K> (*extremes)(const K* keys, std::int64_t n);
  /// The least key of each of several groups of `size`, a multiple of the shortest.
  void (*minima)(K* out, const K* keys, std::int64_t groups, std::int64_t size);
  /// Puts the last key where a bool is false.
  void (*bury)(K* keys, const std::uint8_t* keep, std::int64_t n);
  /// Packs the keys that are in the range, in their order. `out` may be `keys`.
  Sifted (*sift)(K* out, const K* keys, std::int64_t n, KeyRange<K> range);
  /// Does that for several ranges at once, but packs no key for a range that has only one. Gives
  /// how many it has packed, and adds to the counts of each range.
  std::int64_t (*sift_several)(K* out, const K* keys, std::int64_t n,
                               std::span<const KeyRange<K>> ranges, Sifted* counts);
  /// For each key, how many of the rising cuts are below it.
  void (*classify)(K* classes, const K* keys, std::int64_t n, std::span<const K> cuts);
  /// The places of the keys below `bound`, and of the first `ties` that equal it, in their order.
  /// Gives their number, and lowers `ties`.
  std::int64_t (*locate)(std::int64_t* places, const K* keys, std::int64_t n, K bound,
                         std::int64_t& ties);
};

template <class K>
SortKernels<K> find_sort_kernels();

}  // namespace lanefold::cpu
