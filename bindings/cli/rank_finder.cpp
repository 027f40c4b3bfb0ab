#include "rank_finder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "lanefold/lanefold.hpp"

namespace lanefold::cli {
namespace {

constexpr std::uint64_t sign = std::uint64_t{1} << 63;
// For one pass:
constexpr std::int64_t most_kept = 1 << 23;
constexpr std::size_t most_bins = 1 << 21;
/// For up to this many intervals, an expression is the quicker way to drop the other elements.
constexpr std::size_t most_tested = 16;
constexpr std::int64_t widened_at_once = 1 << 16;

}  // namespace

RankFinder::RankFinder(DType type, std::span<const Set> sets)
    : type_(type),
      wide_(detail::is_float(type)    ? DType::float64
            : detail::is_signed(type) ? DType::int64
                                      : DType::uint64),
      searches_(sets.size()) {
  const auto key = [this](const Number& element) {
    std::uint64_t bits = 0;
    element.store(wide_, &bits);
    return key_of(bits);
  };
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const Set& set = sets[i];
    std::vector<std::int64_t> ranks = set.ranks;
    std::ranges::sort(ranks);
    if (!ranks.empty()) searches_[i].narrow_to({set.count, key(set.min), key(set.max)}, 0, ranks);
  }
}

RankFinder::Key RankFinder::key_of(std::uint64_t wide_bits) const {
  if (wide_ != DType::float64) return wide_ == DType::int64 ? wide_bits ^ sign : wide_bits;
  const std::uint64_t minus = 0 - (wide_bits >> 63);
  return sign + (((wide_bits & ~sign) ^ minus) - minus);
}

Number RankFinder::element_of(Key key) const {
  const std::uint64_t bits = wide_ == DType::uint64                 ? key
                             : wide_ == DType::int64 || key >= sign ? key ^ sign
                                                                    : sign | (sign - key);
  return type_ == DType::bool_ ? Number(bits != 0) : Number::load(wide_, &bits);
}

void RankFinder::Search::narrow_to(const Bin& bin, std::int64_t below,
                                   std::vector<std::int64_t> ranks) {
  if (bin.low != bin.high) return open.push_back({bin, below, std::move(ranks)});
  for (const std::int64_t rank : ranks) found[rank] = bin.low;
}

bool RankFinder::start_pass() {
  std::vector<Interval*> all;
  for (Search& search : searches_) {
    search.starts.clear();
    for (Interval& interval : search.open) {
      all.push_back(&interval);
      search.starts.push_back(interval.all.low);
    }
  }
  std::ranges::sort(all, {}, [](const Interval* interval) { return interval->all.count; });
  auto next = all.begin();
  for (std::int64_t room = most_kept; next != all.end() && (*next)->all.count <= room; ++next) {
    room -= (*next)->all.count;
    (*next)->kept.reserve((*next)->all.count);
  }
  for (Interval* interval : std::span(next, all.end())) {
    const std::size_t bins = std::max<std::size_t>(most_bins / (all.end() - next), 2);
    const Key width = interval->all.high - interval->all.low;
    interval->shift = static_cast<int>(std::bit_width(width / bins));
    interval->bins.resize((width >> interval->shift) + 1);
  }
  return !all.empty();
}

/// Adjacent elements, among which are all those of the open intervals.
AnyArray RankFinder::candidates(const Search& search, const AnyExpr& elements) const {
  const auto within = [&](const Interval& first, const Interval& last) {
    return logical_and(elements >= element_of(first.all.low),
                       elements <= element_of(last.all.high));
  };
  const std::vector<Interval>& open = search.open;
  if (open.size() > most_tested) return read(copy_if(elements, within(open.front(), open.back())));
  AnyExpr wanted = within(open.front(), open.front());
  for (const Interval& interval : std::span(open).subspan(1))
    wanted = logical_or(wanted, within(interval, interval));
  return read(copy_if(elements, wanted));
}

void RankFinder::add(std::size_t set, const AnyExpr& elements) {
  std::vector<Interval>& open = searches_[set].open;
  if (open.empty()) return;
  const std::span<const Key> starts = searches_[set].starts;
  const AnyArray all = candidates(searches_[set], elements);
  for (std::int64_t first = 0; first < all.size(); first += widened_at_once) {
    const AnyArray some =
        read(cast(all.slice(0, first, std::min(first + widened_at_once, all.size())), wide_));
    for (const std::uint64_t bits : std::span(static_cast<const Key*>(some.data()), some.size())) {
      const Key key = key_of(bits);
      // The last interval that starts at or below the key, found with no branch to mispredict.
      std::size_t last = 0;
      for (std::size_t left = starts.size(); left > 1; left -= left / 2)
        last += left / 2 * static_cast<std::size_t>(starts[last + left / 2] <= key);
      Interval* own = &open[last];
      if (key < own->all.low || key > own->all.high) continue;
      if (!own->bins.empty()) {
        Bin& bin = own->bins[(key - own->all.low) >> own->shift];
        bin = {bin.count + 1, std::min(bin.low, key), std::max(bin.high, key)};
      } else if (std::ssize(own->kept) <= own->all.count) {
        own->kept.push_back(key);
      }
    }
  }
}

bool RankFinder::Search::take_results(Interval& interval) {
  if (interval.bins.empty()) {
    std::vector<Key>& kept = interval.kept;
    if (std::ssize(kept) != interval.all.count) return false;
    Array<Key> sorted = read(sort(view(kept)));
    for (const std::int64_t rank : interval.ranks)
      found[rank] = sorted.data()[rank - interval.below];
    return true;
  }
  std::int64_t below = interval.below;
  auto rank = interval.ranks.begin();
  for (const Bin& bin : interval.bins) {
    const auto end = std::lower_bound(rank, interval.ranks.end(), below + bin.count);
    if (end != rank) narrow_to(bin, below, {std::exchange(rank, end), end});
    below += bin.count;
  }
  return below == interval.below + interval.all.count;
}

bool RankFinder::finish_pass() {
  for (Search& search : searches_) {
    for (Interval& interval : std::exchange(search.open, {})) {
      if (!search.take_results(interval)) return false;
    }
  }
  return true;
}

Number RankFinder::at(std::size_t set, std::int64_t rank) const {
  return element_of(searches_[set].found.at(rank));
}

}  // namespace lanefold::cli
