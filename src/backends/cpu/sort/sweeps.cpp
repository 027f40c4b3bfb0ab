#include "backends/cpu/sort/sweeps.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "portable/order.hpp"

namespace lanefold::cpu {
namespace {

constexpr std::int64_t tile = KeyReader::tile;

/// Gives what it was before.
std::int64_t add_shared(std::int64_t& total, std::int64_t more) {
  return std::atomic_ref(total).fetch_add(more, std::memory_order_relaxed);
}

}  // namespace

template <class K>
std::int64_t Sweeps<K>::sample(K* keys, std::int64_t draws) const {
  constexpr std::int64_t batch = tuning::sampled_batch;
  const KeyReader& reader = segment.reader;
  std::int64_t count = 0;
  const auto draw = [&](KeyReader::Cursor& cursor, std::int64_t task) {
    std::array<std::int64_t, batch> room;
    const std::span positions(room.data(), std::min(batch, draws - task * batch));
    std::uint64_t next = task * batch;
    for (std::int64_t& position : positions)
      position = segment.origin +
                 static_cast<std::int64_t>(scalar::lf_sample_position(next++, segment.length));
    const std::int64_t kept = reader.kept_at(cursor, positions);
    std::copy_n(static_cast<const K*>(KeyReader::tile_of(cursor).keys), kept,
                keys + add_shared(count, kept));
  };
  reader.share(segment.arguments, segment.crew, pieces(draws, batch), draw);
  return count;
}

/// Calls `visit(cursor, keys, is_first)` for each tile of a chunk, and then `finish(cursor)`.
template <class K>
template <class Visit, class Finish>
Census Sweeps<K>::read(std::size_t spare_bytes, const Visit& visit, const Finish& finish) const {
  const KeyReader& reader = segment.reader;
  const Chunks chunks(segment.length);
  std::int64_t count = 0;
  std::atomic<bool> has_nan = false;
  const auto read_chunk = [&](KeyReader::Cursor& cursor, std::int64_t chunk) {
    std::int64_t kept = 0;
    for (std::int64_t at = chunks.first(chunk); at < chunks.end(chunk); at += tile) {
      cursor.seen = 0;
      const std::span<K> keys =
          reader.kept<K>(cursor, segment.origin + at, std::min(tile, chunks.end(chunk) - at));
      if ((cursor.seen & saw_nan) != 0 && !keys.empty() && !has_nan &&
          kernels.extremes(keys.data(), std::ssize(keys)).high == reader.coding().nan)
        has_nan = true;
      kept += std::ssize(keys);
      visit(cursor, keys, at == chunks.first(chunk));
    }
    finish(cursor);
    add_shared(count, kept);
  };
  reader.share(segment.arguments, segment.crew, chunks.count, read_chunk, spare_bytes);
  return {count, has_nan};
}

/// Of sorted or constant data, most tiles have no key to keep, and are wholly on one side of each
/// range. A few keys show whether that is worth a look.
template <class K>
bool Sweeps<K>::counted_whole(std::span<const K> keys, std::span<const KeyRange<K>> ranges,
                              Sifted* counts) const {
  const auto is_whole = [ranges](KeyRange<K> own) {
    return std::ranges::all_of(ranges, [own](KeyRange<K> range) {
      return own.high < range.low || own.low > range.high || (own.width() | range.width()) == 0;
    });
  };
  const std::int64_t n = std::ssize(keys);
  if (n == 0) return true;
  KeyRange<K> own{keys.back(), keys.back()};
  for (std::int64_t i = 0; i < 8; ++i) own.add({keys[i * n / 8], keys[i * n / 8]});
  if (!is_whole(own)) return false;
  own = kernels.extremes(keys.data(), n);
  if (!is_whole(own)) return false;
  for (const KeyRange<K> range : ranges) {
    counts->below += own.high < range.low ? n : 0;
    counts++->inside += own.low == range.low ? n : 0;
  }
  return true;
}

template <class K>
Census Sweeps<K>::fill(std::span<Bracket<K>> brackets) const {
  /// What a thread has found since it last handed that on.
  struct Own {
    std::array<Sifted, tuning::most_brackets> counts;
    std::int64_t held;
    std::array<K, 2 * tile + key_slack> keys;  ///< each is in some bracket that is not one key
    std::array<K, 2 * tile + key_slack> between;
  };
  const auto hand_on = [&](KeyReader::Cursor& cursor) {
    Own& own = *reinterpret_cast<Own*>(cursor.spare);
    for (std::size_t i = 0; i < brackets.size(); ++i) {
      Bracket<K>& bracket = brackets[i];
      const Sifted all = std::exchange(own.counts[i], {});
      Sifted inner{all.inside, 0};
      if (const KeyRange<K> range = bracket.range; range.width() > 0 && all.inside > 0) {
        K* out = own.between.data();
        const std::int64_t n = kernels.sift(out, own.keys.data(), own.held, range).inside;
        inner = kernels.sift(out, out, n, {range.low + 1, range.high - 1});
        const std::int64_t first = add_shared(bracket.between, inner.inside);
        if (first + inner.inside <= bracket.room)
          std::copy_n(out, inner.inside, bracket.kept + first);
      }
      add_shared(bracket.below, all.below);
      add_shared(bracket.at_low, inner.below);
      add_shared(bracket.at_high, all.inside - inner.below - inner.inside);
    }
    own.held = 0;
  };
  std::array<KeyRange<K>, tuning::most_brackets> room;
  const std::span ranges(room.data(), brackets.size());
  std::ranges::transform(brackets, ranges.begin(), &Bracket<K>::range);
  const auto visit = [&](KeyReader::Cursor& cursor, std::span<const K> keys, bool is_first) {
    Own& own = *reinterpret_cast<Own*>(cursor.spare);
    if (is_first) {
      own.counts = {};
      own.held = 0;
    }
    if (counted_whole(keys, ranges, own.counts.data())) return;
    own.held += kernels.sift_several(own.keys.data() + own.held, keys.data(), std::ssize(keys),
                                     ranges, own.counts.data());
    if (own.held > tile) hand_on(cursor);
  };
  return read(sizeof(Own), visit, hand_on);
}

template <class K>
Census Sweeps<K>::count(std::span<const KeyRange<K>> ranges, std::int64_t each,
                        Bin<K>* bins) const {
  const std::int64_t size = std::ssize(ranges) * each;
  const auto seats = static_cast<std::int64_t>(segment.crew.helpers + 1);
  const KeyRange<K> all;
  segment.crew.each(seats, [&](std::int64_t seat) {
    std::fill_n(bins + seat * size, size, Bin<K>{0, {all.high, all.low}});
  });
  const auto visit = [&](KeyReader::Cursor& cursor, std::span<const K> keys, bool /*is_first*/) {
    Bin<K>* own = bins + cursor.seat * size;
    for (const KeyRange<K> range : ranges) {
      std::span<const K> inside = keys;
      if (range.width() < possible().width()) {
        K* out = reinterpret_cast<K*>(cursor.spare);
        inside = {out, out + kernels.sift(out, keys.data(), std::ssize(keys), range).inside};
      }
      const auto shift = std::bit_width(range.width() / static_cast<std::uint64_t>(each));
      for (const K key : inside) {
        Bin<K>& bin = own[KeyRange<K>{range.low, key}.width() >> shift];
        ++bin.count;
        // These are soon rare, and cost less than a store.
        if (key < bin.range.low) [[unlikely]]
          bin.range.low = key;
        if (key > bin.range.high) [[unlikely]]
          bin.range.high = key;
      }
      own += each;
    }
  };
  const Census census = read((tile + key_slack) * sizeof(K), visit, Body::nothing);
  for (const Bin<K>* more = bins + size; more < bins + seats * size;) {
    for (Bin<K>* bin = bins; bin < bins + size; ++bin, ++more) {
      bin->count += more->count;
      bin->range.add(more->range);
    }
  }
  return census;
}

template struct Sweeps<std::int32_t>;
template struct Sweeps<std::int64_t>;

}  // namespace lanefold::cpu
