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
  constexpr std::int64_t ahead = 16;
  const KeyReader& reader = segment.reader;
  const auto position = [this](std::int64_t draw) {
    return segment.origin +
           static_cast<std::int64_t>(scalar::lf_sample_position(draw, segment.length));
  };
  std::int64_t count = 0;
  const auto draw = [&](KeyReader::Cursor& cursor, std::int64_t task) {
    const KeyReader::Tile own = KeyReader::tile_of(cursor);
    K* drawn = static_cast<K*>(own.keys);
    const std::int64_t n = std::min(batch, draws - task * batch);
    for (std::int64_t i = 0; i < n; ++i) {
      reader.prefetch_at(cursor, position(task * batch + i + ahead));
      reader.read(cursor, position(task * batch + i), 1, {drawn + i, own.keep + i});
    }
    const std::int64_t kept = reader.drop_masked(drawn, own.keep, n);
    std::copy_n(drawn, kept, keys + add_shared(count, kept));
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

template <class K>
Census Sweeps<K>::fill(std::span<Bracket<K>> brackets) const {
  /// A thread's share of a bracket, since it last handed that on.
  struct Own {
    std::int64_t below;
    std::int64_t at_low;
    std::int64_t between;
    std::int64_t at_high;
    std::array<K, tile + tile / 4 + key_slack> kept;
  };
  const auto hand_on = [](Own& own, Bracket<K>& bracket) {
    add_shared(bracket.below, std::exchange(own.below, 0));
    add_shared(bracket.at_low, std::exchange(own.at_low, 0));
    add_shared(bracket.at_high, std::exchange(own.at_high, 0));
    const std::int64_t n = std::exchange(own.between, 0);
    const std::int64_t first = add_shared(bracket.between, n);
    if (first + n <= bracket.room) std::copy_n(own.kept.data(), n, bracket.kept + first);
  };
  const auto visit = [&](KeyReader::Cursor& cursor, std::span<const K> keys, bool is_first) {
    Own* own = reinterpret_cast<Own*>(cursor.spare);
    for (Bracket<K>& bracket : brackets) {
      if (is_first) own->below = own->at_low = own->between = own->at_high = 0;
      const KeyRange<K> range = bracket.range;
      K* out = own->kept.data() + own->between;
      const Sifted all = kernels.sift(out, keys.data(), std::ssize(keys), range);
      // Between equal ends, the range is empty.
      const Sifted inner =
          range.width() == 0 ? Sifted{all.inside, 0}
                             : kernels.sift(out, out, all.inside, {range.low + 1, range.high - 1});
      own->below += all.below;
      own->at_low += inner.below;
      own->between += inner.inside;
      own->at_high += all.inside - inner.below - inner.inside;
      if (own->between > tile / 4) hand_on(*own, bracket);
      ++own;
    }
  };
  const auto finish = [&](KeyReader::Cursor& cursor) {
    Own* own = reinterpret_cast<Own*>(cursor.spare);
    for (Bracket<K>& bracket : brackets) hand_on(*own++, bracket);
  };
  return read(brackets.size() * sizeof(Own), visit, finish);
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
      if (range.width() != all.width()) {
        K* out = reinterpret_cast<K*>(cursor.spare);
        inside = {out, out + kernels.sift(out, keys.data(), std::ssize(keys), range).inside};
      }
      const auto shift = std::bit_width(range.width() / static_cast<std::uint64_t>(each));
      for (const K key : inside) {
        Bin<K>& bin = own[KeyRange<K>{range.low, key}.width() >> shift];
        ++bin.count;
        bin.range = {std::min(bin.range.low, key), std::max(bin.range.high, key)};
      }
      own += each;
    }
  };
  const Census census = read((tile + key_slack) * sizeof(K), visit, Body::nothing);
  for (const Bin<K>* more = bins + size; more < bins + seats * size;) {
    for (Bin<K>* bin = bins; bin < bins + size; ++bin, ++more) {
      bin->count += more->count;
      bin->range = {std::min(bin->range.low, more->range.low),
                    std::max(bin->range.high, more->range.high)};
    }
  }
  return census;
}

template struct Sweeps<std::int32_t>;
template struct Sweeps<std::int64_t>;

}  // namespace lanefold::cpu
