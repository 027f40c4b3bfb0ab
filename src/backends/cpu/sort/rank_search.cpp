#include "backends/cpu/sort/rank_search.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "backends/cpu/sort/quicksort.hpp"
#include "portable/order.hpp"

namespace lanefold::cpu {
namespace {

template <class K>
class Search {
 public:
  /// With no levels, it is for the `k`th key.
  Search(const LongSegment& segment, std::span<const double> levels, std::int64_t k,
         std::byte* scratch)
      : segment_(segment),
        sweeps_{segment, sorter_.kernels},
        levels_(levels),
        k_(k),
        memory_(reinterpret_cast<K*>(scratch)),
        capacity_(static_cast<std::int64_t>(
            selection_bytes(segment.length, segment.reader.element_bytes()) / sizeof(K))) {}

  Ranked<K> run() && {
    try_sample();
    std::vector<Interval> crowded{{sweeps_.possible(), 0, segment_.length}};
    std::vector<Interval> sparse;
    while (!crowded.empty() && (result_.count < 0 || open_ranks(0, result_.count) > 0)) {
      const std::size_t n = std::min<std::size_t>(crowded.size(), tuning::most_brackets);
      const std::vector<Interval> some(crowded.end() - n, crowded.end());
      crowded.resize(crowded.size() - n);
      split(some, crowded, sparse);
    }
    std::ranges::sort(sparse, {}, &Interval::below);
    for (std::span<const Interval> rest = sparse; !rest.empty();) rest = keep_some(rest);
    return std::move(result_);
  }

 private:
  /// Keys that have consecutive ranks.
  struct Interval {
    KeyRange<K> range;
    std::int64_t below;
    std::int64_t count;

    [[nodiscard]] std::int64_t end() const { return below + count; }
  };

  /// The first read tells which ranks are wanted.
  void note(Census census) {
    if (std::exchange(result_.count, census.count) >= 0 || census.count == 0) return;
    std::vector<std::int64_t>& ranks = result_.ranks;
    if (levels_.empty()) ranks.push_back(std::min(k_, census.count) - 1);
    for (std::size_t i = 0; i < 2 * levels_.size() && !census.has_nan; ++i) {
      const auto rank =
          static_cast<std::int64_t>(scalar::lf_rank_of(levels_[i / 2], census.count, i % 2 != 0));
      if (ranks.empty() || rank > ranks.back()) ranks.push_back(rank);
    }
    result_.keys.resize(ranks.size());
    is_open_.assign(ranks.size(), 1);
  }

  /// The number of the first wanted rank that is at least this.
  [[nodiscard]] std::ptrdiff_t first_from(std::int64_t rank) const {
    return std::ranges::lower_bound(result_.ranks, rank) - result_.ranks.begin();
  }
  [[nodiscard]] std::int64_t open_ranks(std::int64_t first, std::int64_t end) const {
    return std::count(is_open_.begin() + first_from(first), is_open_.begin() + first_from(end), 1);
  }
  /// Gives `key_of(rank)` to the wanted ranks from `first` to `end`.
  template <class KeyOf>
  void close(std::int64_t first, std::int64_t end, const KeyOf& key_of) {
    for (std::ptrdiff_t i = first_from(first), last = first_from(end); i < last; ++i) {
      result_.keys[i] = key_of(result_.ranks[i]);
      is_open_[i] = 0;
    }
  }

  void sweep(std::span<Bracket<K>> brackets) {
    note(sweeps_.fill(brackets));
    for (const Bracket<K>& bracket : brackets) {
      const std::int64_t first = bracket.below + bracket.at_low;
      const std::int64_t end = first + bracket.between;
      close(bracket.below, first, [&](std::int64_t /*rank*/) { return bracket.range.low; });
      close(end, end + bracket.at_high, [&](std::int64_t /*rank*/) { return bracket.range.high; });
      if (bracket.between > bracket.room || open_ranks(first, end) == 0) continue;
      std::vector<std::int64_t> ranks(result_.ranks.begin() + first_from(first),
                                      result_.ranks.begin() + first_from(end));
      for (std::int64_t& rank : ranks) rank -= first;
      sorter_.select(bracket.kept, bracket.between, ranks, segment_.crew);
      close(first, end, [&](std::int64_t rank) { return bracket.kept[rank - first]; });
    }
  }

  /// Enough that the brackets fit, and more while that saves more in selecting than it costs.
  [[nodiscard]] double draws_for(std::span<const double> levels) const {
    const auto n = static_cast<double>(segment_.length);
    // A bracket's width grows as the root of the sample's size.
    constexpr std::uint64_t root = 1 << 10;
    std::int64_t width = 0;
    for (const double level : levels) {
      width += scalar::lf_bracket_rank(level, root * root, true) -
               scalar::lf_bracket_rank(level, root * root, false);
    }
    const double spread = static_cast<double>(width) / root;
    const double fitting = tuning::bracket_headroom * spread * n / static_cast<double>(capacity_);
    return std::max({fitting * fitting, std::pow(spread * n / tuning::keys_per_draw, 2.0 / 3),
                     tuning::fewest_draws_per_level * static_cast<double>(levels.size())});
  }

