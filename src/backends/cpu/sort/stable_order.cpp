// A key and its place are packed in one word of 64 bits, and the words are sorted. Where a key's
// last bits do not fit, runs of words that agree in the others are packed and sorted again.
#include "backends/cpu/sort/stable_order.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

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

/// Orders places that rise.
template <class K>
void StableOrder<K>::reorder(std::int64_t* places, std::int64_t n, const K* keys,
                             int place_bits) const {
  KeyRange<K> range{keys[places[0]], keys[places[0]]};
  for (std::int64_t i = 1; i < n; ++i) {
    range.add({keys[places[i]], keys[places[i]]});
    checkpoint(i, i + 1);
  }
  if (range.width() == 0) return;
  const Packing<K> packing(range, place_bits);
  for (std::int64_t i = 0; i < n; ++i) places[i] = packing.word(keys[places[i]], places[i]);
  of_words.sort(places, n);
  if (packing.dropped > 0) return settle_ties(places, n, keys, place_bits);
  for (std::int64_t i = 0; i < n; ++i) places[i] &= ones(place_bits);
}

/// Takes sorted words that lack bits of their keys, and leaves the places in order.
template <class K>
void StableOrder<K>::settle_ties(std::int64_t* words, std::int64_t n, const K* keys,
                                 int place_bits) const {
  const std::int64_t place = ones(place_bits);
  for (std::int64_t first = 0, end = 0; first < n; first = end) {
    const std::int64_t last_word = words[first] | place;
    words[first] &= place;
    for (end = first + 1; end < n && words[end] <= last_word; ++end) words[end] &= place;
    if (end - first > 1) reorder(words + first, end - first, keys, place_bits);
  }
}

/// If a few keys make up most of the data, each gets a class, and so do the gaps between them. A
/// counting sort by class then leaves only the gaps to be ordered.
template <class K>
bool StableOrder<K>::order_by_classes(std::int64_t* places, const K* keys, std::int64_t n,
                                      int place_bits, Crew crew) const {
  std::array<K, 4 * tuning::most_common_keys> sample;
  draw_evenly(std::span(sample), keys, n);
  of_keys.sort(sample.data(), std::ssize(sample));
  const std::span<const K> common(sample.begin(), std::unique(sample.begin(), sample.end()));
  if (common.size() > tuning::most_common_keys) return false;
  std::array<K, 2 * tuning::most_common_keys> room;
  std::size_t count = 0;
  for (const K key : common) {
    if (key > KeyRange<K>().low && (count == 0 || room[count - 1] < key - 1))
      room[count++] = key - 1;
    room[count++] = key;
  }
  const std::span<const K> cuts(room.data(), count);

  using Counts = std::array<std::int64_t, 2 * tuning::most_common_keys + 1>;
  constexpr std::int64_t most_parts = 64;
  const std::int64_t parts = std::min(pieces(n, tuning::shortest_chunk), most_parts);
  std::array<Counts, most_parts> next;
  const auto for_classes = [&](std::int64_t part, const auto& visit) {
    std::array<K, 512> classes;
    const std::int64_t end = n * (part + 1) / parts;
    for (std::int64_t first = n * part / parts; first < end; first += std::ssize(classes)) {
      const std::int64_t length = std::min(std::ssize(classes), end - first);
      of_keys.kernels.classify(classes.data(), keys + first, length, cuts);
      for (std::int64_t i = 0; i < length; ++i) visit(classes[i], first + i);
      checkpoint(first, first + length);
    }
  };
  crew.each(parts, [&](std::int64_t part) {
    Counts own{};
    for_classes(part, [&own](K each, std::int64_t /*place*/) { ++own[each]; });
    next[part] = own;
  });
  std::int64_t total = 0;
  for (std::size_t each = 0; each <= count; ++each) {
    for (Counts& own : std::span(next.data(), parts))
      own[each] = std::exchange(total, total + own[each]);
  }
  crew.each(parts, [&](std::int64_t part) {
    Counts own = next[part];
    for_classes(part, [&](K each, std::int64_t place) { places[own[each]++] = place; });
  });
  crew.each(static_cast<std::int64_t>(count) + 1, [&](std::size_t each) {
    const std::int64_t first = next[0][each];
    const std::int64_t end = each < count ? next[0][each + 1] : n;
    const bool is_gap = each == count || !std::ranges::binary_search(common, cuts[each]);
    if (is_gap && end - first > 1) reorder(places + first, end - first, keys, place_bits);
  });
  return true;
}

template <class K>
void StableOrder<K>::order(std::int64_t* places, const K* keys, std::int64_t n, Crew crew) const {
  if (n == 0) return;
  const auto place_bits = static_cast<int>(std::bit_width<std::uint64_t>(n - 1));
  if (n >= tuning::shortest_classified) {
    if (of_keys.is_sorted(keys, n, crew)) {
      return crew.cover(n, [=](std::int64_t first, std::int64_t end) {
        std::iota(places + first, places + end, first);
      });
    }
    if (order_by_classes(places, keys, n, place_bits, crew)) return;
  }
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
  const SortKernels<K>& kernels = of_keys.kernels;
  const std::array kth{k - 1};
  const auto ties_of = [&] { return std::count(work, work + k, work[k - 1]); };
  if (n < tuning::groups_per_result * k * shortest_group) {
    std::copy_n(keys, n, work);
    of_keys.select(work, n, kth);
    std::int64_t ties = ties_of();
    kernels.locate(places, keys, n, work[k - 1], ties);
    return work[k - 1];
  }
  // The kth least of the groups' minima is a bound that few groups reach.
  const std::int64_t size =
      std::max<std::int64_t>(static_cast<std::int64_t>(std::sqrt(n / k)) / shortest_group, 1) *
      shortest_group;
  const std::int64_t groups = n / size;
  K* minima = work + n + key_slack;
  kernels.minima(minima, keys, groups, size);
  std::copy_n(minima, groups, work);
  of_keys.select(work, groups, kth);
  const auto for_groups_within = [&](K bound, const auto& visit) {
    for (std::int64_t group = 0; group < groups; ++group) {
      if (minima[group] <= bound) visit(group * size, size, bound);
    }
    visit(groups * size, n % size, bound);
  };
  std::int64_t candidates = 0;
  for_groups_within(work[k - 1], [&](std::int64_t first, std::int64_t count, K bound) {
    candidates += kernels.sift(work + candidates, keys + first, count, {.high = bound}).inside;
  });
  of_keys.select(work, candidates, kth);
  std::int64_t ties = ties_of();
  for_groups_within(work[k - 1], [&](std::int64_t first, std::int64_t count, K bound) {
    for (auto n_found = kernels.locate(places, keys + first, count, bound, ties); n_found > 0;
         --n_found)
      *places++ += first;
  });
  return work[k - 1];
}

template class StableOrder<std::int32_t>;
template class StableOrder<std::int64_t>;

}  // namespace lanefold::cpu
