#include "backends/cpu/sort/first_keys.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "backends/cpu/sort/rank_search.hpp"

namespace lanefold::cpu {
namespace {

constexpr std::int64_t tile = KeyReader::tile;

}  // namespace

template <class K>
FirstKeys<K>::FirstKeys(std::int64_t length, std::int64_t k, std::size_t element_bytes)
    : k_(k), scratch_bytes_(selection_bytes(length, element_bytes)) {
  // There are then about as many groups as there are elements in k of them.
  const auto even = std::bit_floor(static_cast<std::uint64_t>(std::sqrt(length / k)));
  group_ = std::clamp<std::int64_t>(static_cast<std::int64_t>(even), shortest_group, tile);
  const std::int64_t most = std::max(pieces(length, group_), k * group_);
  Regions regions;
  candidates_ = regions.add<K>(most);
  work_ = regions.add<K>(order_.work_to_choose(most));
  groups_ = regions.add<std::int64_t>(k);
  if (regions.bytes > scratch_bytes_ || k > length / group_) group_ = 0;
}

template <class K>
auto FirstKeys<K>::find(const LongSegment& segment, K* keys, std::int64_t* positions,
                        std::byte* scratch) const -> Found {
  const auto found = group_ > 0 ? by_groups(segment, keys, positions, scratch) : std::nullopt;
  return found ? *found : by_rank(segment, keys, positions, scratch);
}

/// Reads `n` groups, which fill at most a tile. What is masked or past the end gets the last key.
template <class K>
void FirstKeys<K>::read_groups(const LongSegment& segment, KeyReader::Cursor& cursor,
                               std::int64_t first, std::int64_t n, K* keys) const {
  constexpr K last = KeyRange<K>().high;
  const std::int64_t count = std::min(n * group_, segment.length - first * group_);
  std::uint8_t* keep = KeyReader::tile_of(cursor).keep;
  segment.reader.read(cursor, segment.origin + first * group_, count, {keys, keep});
  if (segment.reader.is_masked()) order_.of_keys.kernels.bury(keys, keep, count);
  std::fill(keys + count, keys + n * group_, last);
}

/// Gives nothing if it cannot tell the last key from a missing element.
template <class K>
auto FirstKeys<K>::by_groups(const LongSegment& segment, K* keys, std::int64_t* positions,
                             std::byte* scratch) const -> std::optional<Found> {
  K* candidates = candidates_.in(scratch);
  std::int64_t* groups = groups_.in(scratch);
  const std::int64_t in_tile = tile / group_;
  const Chunks chunks(segment.length);
  const auto take_minima = [&](KeyReader::Cursor& cursor, std::int64_t chunk) {
    K* own = static_cast<K*>(KeyReader::tile_of(cursor).keys);
    const std::int64_t end = pieces(chunks.end(chunk), group_);
    for (std::int64_t group = chunks.first(chunk) / group_; group < end; group += in_tile) {
      const std::int64_t n = std::min(in_tile, end - group);
      read_groups(segment, cursor, group, n, own);
      order_.of_keys.kernels.minima(candidates + group, own, n, group_);
    }
  };
  segment.reader.share(segment.arguments, segment.crew, chunks.count, take_minima);
  const K bound =
      order_.choose(groups, candidates, pieces(segment.length, group_), k_, work_.in(scratch));
  if (segment.reader.is_masked() && bound == KeyRange<K>().high) return std::nullopt;

  const std::int64_t batch = tuning::shortest_chunk / group_;
  const auto copy_groups = [&](KeyReader::Cursor& cursor, std::int64_t task) {
    for (std::int64_t i = task * batch; i < std::min(k_, (task + 1) * batch); ++i)
      read_groups(segment, cursor, groups[i], 1, candidates + i * group_);
  };
  const unsigned seen =
      segment.reader.share(segment.arguments, segment.crew, pieces(k_, batch), copy_groups);
  order_.choose(positions, candidates, k_ * group_, k_, work_.in(scratch));
  for (std::int64_t i = 0; i < k_; ++i) {
    keys[i] = candidates[positions[i]];
    positions[i] = groups[positions[i] / group_] * group_ + positions[i] % group_;
  }
  return Found{k_, seen};
}

template <class K>
auto FirstKeys<K>::by_rank(const LongSegment& segment, K* keys, std::int64_t* positions,
                           std::byte* scratch) const -> Found {
  const Ranked<K> kth = search_kth<K>(segment, k_, scratch);
  if (kth.count == 0) return {0, 0};
  const K bound = kth.keys[0];
  const KeyReader& reader = segment.reader;
  const SortKernels<K>& kernels = order_.of_keys.kernels;
  const Chunks chunks(segment.length);

  std::array<Sifted, tuning::most_chunks> counts{};
  const auto count = [&](KeyReader::Cursor& cursor, std::int64_t chunk) {
    Sifted total{};
    for (std::int64_t at = chunks.first(chunk); at < chunks.end(chunk); at += tile) {
      const std::span<K> own =
          reader.kept<K>(cursor, segment.origin + at, std::min(tile, chunks.end(chunk) - at));
      const Sifted found = kernels.sift(own.data(), own.data(), std::ssize(own), {bound, bound});
      total = {total.below + found.below, total.inside + found.inside};
    }
    counts[chunk] = total;
  };
  reader.share(segment.arguments, segment.crew, chunks.count, count);

  // The first chunks get the places that are left for keys equal to the bound.
  std::int64_t ties = kth.ranks[0] + 1;
  for (const Sifted& own : counts) ties -= own.below;
  std::array<std::int64_t, tuning::most_chunks + 1> starts{};
  for (std::int64_t chunk = 0; chunk < chunks.count; ++chunk) {
    ties -= counts[chunk].inside = std::min(counts[chunk].inside, ties);
    starts[chunk + 1] = starts[chunk] + counts[chunk].below + counts[chunk].inside;
  }

  const auto copy = [&](KeyReader::Cursor& cursor, std::int64_t chunk) {
    auto* places = reinterpret_cast<std::int64_t*>(cursor.spare);
    std::int64_t* offsets = places + tile;
    const std::uint8_t* keep = KeyReader::tile_of(cursor).keep;
    std::int64_t next = starts[chunk];
    for (std::int64_t at = chunks.first(chunk); at < chunks.end(chunk) && next < starts[chunk + 1];
         at += tile) {
      const std::int64_t length = std::min(tile, chunks.end(chunk) - at);
      const std::span<K> own = reader.kept<K>(cursor, segment.origin + at, length);
      const std::int64_t n =
          std::min(kernels.locate(places, own.data(), std::ssize(own), bound, counts[chunk].inside),
                   starts[chunk + 1] - next);
      const bool has_gaps = n > 0 && std::ssize(own) < length;
      for (std::int64_t i = 0, kept = 0; has_gaps && i < length; kept += keep[i++])
        offsets[kept] = i;
      for (std::int64_t i = 0; i < n; ++i, ++next) {
        keys[next] = own[places[i]];
        positions[next] = at + (has_gaps ? offsets[places[i]] : places[i]);
      }
    }
  };
  return {starts[chunks.count], reader.share(segment.arguments, segment.crew, chunks.count, copy,
                                             2 * tile * sizeof(std::int64_t))};
}

template class FirstKeys<std::int32_t>;
template class FirstKeys<std::int64_t>;

}  // namespace lanefold::cpu
