// What every precompiled kernel is given: one tile of each operand.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lanefold::cpu {

/// Tiles are readable, and outputs writable, up to the next multiple of this many elements, so a
/// kernel needs no separate tail. What the padding holds is arbitrary and must affect no other
/// lane.
inline constexpr std::size_t tile_padding = 64;

/// The size of a cache line.
inline constexpr std::int64_t line_bytes = 64;

/// How many pieces of up to `each` make `count`; at least one.
constexpr std::int64_t pieces(std::int64_t count, std::int64_t each) {
  return count <= each ? 1 : (count - 1) / each + 1;
}

/// Into the second-level cache, which keeps more misses in flight than the first: on Zen 4, sums
/// and dot products gain 5 to 20%.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address, 0, 2);
}

/// One operand of a kernel. It is aligned to its element only.
struct Input {
  const void* data;
  /// All ones; or zero if every element is the same, and `data` holds `tile_padding` copies.
  std::size_t index_mask;
  /// What to prefetch on the way, at `rate` bytes for each element; nothing if that is zero.
  const std::byte* later = nullptr;
  std::uint32_t rate = 0;
  bool nearest = false;  ///< whether `fetch` prefetches into the first-level cache instead

  /// Of elements that are in cache.
  static Input of_tile(const void* data) { return {data, ~std::size_t{0}}; }

  /// The address of elements `i` onwards, good for `tile_padding` of them.
  template <class T>
  [[nodiscard]] const T* at(std::size_t i) const {
    return static_cast<const T*>(data) + (i & index_mask);
  }

  /// The same operand, from element `i` on.
  template <class T>
  [[nodiscard]] Input from(std::size_t i) const {
    return {at<T>(i), index_mask, later + i * rate, rate, nearest};
  }

  /// Does the prefetching of `count` elements from `i` on.
  [[gnu::always_inline]] void prefetch_for(std::size_t i, std::size_t count) const {
    for (std::size_t byte = 0; byte < count * rate; byte += 64) prefetch(later + i * rate + byte);
  }

  /// As `at`, and does the prefetching of the next `Count` elements.
  template <class T, std::size_t Count = 1>
  [[nodiscard, gnu::always_inline]] const T* fetch(std::size_t i) const {
    if (rate != 0 && nearest) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < Count; k += 64 / sizeof(T))
        __builtin_prefetch(later + (i + k) * rate);
    } else if (rate != 0) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < Count; k += 64 / sizeof(T)) prefetch(later + (i + k) * rate);
    }
    return at<T>(i);
  }
};

/// What reads a stage's values, besides its stores.
struct Readers {
  std::vector<int> values;    ///< instructions; -1 is none
  std::vector<int> carriers;  ///< those of them whose readers can prefetch on the way
  std::size_t kernels = 0;

  Readers& operator+=(const Readers& more) {
    values.insert(values.end(), more.values.begin(), more.values.end());
    carriers.insert(carriers.end(), more.carriers.begin(), more.carriers.end());
    kernels += more.kernels;
    return *this;
  }
};

/// Computes `n` elements. `out` is aligned to its element only, and may be an input's own `data`.
using MapKernel = void (*)(void* out, const Input* in, std::size_t n);

}  // namespace lanefold::cpu