  void try_sample() {
    if (levels_.size() > tuning::most_brackets) return;
    double share = static_cast<double>(k_) / static_cast<double>(segment_.length);
    const std::span<const double> levels = levels_.empty() ? std::span(&share, 1) : levels_;
    const auto draws = static_cast<std::int64_t>(draws_for(levels));
    if (draws > std::min(segment_.length / tuning::fewest_keys_per_draw, capacity_)) return;
    const std::int64_t n = sweeps_.sample(memory_, draws);
    if (n == 0) return;
    share = std::min(share * static_cast<double>(draws) / static_cast<double>(n), 1.0);

    std::vector<std::int64_t> ends;
    std::int64_t widths = 0;
    for (const double level : levels) {
      for (const bool upper : {false, true}) {
        ends.push_back(std::clamp<std::int64_t>(scalar::lf_bracket_rank(level, n, upper), -1, n));
        widths += upper ? ends.back() : -ends.back();
      }
    }
    std::vector<std::int64_t> ranks = ends;
    std::erase_if(ranks, [n](std::int64_t rank) { return rank < 0 || rank == n; });
    std::ranges::sort(ranks);
    sorter_.select(memory_, n, ranks, segment_.crew);
    std::vector<Bracket<K>> brackets(levels.size());
    K* free = memory_;
    for (std::size_t i = 0; i < brackets.size(); ++i) {
      const std::int64_t low = ends[2 * i];
      const std::int64_t high = ends[2 * i + 1];
      if (low >= 0) brackets[i].range.low = memory_[low];
      if (high < n) brackets[i].range.high = memory_[high];
      brackets[i].room = capacity_ * (high - low) / widths;
      brackets[i].kept = std::exchange(free, free + brackets[i].room);
    }
    sweep(brackets);
  }

  /// Counts the intervals' keys in bins. Of the bins that have a wanted rank, those that are to be
  /// split again are `crowded`.
  void split(std::span<const Interval> intervals, std::vector<Interval>& crowded,
             std::vector<Interval>& sparse) {
    std::vector<KeyRange<K>> ranges;
    for (const Interval& interval : intervals) ranges.push_back(interval.range);
    const auto fitting = static_cast<std::int64_t>(capacity_ * sizeof(K) / sizeof(Bin<K>) /
                                                   (segment_.crew.helpers + 1));
    // Elements of up to 16 bits are simply counted.
    const std::size_t bytes = segment_.reader.element_bytes();
    const std::int64_t most = bytes <= 2 ? std::int64_t{1} << 8 * bytes : tuning::most_bins;
    const auto each =
        static_cast<std::int64_t>(std::bit_floor(std::min(fitting, most) / intervals.size()));
    auto* bin = reinterpret_cast<Bin<K>*>(memory_);
    note(sweeps_.count(ranges, each, bin));
    for (const Interval& interval : intervals) {
      std::int64_t below = interval.below;
      for (const Bin<K>* end = bin + each; bin < end; below += bin++->count) {
        const std::int64_t wanted = bin->count > 0 ? open_ranks(below, below + bin->count) : 0;
        if (wanted == 0) continue;
        if (bin->range.width() == 0) {
          close(below, below + bin->count, [&](std::int64_t /*rank*/) { return bin->range.low; });
          continue;
        }
        const bool is_crowded =
            bin->count > capacity_ ||
            (bin->count > capacity_ / std::int64_t{tuning::most_brackets} * wanted &&
             bin->count * std::ssize(result_.ranks) > capacity_ * wanted);
        (is_crowded ? crowded : sparse).push_back({bin->range, below, bin->count});
      }
    }
  }

  /// Keeps the keys of as many of the rising intervals as fit, and gives the others.
  std::span<const Interval> keep_some(std::span<const Interval> intervals) {
    std::vector<Bracket<K>> brackets;
    std::int64_t used = 0;
    for (std::int64_t end = 0; !intervals.empty(); intervals = intervals.subspan(1)) {
      const Interval& next = intervals.front();
      // A short gap costs less to keep than another bracket does to test.
      const bool joins = !brackets.empty() && next.below - end <= capacity_ / tuning::gaps_per_read;
      const std::int64_t more = joins ? next.end() - end : next.count;
      if (used + more > capacity_ || (!joins && brackets.size() == tuning::most_brackets)) break;
      if (!joins) brackets.push_back({next.range, memory_ + used});
      brackets.back().range.high = next.range.high;
      brackets.back().room += more;
      used += more;
      end = next.end();
    }
    sweep(brackets);
    return intervals;
  }

  const LongSegment& segment_;
  Quicksort<K> sorter_;
  Sweeps<K> sweeps_;
  std::span<const double> levels_;
  std::int64_t k_;
  K* memory_;  ///< has the sample, the bins or the kept keys
  std::int64_t capacity_;
  Ranked<K> result_;
  std::vector<std::uint8_t> is_open_;  ///< for each rank, whether its key is still to be found
};

}  // namespace

std::size_t selection_bytes(std::int64_t count, std::size_t element_bytes) {
  return std::clamp(count * element_bytes / tuning::input_per_scratch,
                    tuning::least_selection_bytes, tuning::most_selection_bytes) /
         64 * 64;
}

template <class K>
Ranked<K> search_levels(const LongSegment& segment, std::span<const double> levels,
                        std::byte* scratch) {
  return Search<K>(segment, levels, 0, scratch).run();
}

template <class K>
Ranked<K> search_kth(const LongSegment& segment, std::int64_t k, std::byte* scratch) {
  return Search<K>(segment, {}, k, scratch).run();
}

template Ranked<std::int32_t> search_levels(const LongSegment&, std::span<const double>,
                                            std::byte*);
template Ranked<std::int64_t> search_levels(const LongSegment&, std::span<const double>,
                                            std::byte*);
template Ranked<std::int32_t> search_kth(const LongSegment&, std::int64_t, std::byte*);
template Ranked<std::int64_t> search_kth(const LongSegment&, std::int64_t, std::byte*);

}  // namespace lanefold::cpu
