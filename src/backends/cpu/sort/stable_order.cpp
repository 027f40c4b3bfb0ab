// A key and its place are packed in one word of 64 bits, and the words are sorted. Where a key's
// last bits do not fit, runs of words that agree in the others are packed and sorted again.
#include "backends/cpu/sort/stable_order.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace lanefold::cpu {
namespace {

template <class K>
struct Packing {
  Packing(KeyRange<K> range, int bits_of_place)
      : low(range.low),
        place_bits(bits_of_place),
        dropped(std::max(static_cast<int>(std::bit_width(range.width())) + place_bits - 63, 0)) {}

  [[nodiscard]] std::int64_t word(K key, std::int64_t place) const {
    return static_cast<std::int64_t>(KeyRange<K>{low, key}.width() >> dropped << place_bits) |
           place;
  }

  K low;
  int place_bits;
  int dropped;  ///< bits of the key
};

constexpr std::int64_t ones(int bits) { return (std::int64_t{1} << bits) - 1; }

}  // namespace

/// Takes sorted words that lack bits of their keys, and leaves the places in order.
template <class K>
void StableOrder<K>::settle_ties(std::int64_t* words, std::int64_t n, const K* keys,
                                 int place_bits) const {
  const std::int64_t place = ones(place_bits);
  for (std::int64_t first = 0, end = 0; first < n; first = end) {
    const std::int64_t last_word = words[first] | place;
    words[first] &= place;
    for (end = first + 1; end < n && words[end] <= last_word; ++end) words[end] &= place;
    if (end - first == 1) continue;
    KeyRange<K> range{keys[words[first]], keys[words[first]]};
    for (std::int64_t i = first; i < end; ++i) {
      range = {std::min(range.low, keys[words[i]]), std::max(range.high, keys[words[i]])};
      checkpoint(i, i + 1);
    }
    if (range.width() == 0) continue;
    const Packing<K> packing(range, place_bits);
    for (std::int64_t i = first; i < end; ++i) words[i] = packing.word(keys[words[i]], words[i]);
    of_words.sort(words + first, end - first);
    if (packing.dropped > 0) settle_ties(words + first, end - first, keys, place_bits);
    for (std::int64_t i = first; i < end; ++i) words[i] &= place;
  }
}

template <class K>
void StableOrder<K>::order(std::int64_t* places, const K* keys, std::int64_t n, Crew crew) const {
  if (n == 0) return;
  const auto place_bits = static_cast<int>(std::bit_width<std::uint64_t>(n - 1));
  const bool is_narrowed = sizeof(K) == 8 ? n > of_words.kernels.few : place_bits > 31;
  const Packing<K> packing(is_narrowed ? of_keys.extremes(keys, n, crew) : KeyRange<K>(),
                           place_bits);
  crew.cover(n, [=](std::int64_t first, std::int64_t end) {
    const Packing<K> own = packing;
    for (std::int64_t i = first; i < end; ++i) places[i] = own.word(keys[i], i);
  });
  of_words.sort(places, n, crew);
  const std::int64_t place = ones(place_bits);
  if (packing.dropped == 0) {
    return crew.cover(n, [=](std::int64_t first, std::int64_t end) {
      for (std::int64_t i = first; i < end; ++i) places[i] &= place;
    });
  }
  if (n <= tuning::shortest_chunk) return settle_ties(places, n, keys, place_bits);
  // A run belongs to the chunk in which it starts.
  const Chunks chunks(n);
  std::array<std::int64_t*, tuning::most_chunks + 1> starts{places};
  for (std::int64_t chunk = 0; chunk < chunks.count; ++chunk) {
    std::int64_t* end = places + chunks.end(chunk);
    starts[chunk + 1] = (end[-1] | place) < places[n - 1]
                            ? std::upper_bound(end, places + n, end[-1] | place)
                            : places + n;
  }
  crew.each(chunks.count, [&](std::int64_t chunk) {
    settle_ties(starts[chunk], starts[chunk + 1] - starts[chunk], keys, place_bits);
  });
}

template <class K>
K StableOrder<K>::choose(std::int64_t* places, const K* keys, std::int64_t n, std::int64_t k,
                         K* work) const {
  // Of k groups or more, the kth least of their minima is a bound that few keys are within.
  const std::int64_t size = n / k / tuning::groups_per_result / 64 * 64;
  std::int64_t candidates = n;
  if (size > 0) {
    of_keys.kernels.minima(work, keys, n / size, size);
    of_keys.select(work, n / size, std::array{k - 1});
    candidates = of_keys.kernels.sift(work, keys, n, {.high = work[k - 1]}).inside;
  } else {
    std::copy_n(keys, n, work);
  }
  of_keys.select(work, candidates, std::array{k - 1});
  const K bound = work[k - 1];
  std::int64_t ties = std::count(work, work + k, bound);
  of_keys.kernels.locate(places, keys, n, bound, ties);
  return bound;
}

template class StableOrder<std::int32_t>;
template class StableOrder<std::int64_t>;

}  // namespace lanefold::cpu
