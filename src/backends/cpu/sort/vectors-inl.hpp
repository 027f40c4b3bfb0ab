// Vectors of keys. They are the compiler's own, whose shuffles can be computed for any width.
#if defined(LANEFOLD_SORT_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_SORT_VECTORS_INL
#undef LANEFOLD_SORT_VECTORS_INL
#else
#define LANEFOLD_SORT_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

HWY_BEFORE_NAMESPACE();
#include "backends/cpu/scan/kept_lanes.hpp"

namespace lanefold::cpu::HWY_NAMESPACE {

/// Of the widest vector. Without a quick way to pack lanes, single keys do best.
template <class K>
inline constexpr int key_lanes = HWY_TARGET == HWY_AVX3   ? 64 / sizeof(K)
                                 : HWY_TARGET == HWY_AVX2 ? 32 / sizeof(K)
                                                          : 1;

template <class K, int N>
struct VectorOf {
  using Type [[gnu::vector_size(N * sizeof(K))]] = K;
};
template <class K, int N = key_lanes<K>>
using KeyVector = typename VectorOf<K, N>::Type;

template <class K, int N = key_lanes<K>>
HWY_INLINE KeyVector<K, N> load_keys(const K* from) {
  KeyVector<K, N> keys;
  std::memcpy(&keys, from, sizeof keys);
  return keys;
}

template <class K, class V>
HWY_INLINE void store_keys(K* to, V keys) {
  std::memcpy(to, &keys, sizeof keys);
}

/// A choice among the lanes of the widest vector.
template <class K>
struct Chosen {
  using V = KeyVector<K>;
  static constexpr int lanes = key_lanes<K>;
  /// AVX2 moves only 32-bit lanes.
  static constexpr int bits_per_lane = HWY_TARGET == HWY_AVX2 ? sizeof(K) / 4 : 1;
  static constexpr unsigned all = (1U << lanes * bits_per_lane) - 1;

  unsigned bits;

  static HWY_INLINE Chosen where_less(V a, V b) {
#if HWY_TARGET == HWY_AVX3
    const auto x = reinterpret_cast<__m512i>(a);
    const auto y = reinterpret_cast<__m512i>(b);
    if constexpr (sizeof(K) == 4) return {_mm512_cmplt_epi32_mask(x, y)};
    return {_mm512_cmplt_epi64_mask(x, y)};
#elif HWY_TARGET == HWY_AVX2
    return {static_cast<unsigned>(_mm256_movemask_ps(reinterpret_cast<__m256>(a < b)))};
#else
    return {a[0] < b[0] ? 1U : 0U};
#endif
  }
  static HWY_INLINE Chosen from_lane(int lane) { return {all << lane * bits_per_lane & all}; }

  [[nodiscard]] HWY_INLINE std::int64_t count() const {
    return lanes == 1 ? bits : static_cast<unsigned>(__builtin_popcount(bits)) / bits_per_lane;
  }

  /// The chosen lanes come first, in their order. With `Rest`, the others follow.
  template <bool Rest>
  [[nodiscard]] HWY_INLINE V packed(V keys) const {
#if HWY_TARGET == HWY_AVX3
    const auto x = reinterpret_cast<__m512i>(keys);
    if constexpr (sizeof(K) == 8) {
      const __m512i from = _mm512_maskz_cvtepu8_epi64(0xff, order());
      return reinterpret_cast<V>(_mm512_maskz_permutexvar_epi64(0xff, from, x));
    } else if constexpr (Rest) {
      const __m512i rest = _mm512_mask_compress_epi32(x, static_cast<__mmask16>(~bits), x);
      const KeyVector<K> reversal{15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
      const __m512i last =
          _mm512_maskz_permutexvar_epi32(0xffff, reinterpret_cast<__m512i>(reversal), rest);
      return reinterpret_cast<V>(_mm512_mask_compress_epi32(last, static_cast<__mmask16>(bits), x));
    } else {
      return reinterpret_cast<V>(_mm512_mask_compress_epi32(x, static_cast<__mmask16>(bits), x));
    }
#elif HWY_TARGET == HWY_AVX2
    return reinterpret_cast<V>(_mm256_permutevar8x32_epi32(reinterpret_cast<__m256i>(keys),
                                                           _mm256_cvtepu8_epi32(order())));
#else
    return keys;
#endif
  }

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  [[nodiscard]] HWY_INLINE __m128i order() const {
    return _mm_loadl_epi64(reinterpret_cast<const __m128i*>(kept_lanes<std::uint8_t>[bits].data()));
  }
#endif
};

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
