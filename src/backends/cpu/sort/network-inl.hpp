// Sorts a few keys in registers.
#if defined(LANEFOLD_SORT_NETWORK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_SORT_NETWORK_INL
#undef LANEFOLD_SORT_NETWORK_INL
#else
#define LANEFOLD_SORT_NETWORK_INL
#endif

#include <algorithm>
#include <limits>

#include "backends/cpu/sort/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

/// The comparisons of Batcher's odd-even merge sort.
template <int Size>
struct Comparisons {
  std::array<std::array<int, 2>, std::size_t{Size} * Size> pairs{};
  int count = 0;

  constexpr Comparisons() {
    for (int run = 1; run < Size; run *= 2) {
      for (int gap = run; gap > 0; gap /= 2) {
        for (int i = gap % run; i + gap < Size; ++i) {
          if (((i - gap % run) & gap) == 0 && i / (2 * run) == (i + gap) / (2 * run))
            pairs[count++] = {i, i + gap};
        }
      }
    }
  }
};

/// `Rows` vectors of `N` lanes. Each column is sorted, and then columns are merged as in a bitonic
/// sort. Neighbours in the order are thus in one lane, and most steps need no shuffle.
template <class K, int N, int Rows, class Lanes = std::make_integer_sequence<int, N>>
struct Network;

template <class K, int N, int Rows, int... Lane>
struct Network<K, N, Rows, std::integer_sequence<int, Lane...>> {
  using V = KeyVector<K, N>;
  V rows[Rows];  // NOLINT(modernize-avoid-c-arrays): a template's argument loses its attributes

  /// Lanes from `N` on are those of `b`.
  template <int... From>
  static HWY_INLINE V shuffled(V a, V b) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, From...);
#else
    return __builtin_shuffle(a, b, V{From...});
#endif
  }
  template <int Flipped>
  static HWY_INLINE V partners(V a) {
    return shuffled<(Lane ^ Flipped)...>(a, a);
  }
  /// Of `b` in the lanes whose number has the bit.
  template <int Bit>
  static HWY_INLINE V blended(V a, V b) {
    return shuffled<((Lane & Bit) != 0 ? Lane + N : Lane)...>(a, b);
  }

  /// Puts the smaller key of each lane in `a`; but in `b`, where the lane's number has the bit.
  template <int Bit = 0>
  static HWY_INLINE void order(V& a, V& b) {
    if constexpr (sizeof(K) == 8 && HWY_TARGET != HWY_AVX3) {
      // There is no instruction for the minimum.
      const V change = (a ^ b) & ((a > b) ^ V{((Lane & Bit) != 0 ? -1 : 0)...});
      a ^= change;
      b ^= change;
    } else {
      const V low = a < b ? a : b;
      const V high = a < b ? b : a;
      a = blended<Bit>(low, high);
      b = blended<Bit>(high, low);
    }
  }

  template <int... I>
  HWY_INLINE void sort_columns(std::integer_sequence<int, I...> /*steps*/) {
    constexpr Comparisons<Rows> all;
    (order(rows[std::integral_constant<int, all.pairs[I][0]>()],
           rows[std::integral_constant<int, all.pairs[I][1]>()]),
     ...);
  }

  template <int Gap>
  HWY_INLINE void order_lanes() {
    if constexpr (Gap > 0) {
#pragma GCC unroll 16
      for (V& row : rows) {
        V other = partners<Gap>(row);
        order<Gap>(row, other);
      }
      order_lanes<Gap / 2>();
    }
  }

  template <int Gap>
  HWY_INLINE void order_rows() {
    if constexpr (Gap > 0) {
#pragma GCC unroll 16
      for (int row = 0; row < Rows; ++row) {
        if ((row & Gap) == 0) order(rows[row], rows[row | Gap]);
      }
      order_rows<Gap / 2>();
    }
  }

  /// Merges sorted groups of `Width` columns in pairs, until there is one.
  template <int Width>
  HWY_INLINE void merge() {
    if constexpr (Width < N) {
#pragma GCC unroll 8
      for (int row = 0; row < Rows / 2; ++row) {
        V mirrored = partners<2 * Width - 1>(rows[Rows - 1 - row]);
        order<Width>(rows[row], mirrored);
        rows[Rows - 1 - row] = partners<2 * Width - 1>(mirrored);
      }
      order_lanes<Width / 2>();
      order_rows<Rows / 2>();
      merge<2 * Width>();
    }
  }

  /// Interleaves the halves once for each bit of a row's number.
  template <int Bit = 1>
  HWY_INLINE void transpose() {
    if constexpr (Bit < Rows && N > 1) {
      const Network old = *this;
#pragma GCC unroll 8
      for (int row = 0; row < Rows / 2; ++row) {
        const V a = old.rows[row];
        const V b = old.rows[row + Rows / 2];
        rows[2 * row] = shuffled<(Lane / 2 + Lane % 2 * N)...>(a, b);
        rows[2 * row + 1] = shuffled<(N / 2 + Lane / 2 + Lane % 2 * N)...>(a, b);
      }
      transpose<2 * Bit>();
    }
  }

  /// The keys fill more than half of the rows. A row that they do not fill is loaded and stored at
  /// their end, so that no other memory is touched.
  static HWY_NOINLINE void sort(K* keys, int n) {
    Network all;
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) {
      const int start = row < Rows / 2 ? row * N : std::min(row * N, n - N);
      all.rows[row] = load_keys<K, N>(keys + start);
      if (row >= Rows / 2) {
        all.rows[row] = V{Lane...} < static_cast<K>(row * N - start)
                            ? V{} + std::numeric_limits<K>::max()
                            : all.rows[row];
      }
    }
    all.sort_columns(std::make_integer_sequence<int, Comparisons<Rows>().count>());
    all.template merge<1>();
    all.transpose();
    std::array<K, std::size_t{Rows} * N> sorted;
#pragma GCC unroll 16
    for (int row = 0; row < Rows; ++row) {
      if (row < Rows / 2) store_keys(keys + row * N, all.rows[row]);
      if (row >= Rows / 2 - 1) store_keys(sorted.data() + row * N, all.rows[row]);
    }
#pragma GCC unroll 8
    for (int row = Rows / 2; row < Rows; ++row) {
      const int start = std::min(row * N, n - N);
      store_keys(keys + start, load_keys<K, N>(sorted.data() + start));
    }
  }
};

template <class K>
inline constexpr int longest_network = 16 * key_lanes<K>;

/// Of up to `Size` keys.
template <class K, int Size = longest_network<K>>
HWY_INLINE void sort_in_registers(K* keys, int n) {
  if constexpr (Size > 1) {
    if (n <= Size / 2) return sort_in_registers<K, Size / 2>(keys, n);
    constexpr int lanes = std::clamp(Size / 4, 1, key_lanes<K>);
    Network<K, lanes, Size / lanes>::sort(keys, n);
  }
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
