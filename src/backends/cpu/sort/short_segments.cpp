// A thread stores the keys of a block of whole segments, and orders each in its cache.
#include <algorithm>
#include <cstring>

#include "backends/cpu/run/regions.hpp"
#include "backends/cpu/sort/inexact_keys.hpp"
#include "backends/cpu/sort/order_kernel.hpp"
#include "backends/cpu/sort/stable_order.hpp"
#include "portable/order.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

std::int64_t values_of_segment(const detail::Ordering& ordering) {
  return ordering.levels >= 0 ? 2 * ordering.length : ordering.length;
}

/// Segments that a thread takes together.
std::int64_t plain_block(const Pass& pass) {
  const std::int64_t each = std::max(pass.segment_length(), values_of_segment(*pass.ordering));
  return std::clamp<std::int64_t>(tuning::ordered_block / each, 1, pass.segments());
}

/// The same where they lie side by side, so that a block has whole cache lines.
std::int64_t wide_block(const Pass& pass) {
  const auto bytes = static_cast<std::int64_t>(itemsize(pass.body.code[pass.ordering->value].type));
  const std::int64_t fitting = tuning::staged_order_bytes / bytes /
                               std::max(pass.segment_length(), values_of_segment(*pass.ordering));
  return std::min({std::max(plain_block(pass), tuning::staged_run_bytes / bytes), fitting,
                   pass.shape[pass.segment_rank - 1],
                   pieces(pass.segments(), helpers_for(pass.count()) + 1)});
}

/// For a pass that loads along its segments.
std::int64_t block_for_results(const Pass& pass) {
  const auto is_across = [](detail::ListTarget list) { return list.operand >= 0 && list.step > 1; };
  const bool widens = pass.segment_rank > 0 &&
                      (is_across(pass.ordering->values) || is_across(pass.ordering->indices));
  return std::max(plain_block(pass), widens ? wide_block(pass) : 1);
}

/// For segments that lie side by side.
std::optional<Stager> stager_of(const Pass& pass) {
  const int axis = pass.segment_rank - 1;
  if (axis < 0 || axis != pass.shape.rank() - 2 || Stager::row_axis(pass) != axis)
    return std::nullopt;
  const std::int64_t length = pass.shape[axis + 1];
  const std::int64_t rows = wide_block(pass);
  if (rows < 2 || rows * length < tuning::shortest_staged_run) return std::nullopt;
  return Stager(pass, rows, length);
}

