#include "backends/cpu/sort/sort_kernels.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/sort/tuning.hpp"
#include "backends/cpu/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sort/sort_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/sort/network-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

template <class K>
struct Sorting {
  using V = KeyVector<K>;
  using Choice = Chosen<K>;
  static constexpr std::int64_t lanes = key_lanes<K>;

  static void sort_few(K* keys, std::int64_t n) { sort_in_registers(keys, static_cast<int>(n)); }

  /// Where a partition writes. Between the two, there is room for a vector at each.
  struct Ends {
    K* low;
    K* high;

    HWY_INLINE void put(V keys, Choice is_low) {
      const V packed = is_low.template packed<true>(keys);
      store_keys(low, packed);
      store_keys(high - lanes, packed);
      low += is_low.count();
      high += is_low.count() - lanes;
    }
  };

  /// Some keys from both ends are set aside, which leaves room to write in place. Each batch is
  /// then read from the end that has less room.
  template <int Vectors>
  static HWY_INLINE std::int64_t partition_by(K* keys, std::int64_t n, K bound) {
    constexpr std::int64_t batch = Vectors * lanes;
    const V bounds = V{} + bound;
    std::array<K, 3 * batch> aside;
#pragma GCC unroll 24
    for (std::int64_t i = 0; i < 3 * batch; i += lanes)
      store_keys(&aside[i], load_keys(i < batch ? keys + n - batch + i : keys + i - batch));
    const std::int64_t waiting = 2 * batch + (n & (batch - 1));
    const K* front = keys + waiting - batch;
    const K* back = keys + n - batch;
    Ends ends{keys, keys + n};
    while (front != back) {
      for (std::int64_t left = std::min<std::int64_t>(back - front, 1 << 16); left > 0;
           left -= batch) {
        const K* from = nullptr;
        if (front - ends.low <= ends.high - back) {
          from = std::exchange(front, front + batch);
        } else {
          from = back -= batch;
        }
        V read[Vectors];  // NOLINT(modernize-avoid-c-arrays): see Network::rows
#pragma GCC unroll 8
        for (int i = 0; i < Vectors; ++i) read[i] = load_keys(from + i * lanes);
#pragma GCC unroll 8
        for (const V some : read) ends.put(some, Choice::where_less(some, bounds));
      }
      if (front != back) checkpoint();
    }
    // The lanes past the last key go behind the low keys, where they are overwritten.
    const std::int64_t odd = n & (lanes - 1);
    const V last = load_keys(&aside[waiting - odd]);
    ends.put(last, {Choice::where_less(last, bounds).bits |
                    Choice::from_lane(static_cast<int>(odd)).bits});
    ends.low -= lanes - odd;
    for (std::int64_t i = 0; i < waiting - odd; i += lanes) {
      const V some = load_keys(&aside[i]);
      ends.put(some, Choice::where_less(some, bounds));
    }
    return ends.low - keys;
  }

  static std::int64_t partition(K* keys, std::int64_t n, K bound) {
    return n >= 32 * lanes ? partition_by<8>(keys, n, bound) : partition_by<4>(keys, n, bound);
  }

  static bool is_sorted(const K* keys, std::int64_t n) {
    std::int64_t i = 0;
    for (; i + lanes < n; i += lanes) {
      if (Choice::where_less(load_keys(keys + i + 1), load_keys(keys + i)).bits != 0) return false;
    }
    return std::is_sorted(keys + i, keys + n);
  }

  static HWY_INLINE V lesser(V a, V b) { return a < b ? a : b; }
  static HWY_INLINE V greater(V a, V b) { return a < b ? b : a; }

  static KeyRange<K> extremes(const K* keys, std::int64_t n) {
    V low = V{} + keys[0];
    V high = low;
    std::int64_t i = 0;
    for (; i + 4 * lanes <= n; i += 4 * lanes) {
      const V a = load_keys(keys + i);
      const V b = load_keys(keys + i + lanes);
      const V c = load_keys(keys + i + 2 * lanes);
      const V d = load_keys(keys + i + 3 * lanes);
      low = lesser(low, lesser(lesser(a, b), lesser(c, d)));
      high = greater(high, greater(greater(a, b), greater(c, d)));
    }
    KeyRange<K> range{keys[0], keys[0]};
    for (int lane = 0; lane < lanes; ++lane) range.add({low[lane], high[lane]});
    for (; i < n; ++i) range.add({keys[i], keys[i]});
    return range;
  }

  static void minima(K* out, const K* keys, std::int64_t groups, std::int64_t size) {
    for (std::int64_t group = 0; group < groups; ++group, keys += size) {
      V low = load_keys(keys);
      for (const K* at = keys; at < keys + size; at += 4 * lanes) {
        low = lesser(low, lesser(lesser(load_keys(at), load_keys(at + lanes)),
                                 lesser(load_keys(at + 2 * lanes), load_keys(at + 3 * lanes))));
      }
      K least = low[0];
      for (int lane = 0; lane < lanes; ++lane) least = low[lane] < least ? low[lane] : least;
      out[group] = least;
    }
  }

  static void bury(K* HWY_RESTRICT keys, const std::uint8_t* HWY_RESTRICT keep, std::int64_t n) {
    for (std::int64_t i = 0; i < n; ++i) {
      const K key = keys[i];
      keys[i] = keep[i] != 0 ? key : KeyRange<K>().high;
    }
  }

