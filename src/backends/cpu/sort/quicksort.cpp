#include "backends/cpu/sort/quicksort.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace lanefold::cpu {
namespace {

template <class K>
K median(K a, K b, K c) {
  const K low = a < b ? a : b;
  const K high = a ^ b ^ low;
  const K capped = c < high ? c : high;
  return capped < low ? low : capped;
}

}  // namespace

template <class K>
bool Quicksort<K>::is_sorted(const K* keys, std::int64_t n, Crew crew) const {
  if (!kernels.is_sorted(keys, kernels.few)) return false;
  std::atomic<bool> sorted = true;
  crew.cover(n - 1, [&](std::int64_t first, std::int64_t end) {
    if (sorted && !kernels.is_sorted(keys + first, end - first + 1)) sorted = false;
  });
  return sorted;
}

template <class K>
KeyRange<K> Quicksort<K>::extremes(const K* keys, std::int64_t n, Crew crew) const {
  if (n <= tuning::shortest_chunk) return kernels.extremes(keys, n);
  const Chunks chunks(n);
  std::array<K, 2 * tuning::most_chunks> ends;
  crew.each(chunks.count, [&](std::int64_t chunk) {
    const std::int64_t first = chunks.first(chunk);
    const KeyRange<K> own = kernels.extremes(keys + first, chunks.end(chunk) - first);
    ends[2 * chunk] = own.low;
    ends[2 * chunk + 1] = own.high;
  });
  return kernels.extremes(ends.data(), 2 * chunks.count);
}

/// A key above the least of the part's range, unless it finds that the range has only one.
template <class K>
K Quicksort<K>::bound_for(const K* keys, Part& part) const {
  if (--part.patience < 0) return std::midpoint(part.range.high, part.range.low);
  if (part.size() < tuning::sampled_part && part.ranks.empty()) {
    const K* some = keys + part.first;
    const std::int64_t step = part.size() / 9;
    const auto middle = [=](int i) {
      return median(some[i * step], some[(i + 3) * step], some[(i + 6) * step]);
    };
    const K pivot = median(middle(0), middle(1), middle(2));
    if (pivot > part.range.low) return pivot;
  }
  std::array<K, 64> sample;
  const int bits = part.size() >= tuning::well_sampled_part && kernels.few >= 64 ? 6 : 4;
  const std::int64_t size = std::int64_t{1} << bits;
  const std::int64_t step = part.size() >> bits;
  draw_evenly(std::span(sample.data(), size), keys + part.first, part.size());
  kernels.sort_few(sample.data(), size);
  if (sample[0] == sample[size - 1]) part.range = extremes(keys + part.first, part.size());

  // If all the ranks are in one half, a cut just past them leaves the least.
  std::int64_t cut = size / 2;
  if (!part.ranks.empty()) {
    const std::int64_t margin = size / 16;
    cut = std::min(cut, (part.ranks.back() - part.first) / step + margin);
    cut = std::max(cut, std::min((part.ranks.front() - part.first) / step, size - 1) - margin);
  }
  const K pivot = sample[cut];
  // Keys that equal the pivot go to the side that has fewer of the others.
  const bool ties_go_low =
      pivot == part.range.low || (pivot == sample[0] && pivot != sample[size - 1]);
  return ties_go_low && pivot < part.range.high ? pivot + 1 : pivot;
}

/// Leaves the low keys in `part`, and gives the others. A part that needs no more work is empty.
template <class K>
auto Quicksort<K>::split(K* keys, Part& part) const -> Part {
  const K bound = bound_for(keys, part);
  if (part.range.width() == 0) {
    part.end = part.first;
    return part;
  }
  Part high = part;
  high.first = part.end = part.first + kernels.partition(keys + part.first, part.size(), bound);
  part.range.high = bound - 1;
  high.range.low = bound;
  const bool selects = !part.ranks.empty();
  const auto low_ranks = std::ranges::lower_bound(part.ranks, part.end) - part.ranks.begin();
  high.ranks = part.ranks.subspan(low_ranks);
  part.ranks = part.ranks.first(low_ranks);
  for (Part* each : {&part, &high}) {
    if (each->range.width() == 0 || (selects && each->ranks.empty())) each->end = each->first;
  }
  return high;
}

template <class K>
void Quicksort<K>::finish(K* keys, Part part) const {
  while (part.size() > kernels.few) {
    if (part.size() > tuning::shortest_chunk) checkpoint();
    Part other = split(keys, part);
    if (other.size() > part.size()) std::swap(other, part);
    if (other.size() > 1) finish(keys, other);
  }
  kernels.sort_few(keys + part.first, part.size());
}

/// In each round, the threads split all the parts that are too long to be one's share.
template <class K>
void Quicksort<K>::arrange(K* keys, std::int64_t n, std::span<const std::int64_t> ranks,
                           Crew crew) const {
  const Part whole{0, n, {}, ranks, 2 * static_cast<int>(std::bit_width<std::uint64_t>(n))};
  if (crew.helpers == 0) return finish(keys, whole);
  const std::int64_t share = std::max<std::int64_t>(
      n / static_cast<std::int64_t>(crew.helpers + 1) / tuning::parts_per_thread,
      tuning::shortest_shared_part);
  std::vector<Part> parts{whole};
  for (;;) {
    std::erase_if(parts, [](const Part& part) { return part.size() < 2; });
    std::ranges::sort(parts, std::greater(), &Part::size);
    const auto long_parts =
        std::ranges::count_if(parts, [share](const Part& part) { return part.size() > share; });
    if (long_parts == 0) break;
    const std::size_t old = parts.size();
    parts.resize(old + long_parts);
    crew.each(long_parts, [&](std::int64_t i) { parts[old + i] = split(keys, parts[i]); });
  }
  crew.each(std::ssize(parts), [&](std::int64_t i) { finish(keys, parts[i]); });
}

template class Quicksort<std::int32_t>;
template class Quicksort<std::int64_t>;

}  // namespace lanefold::cpu
