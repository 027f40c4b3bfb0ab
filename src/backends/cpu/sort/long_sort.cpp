// Sorts long segments, or their first k elements. Keys and places lie in the results where they
// can.
#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "backends/cpu/sort/first_keys.hpp"
#include "backends/cpu/sort/inexact_keys.hpp"
#include "backends/cpu/sort/order_kernel.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;

constexpr std::int64_t tile = KeyReader::tile;

template <class K>
class LongSort final : public OrderKernel {
 public:
  LongSort(const detail::Pass& pass, std::optional<Isa> target)
      : OrderKernel(pass, std::nullopt, target), crew_{helpers_for(length_)} {
    const std::int64_t k = ordering_.length;
    if (reader_.is_masked() || k <= length_ / 2)
      firsts_.emplace(length_, k, reader_.element_bytes());
    const std::int64_t stored = firsts_ ? k : length_;
    keys_in_values_ = only_sorts() && values_.is_dense(sizeof(K));
    places_in_indices_ = stored == k && indices_.is_dense(sizeof(std::int64_t));
    Regions regions{firsts_ ? firsts_->scratch_bytes() : 0};
    keys_ = regions.add<K>(keys_in_values_ ? 0 : stored);
    positions_ = regions.add<std::int64_t>(firsts_ ? k : 0);
    places_ = regions.add<std::int64_t>(only_sorts() || places_in_indices_ ? 0 : stored);
    scratch_bytes_ = regions.bytes;
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_bytes_; }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    for (std::int64_t number = 0; number < segments_; ++number) {
      const LongSegment segment{reader_, arguments, crew_, number * length_, length_};
      if (only_sorts()) {
        sort_values(segment, number);
      } else {
        sort_places(segment, number);
      }
    }
  }

 private:
  unsigned read_all(const LongSegment& segment, K* keys) const {
    const Chunks chunks(length_);
    return reader_.share(
        segment.arguments, crew_, chunks.count, [&](KeyReader::Cursor& cursor, std::int64_t chunk) {
          const std::int64_t first = chunks.first(chunk);
          reader_.read(cursor, segment.origin + first, chunks.end(chunk) - first, {keys + first});
        });
  }

  void sort_values(const LongSegment& segment, std::int64_t number) const {
    const Arguments& arguments = segment.arguments;
    K* keys = keys_in_values_ ? reinterpret_cast<K*>(values_.address(arguments, number))
                              : keys_.in(arguments.scratch);
    const unsigned seen = read_all(segment, keys);
    order_.of_keys.sort(keys, length_, crew_);
    std::vector<std::tuple<unsigned, std::int64_t, std::int64_t>> runs;
    for_inexact_runs(reader_, seen, keys, length_,
                     [&](unsigned kind, std::int64_t first, std::int64_t n) {
                       runs.emplace_back(kind, first, first + n);
                     });
    crew_.cover(length_, [&](std::int64_t first, std::int64_t end) {
      if (keys_in_values_) return decode(keys + first, keys + first, end - first);
      std::array<K, tile> elements;
      for (; first < end; first += tile) {
        decode(elements.data(), keys + first, std::min(tile, end - first));
        values_.write(arguments, number, first, std::min(tile, end - first), elements.data());
      }
    });
    for (const auto& [kind, first, end] : runs) restore(segment, number, kind, first, end);
  }

  /// Copies the zeros or the NaNs to the results from `first` to `end`. Several threads
  /// must count them first.
  void restore(const LongSegment& segment, std::int64_t number, unsigned kind, std::int64_t first,
               std::int64_t end) const {
    const Chunks chunks(length_);
    std::array<std::int64_t, tuning::most_chunks + 1> starts{first};
    for (const bool copies : {false, true}) {
      const bool counts = copies == (crew_.helpers == 0);
      const auto visit = [&](KeyReader::Cursor& cursor, std::int64_t chunk) {
        std::int64_t next = copies ? starts[chunk] : 0;
        const std::int64_t last = counts ? end : starts[chunk + 1];
        for (std::int64_t at = chunks.first(chunk); at < chunks.end(chunk) && next < last;
             at += tile) {
          const std::int64_t n =
              std::min(last - next, reader_.matching(cursor, segment.origin + at,
                                                     std::min(tile, chunks.end(chunk) - at), kind));
          if (copies)
            values_.write(segment.arguments, number, next, n, KeyReader::tile_of(cursor).elements);
          next += n;
        }
        if (counts) starts[chunk + 1] = next;
      };
      if (copies || counts) reader_.share(segment.arguments, crew_, chunks.count, visit);
      for (std::int64_t chunk = 0; !copies && chunk < chunks.count; ++chunk)
        starts[chunk + 1] = std::min(starts[chunk] + starts[chunk + 1], end);
    }
  }

  void sort_places(const LongSegment& segment, std::int64_t number) const {
    const Arguments& arguments = segment.arguments;
    K* keys = keys_.in(arguments.scratch);
    std::int64_t* positions = positions_.in(arguments.scratch);
    std::int64_t* places =
        places_in_indices_ ? reinterpret_cast<std::int64_t*>(indices_.address(arguments, number))
                           : places_.in(arguments.scratch);
    const auto found = firsts_ ? firsts_->find(segment, keys, positions, arguments.scratch)
                               : typename FirstKeys<K>::Found{length_, read_all(segment, keys)};
    order_.order(places, keys, found.count, crew_);
    if (places_in_indices_ && !firsts_ && !values_.is_wanted()) return;

    const auto write = [&](KeyReader::Cursor& cursor, std::int64_t task) {
      const std::int64_t first = task * tile;
      const std::int64_t n = std::min(tile, ordering_.length - first);
      const std::int64_t real = std::clamp<std::int64_t>(found.count - first, 0, n);
      std::int64_t* own = places + first;
      K* own_keys = reinterpret_cast<K*>(cursor.spare);
      for (std::int64_t i = 0; i < real && values_.is_wanted(); ++i) own_keys[i] = keys[own[i]];
      for (std::int64_t i = 0; i < real && firsts_; ++i) own[i] = positions[own[i]];
      std::fill(own + real, own + n, -1);
      if (!places_in_indices_) indices_.write(arguments, number, first, n, own);
      if (!values_.is_wanted()) return;
      std::fill(own_keys + real, own_keys + n, reader_.coding().blank);
      auto* elements = reinterpret_cast<std::byte*>(own_keys + tile);
      decode(elements, own_keys, n);
      for_inexact_runs(reader_, found.seen, own_keys, real,
                       [&](unsigned /*kind*/, std::int64_t start, std::int64_t count) {
                         copy_elements(reader_, cursor, segment.origin, own + start, count,
                                       elements + start * reader_.element_bytes());
                       });
      values_.write(arguments, number, first, n, elements);
    };
    reader_.share(arguments, crew_, pieces(ordering_.length, tile), write, 2 * tile * sizeof(K));
  }

  StableOrder<K> order_;
  Crew crew_;
  std::optional<FirstKeys<K>> firsts_;  ///< unless all the keys are stored
  bool keys_in_values_;
  bool places_in_indices_;
  Region<K> keys_;
  Region<std::int64_t> positions_;  ///< of the first keys
  Region<std::int64_t> places_;     ///< in `keys_`
  std::size_t scratch_bytes_;
};

}  // namespace

template <class K>
std::unique_ptr<detail::Kernel> make_long_sort(const detail::Pass& pass,
                                               std::optional<Isa> target) {
  return std::make_unique<LongSort<K>>(pass, target);
}

template std::unique_ptr<detail::Kernel> make_long_sort<std::int32_t>(const detail::Pass&,
                                                                      std::optional<Isa>);
template std::unique_ptr<detail::Kernel> make_long_sort<std::int64_t>(const detail::Pass&,
                                                                      std::optional<Isa>);

}  // namespace lanefold::cpu