  static Sifted sift(K* out, const K* keys, std::int64_t n, KeyRange<K> range) {
    const V low = V{} + range.low;
    const V high = V{} + range.high;
    Sifted found{};
    std::int64_t i = 0;
#pragma GCC unroll 2
    for (; i + lanes <= n; i += lanes) {
      const V some = load_keys(keys + i);
      const Choice below = Choice::where_less(some, low);
      const Choice inside{(below.bits | Choice::where_less(high, some).bits) ^ Choice::all};
      store_keys(out + found.inside, inside.template packed<false>(some));
      found.below += below.count();
      found.inside += inside.count();
    }
    for (; i < n; ++i) {
      const K key = out[found.inside] = keys[i];
      found.below += key < range.low ? 1 : 0;
      found.inside += key >= range.low && key <= range.high ? 1 : 0;
    }
    return found;
  }

  static HWY_INLINE std::int64_t total(V counts) {
    K sum = 0;
    for (int lane = 0; lane < lanes; ++lane) sum += counts[lane];
    return sum;
  }

  static std::int64_t sift_several(K* out, const K* keys, std::int64_t n,
                                   std::span<const KeyRange<K>> ranges, Sifted* counts) {
    struct Test {
      V low, high, below, above;
      bool packs;
    };
    std::array<Test, tuning::most_brackets> room;
    const std::span tests(room.data(), ranges.size());
    for (std::size_t i = 0; i < tests.size(); ++i)
      tests[i] = {V{} + ranges[i].low, V{} + ranges[i].high, V{}, V{}, ranges[i].width() > 0};
    std::int64_t packed = 0;
    const std::int64_t rest = n % (4 * lanes);
    for (const K* end = keys + n - rest; keys < end; keys += 4 * lanes) {
      struct Batch {
        V keys, outside;
      };
      std::array<Batch, 4> batch;
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) batch[i] = {load_keys(keys + i * lanes), ~V{}};
      for (Test& test : tests) {
        Test own = test;
#pragma GCC unroll 4
        for (Batch& some : batch) {
          const V below = some.keys < own.low;
          const V above = some.keys > own.high;
          own.below -= below;
          own.above -= above;
          // As a sum, since GCC would blend the two.
          if (own.packs) some.outside &= below + above;
        }
        test.below = own.below;
        test.above = own.above;
      }
#pragma GCC unroll 4
      for (const Batch& some : batch) {
        const Choice inside{Choice::where_less(some.outside, V{}).bits ^ Choice::all};
        store_keys(out + packed, inside.template packed<false>(some.keys));
        packed += inside.count();
      }
    }
    for (std::size_t i = 0; i < tests.size(); ++i) {
      const Sifted last = sift(out + packed, keys, rest, ranges[i]);
      counts[i].below += total(tests[i].below) + last.below;
      counts[i].inside += n - rest - total(tests[i].below + tests[i].above) + last.inside;
    }
    for (const K key : std::span(keys, rest)) {
      out[packed] = key;
      packed += std::ranges::any_of(ranges, [key](KeyRange<K> range) {
        return range.width() > 0 && key >= range.low && key <= range.high;
      });
    }
    return packed;
  }

  static void classify(K* classes, const K* keys, std::int64_t n, std::span<const K> cuts) {
    std::int64_t i = 0;
    for (; i + 4 * lanes <= n; i += 4 * lanes) {
      V own[4]{};  // NOLINT(modernize-avoid-c-arrays): see Network::rows
      for (const K cut : cuts) {
#pragma GCC unroll 4
        for (int k = 0; k < 4; ++k) own[k] -= load_keys(keys + i + k * lanes) > cut;
      }
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) store_keys(classes + i + k * lanes, own[k]);
    }
    for (; i < n; ++i)
      classes[i] = static_cast<K>(std::ranges::lower_bound(cuts, keys[i]) - cuts.begin());
  }

  static std::int64_t locate(std::int64_t* places, const K* keys, std::int64_t n, K bound,
                             std::int64_t& ties) {
    constexpr unsigned one_bit_each = Choice::bits_per_lane == 1 ? Choice::all : 0x55;
    const V bounds = V{} + bound;
    std::int64_t left = ties;
    std::int64_t count = 0;
    const auto take = [&](std::int64_t i) HWY_ATTR {
      if (keys[i] == bound && left == 0) return;
      left -= keys[i] == bound ? 1 : 0;
      places[count++] = i;
    };
    std::int64_t i = 0;
    for (; i + lanes <= n; i += lanes) {
      const V some = load_keys(keys + i);
      unsigned bits =
          left > 0 ? ~Choice::where_less(bounds, some).bits : Choice::where_less(some, bounds).bits;
      for (bits &= one_bit_each; bits != 0; bits &= bits - 1)
        take(i + __builtin_ctz(bits) / Choice::bits_per_lane);
    }
    for (; i < n; ++i) {
      if (keys[i] <= bound) take(i);
    }
    ties = left;
    return count;
  }

  static SortKernels<K> kernels() {
    return {longest_network<K>, sort_few, partition, is_sorted, extremes, minima, bury, sift,
            sift_several,       classify, locate};
  }
};

SortKernels<std::int32_t> narrow_sorting() { return Sorting<std::int32_t>::kernels(); }
SortKernels<std::int64_t> wide_sorting() { return Sorting<std::int64_t>::kernels(); }

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

template <>
SortKernels<std::int32_t> find_sort_kernels() {
  return LANEFOLD_FOR_ISA(narrow_sorting)();
}

template <>
SortKernels<std::int64_t> find_sort_kernels() {
  return LANEFOLD_FOR_ISA(wide_sorting)();
}

}  // namespace lanefold::cpu
#endif