template <class K>
class ShortSegments final : public OrderKernel {
 public:
  ShortSegments(const Pass& pass, std::optional<Isa> target)
      : OrderKernel(pass, stager_of(pass), target),
        block_(reader_.stager() ? reader_.stager()->block(0).rows : block_for_results(pass)),
        blocks_(reader_.stager() ? reader_.stager()->blocks() : pieces(segments_, block_)),
        results_(values_of_segment(ordering_)),
        crew_{std::min<std::size_t>(
            helpers_for(std::max(length_, results_) * segments_ * tuning::ordered_weight),
            blocks_ - 1)},
        chooses_(!has_levels() && 2 * results_ <= length_ && length_ > tuning::longest_unchosen) {
    const bool has_places = !has_levels() && !only_sorts();
    Regions own;
    keys_ = own.add<K>(block_ * length_);
    keep_ = own.add<std::uint8_t>(reader_.is_masked() ? block_ * length_ : 0);
    firsts_ = only_sorts() ? keys_ : own.add<K>(block_ * results_);
    elements_ = own.add<std::byte>(block_ * results_ * reader_.element_bytes());
    // A segment's places may run on into the next one's, which come later.
    indices_of_block_ = own.add<std::int64_t>(
        has_places ? block_ * results_ + (chooses_ ? results_ : length_) : block_);
    ranks_ = own.add<std::int64_t>(has_levels() && results_ < length_ ? results_ : 0);
    work_ = own.add<K>(chooses_ ? order_.work_to_choose(length_) : 0);
    chosen_ = own.add<std::int64_t>(chooses_ ? results_ : 0);
    positions_ = own.add<std::int32_t>(has_places && reader_.is_masked() ? length_ : 0);
    seat_bytes_ = own.bytes;
  }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return (crew_.helpers + 1) * seat_bytes_;
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    reader_.share(arguments, crew_, blocks_, [&](KeyReader::Cursor& cursor, std::int64_t block) {
      Job job{arguments, cursor, arguments.scratch + cursor.seat * seat_bytes_};
      read(job, block);
      for (std::int64_t row = 0; row < job.rows; ++row) {
        if (has_levels()) {
          take_levels(job, row);
        } else if (only_sorts()) {
          order_.of_keys.sort(keys_.in(job.memory) + row * length_, length_);
        } else {
          take_firsts(job, row);
        }
      }
      write(job);
    });
  }

 private:
  struct Job {
    const Arguments& arguments;
    KeyReader::Cursor& cursor;
    std::byte* memory;
    std::int64_t segment = 0;
    std::int64_t rows = 0;
    std::int64_t ranked = 0;  ///< the number of elements that `ranks_` are for
  };

  void read(Job& job, std::int64_t index) const {
    job.cursor.seen = 0;
    job.segment = index * block_;
    job.rows = std::min(block_, segments_ - job.segment);
    if (reader_.stager()) {
      const Block block = reader_.stager()->block(index);
      reader_.stage(job.cursor, block);
      job.segment = block.first / length_;
      job.rows = block.rows;
    }
    reader_.read(job.cursor, job.segment * length_, job.rows * length_,
                 {keys_.in(job.memory), keep_.in(job.memory)});
  }

  void take_levels(Job& job, std::int64_t row) const {
    K* keys = keys_.in(job.memory) + row * length_;
    K* out = firsts_.in(job.memory) + row * results_;
    const std::int64_t n = reader_.drop_masked(keys, keep_.in(job.memory) + row * length_, length_);
    indices_of_block_.in(job.memory)[row] = n;
    if (n == 0 || ((job.cursor.seen & saw_nan) != 0 &&
                   order_.of_keys.extremes(keys, n).high == reader_.coding().nan)) {
      std::fill_n(out, results_, reader_.coding().blank);
      return;
    }
    const std::span<const double> all = levels(job.arguments);
    const auto rank = [&](std::size_t level, bool upper) {
      return static_cast<std::int64_t>(scalar::lf_rank_of(all[level], n, upper));
    };
    if (results_ >= n || n <= order_.of_keys.kernels.few) {
      order_.of_keys.sort(keys, n);
    } else {
      std::int64_t* ranks = ranks_.in(job.memory);
      if (std::exchange(job.ranked, n) != n) {
        for (std::int64_t i = 0; i < results_; ++i) ranks[i] = rank(i / 2, i % 2 != 0);
        order_.of_words.sort(ranks, results_);
      }
      order_.of_keys.select(keys, n, {ranks, ranks + results_});
    }
    for (std::size_t level = 0; level < all.size(); ++level) {
      out[level] = keys[rank(level, false)];
      out[all.size() + level] = keys[rank(level, true)];
    }
  }

  void take_firsts(const Job& job, std::int64_t row) const {
    K* keys = keys_.in(job.memory) + row * length_;
    const std::uint8_t* keep = keep_.in(job.memory) + row * length_;
    std::int64_t* places = indices_of_block_.in(job.memory) + row * results_;
    const std::int64_t n = reader_.drop_masked(keys, keep, length_);
    const std::int64_t k = std::min(results_, n);
    if (chooses_ && k < n) {
      K* work = work_.in(job.memory);
      std::int64_t* chosen = chosen_.in(job.memory);
      order_.choose(chosen, keys, n, k, work);
      for (std::int64_t i = 0; i < k; ++i) work[i] = keys[chosen[i]];
      order_.order(places, work, k);
      for (std::int64_t i = 0; i < k; ++i) places[i] = chosen[places[i]];
    } else {
      order_.order(places, keys, n);
    }
    if (values_.is_wanted()) {
      K* out = firsts_.in(job.memory) + row * results_;
      for (std::int64_t i = 0; i < k; ++i) out[i] = keys[places[i]];
      std::fill(out + k, out + results_, reader_.coding().blank);
    }
    if (n == length_) return;
    std::int32_t* positions = positions_.in(job.memory);
    for (std::int32_t i = 0, kept = 0; i < length_; kept += keep[i++]) positions[kept] = i;
    for (std::int64_t i = 0; i < k; ++i) places[i] = positions[places[i]];
    std::fill(places + k, places + results_, -1);
  }

  /// Puts the row's own zeros and NaNs among its results.
  void restore(const Job& job, std::int64_t row) const {
    const std::size_t bytes = reader_.element_bytes();
    const std::int64_t origin = (job.segment + row) * length_;
    const std::int64_t* positions =
        only_sorts() ? nullptr : indices_of_block_.in(job.memory) + row * results_;
    std::int64_t n = results_;
    while (positions != nullptr && n > 0 && positions[n - 1] < 0) --n;
    const auto reread = [&](unsigned kind, std::int64_t first, std::int64_t count) {
      std::byte* out = elements_.in(job.memory) + (row * results_ + first) * bytes;
      if (positions != nullptr)
        return copy_elements(reader_, job.cursor, origin, positions + first, count, out);
      for (std::int64_t at = 0; at < length_ && count > 0; at += KeyReader::tile) {
        const std::int64_t found =
            std::min(count, reader_.matching(job.cursor, origin + at,
                                             std::min(KeyReader::tile, length_ - at), kind));
        std::memcpy(out, KeyReader::tile_of(job.cursor).elements, found * bytes);
        out += found * bytes;
        count -= found;
      }
    };
    for_inexact_runs(reader_, job.cursor.seen, firsts_.in(job.memory) + row * results_, n, reread);
  }

  void write(const Job& job) const {
    indices_.write_lists(job.arguments, job.segment, job.rows, has_levels() ? 1 : results_,
                         indices_of_block_.in(job.memory));
    if (!values_.is_wanted()) return;
    decode(elements_.in(job.memory), firsts_.in(job.memory), job.rows * results_);
    for (std::int64_t row = 0; row < job.rows && job.cursor.seen != 0 && !has_levels(); ++row)
      restore(job, row);
    values_.write_lists(job.arguments, job.segment, job.rows, results_, elements_.in(job.memory));
  }

  StableOrder<K> order_;
  std::int64_t block_;
  std::int64_t blocks_;
  std::int64_t results_;  ///< values of each segment
  Crew crew_;
  bool chooses_;  ///< whether it finds the first elements before it orders them
  // For a block:
  Region<K> keys_;
  Region<std::uint8_t> keep_;
  Region<K> firsts_;  ///< the results' keys
  Region<std::byte> elements_;
  Region<std::int64_t> indices_of_block_;
  // For a segment:
  Region<std::int64_t> ranks_;
  Region<K> work_;
  Region<std::int64_t> chosen_;
  Region<std::int32_t> positions_;  ///< of the elements that the mask keeps
  std::size_t seat_bytes_;
};

}  // namespace

template <class K>
std::unique_ptr<detail::Kernel> make_short_segments(const Pass& pass, std::optional<Isa> target) {
  return std::make_unique<ShortSegments<K>>(pass, target);
}

template std::unique_ptr<detail::Kernel> make_short_segments<std::int32_t>(const Pass&,
                                                                           std::optional<Isa>);
template std::unique_ptr<detail::Kernel> make_short_segments<std::int64_t>(const Pass&,
                                                                           std::optional<Isa>);

}  // namespace lanefold::cpu
