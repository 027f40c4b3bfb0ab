// What every precompiled kernel is given: one tile of each operand.
#pragma once

#include <cstddef>
#include <vector>

namespace lanefold::cpu {

/// Tiles are readable, and outputs writable, up to the next multiple of this many elements, so a
/// kernel needs no separate tail. What the padding holds is arbitrary and must affect no other
/// lane.
inline constexpr std::size_t tile_padding = 64;

/// One operand of a kernel. It is aligned to its element only.
struct Input {
  const void* data;
  /// All ones; or zero if every element is the same, and `data` holds `tile_padding` copies.
  std::size_t index_mask;
  /// How many bytes ahead to prefetch; zero if the data is in cache.
  std::size_t ahead;

  /// Of elements that are in cache.
  static Input of_tile(const void* data) { return {data, ~std::size_t{0}, 0}; }

  /// The address of elements `i` onwards, good for `tile_padding` of them.
  template <class T>
  [[nodiscard]] const T* at(std::size_t i) const {
    return static_cast<const T*>(data) + (i & index_mask);
  }

  /// As `at`, and prefetches for the next `Count` elements' successors.
  template <class T, std::size_t Count = 1>
  [[nodiscard]] const T* fetch(std::size_t i) const {
    const T* here = at<T>(i);
    for (std::size_t line = 0; line < Count * sizeof(T); line += 64) {
      __builtin_prefetch(reinterpret_cast<const char*>(here) + ahead + line);
    }
    return here;
  }
};

/// What reads a stage's values, besides its stores and its chain.
struct Readers {
  std::vector<int> values;  ///< instructions; -1 is none
  std::size_t kernels = 0;
};

/// Computes `n` elements. `out` is aligned to its element only, and may be an input's own `data`.
using MapKernel = void (*)(void* out, const Input* in, std::size_t n);

}  // namespace lanefold::cpu
