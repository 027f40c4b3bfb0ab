#include "backends/gpu/order/grid.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "backends/gpu/order/geometry.hpp"
#include "backends/gpu/stepped.hpp"

namespace lanefold::gpu {
namespace {

using detail::Ordering;

using i64 = std::int64_t;
#include "backends/gpu/order/launch.h"

/// Less data is read again in less time than the launches of a sample take. A CPU, whose groups
/// have one thread, gains much sooner.
constexpr std::int64_t fewest_sampled = 1 << 23;
constexpr std::int64_t fewest_sampled_by_a_cpu = 1 << 18;

/// Kept entries are numbered in 32 bits, with room for all that one group could try to keep.
constexpr double most_kept = 1 << 30;

/// How a selection keeps its scratch small.
struct Sample {
  std::int64_t draws = 0;
  std::int64_t room = 0;  ///< for the kept entries of a segment
};

Sample sample_for(const Ordering& ordering, const Geometry& geometry, std::int64_t segments,
                  std::int64_t length) {
  const auto most_draws = std::int64_t{1} << (geometry.ranks > 4 ? 20 : 18);
  const std::int64_t draws = std::min(length / 32, most_draws);
  const auto size = static_cast<double>(length);
  // Each is what lf_bracket_rank lets through, and some more.
  const bool is_quantile = ordering.levels >= 0;
  const double expected =
      is_quantile
          ? static_cast<double>(std::min<std::int64_t>(ordering.length, geometry.ranks / 2)) * 4.7 *
                size / std::sqrt(static_cast<double>(draws))
          : 2 * static_cast<double>(ordering.length) + 16 * size / static_cast<double>(draws);
  const double most =
      std::min(size / (is_quantile ? 14 : 40), most_kept / static_cast<double>(segments));
  if (1.2 * expected > most) return {};
  // Sorted data gives a group whole pieces, so the room is well above the mean.
  return {draws, static_cast<std::int64_t>(std::min(most, (is_quantile ? 4 : 128) * expected))};
}

class OrderGrid final : public Steps {
 public:
  OrderGrid(const detail::Pass& pass, const Geometry& geometry, int multiprocessors);

 private:
  void plan_sort(const Ordering& ordering, const Geometry& geometry);
  void plan_selection(const Ordering& ordering, const Geometry& geometry);
  /// Launches `step` with the arguments as they are now.
  void add(int step, std::int64_t groups) {
    next_.step = step;
    add_launch(next_, groups);
  }

  EntryFormat format_;
  lf_launch next_;
};

OrderGrid::OrderGrid(const detail::Pass& pass, const Geometry& geometry, int multiprocessors)
    : format_(pass), next_{} {
  const Ordering& ordering = *pass.ordering;
  next_.segments = pass.segments();
  next_.length = format_.length;
  next_.results = ordering.length;
  next_.value_step = ordering.values.step;
  next_.index_step = ordering.indices.step;
  if (geometry.skeleton == Skeleton::sorted_tiles) {
    add(lf_sort_tiles, units(next_.segments, geometry.tile_entries >> geometry.row_bits));
    return;
  }
  // A group's counters have 32 bits.
  const std::int64_t tiles = units(next_.length, std::max<std::int64_t>(geometry.tile(), 4096));
  next_.splits = std::clamp(std::int64_t{multiprocessors} * geometry.resident / next_.segments,
                            units(next_.length, std::int64_t{1} << 30), tiles);
  if (geometry.skeleton == Skeleton::radix_sort) {
    plan_sort(ordering, geometry);
  } else {
    plan_selection(ordering, geometry);
  }
}

void OrderGrid::plan_sort(const Ordering& ordering, const Geometry& geometry) {
  next_.span = units(units(next_.length, next_.splits), geometry.tile()) * geometry.tile();
  next_.splits = units(next_.length, next_.span);
  const std::int64_t groups = next_.segments * next_.splits;
  next_.counters = reserve(groups * LF_RADIX, sizeof(std::uint32_t));
  next_.sizes = reserve(next_.segments, format_.position_bytes);

  const bool is_whole = ordering.levels < 0 && ordering.mask < 0 && next_.results == next_.length;
  const std::int64_t count = next_.segments * next_.length;
  const bool has_positions = format_.has_positions(ordering, geometry.skeleton);
  std::array<std::array<std::int64_t, 2>, 2> buffers{};
  for (int i = 0; i < std::min(format_.key_bytes - (is_whole ? 1 : 0), 2); ++i)
    buffers[i] = {reserve(count, format_.key_bytes),
                  reserve(has_positions ? count : 0, format_.position_bytes)};

  for (; next_.round < format_.key_bytes; ++next_.round) {
    const auto [bits, positions] = buffers[next_.round % 2];
    next_.to = is_whole && next_.round + 1 == format_.key_bytes ? -1 : bits;
    next_.to_positions = positions;
    add(lf_count_digits, groups);
    add(lf_scatter, groups);
    next_.from = bits;
    next_.from_positions = positions;
  }
  if (!is_whole) add(lf_read_sorted, groups);
}

void OrderGrid::plan_selection(const Ordering& ordering, const Geometry& geometry) {
  const bool is_quantile = ordering.levels >= 0;
  const std::int64_t levels = is_quantile ? ordering.length : 1;
  const int at_once = std::max(geometry.ranks / 2, 1);
  const std::int64_t segments = next_.segments;
  if (geometry.is_alone) {
    for (; next_.round < levels; next_.round += at_once) add(lf_select_alone, segments);
    return;
  }

  // One round finds a key of one byte.
  const bool pays = segments * next_.length >=
                        (geometry.threads > 1 ? fewest_sampled : fewest_sampled_by_a_cpu) &&
                    (format_.key_bytes > 1 || !is_quantile);
  Sample sample = pays ? sample_for(ordering, geometry, segments, next_.length) : Sample{};
  const std::int64_t groups = segments * next_.splits;
  if (sample.draws > 0) {
    next_.span = std::max(sample.room / next_.splits,
                          units(sample.draws, next_.splits * geometry.threads) * geometry.threads);
  }
  reserve(groups * next_.span, format_.key_bytes);
  next_.counters = reserve(segments * LF_ALL_COUNTERS, sizeof(std::uint64_t));
  next_.sizes = reserve(groups, sizeof(std::uint32_t));
  next_.searches = reserve(segments, LF_SEARCH_BYTES);
  if (!is_quantile) {
    next_.from_positions = reserve(groups * next_.span, format_.position_bytes);
    next_.to = reserve(segments * geometry.tile_entries, format_.key_bytes);
    next_.to_positions = reserve(segments * geometry.tile_entries, format_.position_bytes);
  }

  // The open ranges share the counters.
  const int bits = LF_COUNTER_BITS - std::countr_zero(static_cast<unsigned>(geometry.ranks));
  const auto search = [&](bool is_fresh) {
    const int key_bits = 8 * format_.key_bytes;
    std::int64_t rounds =
        is_fresh ? 1 + units(std::max(key_bits - LF_COUNTER_BITS, 0), bits) : units(key_bits, bits);
    // One round of positions bounds a sample well enough, and the results need no closer bound than
    // the room that their tile has to spare.
    const std::int64_t stretches =
        units(next_.length, std::max<std::int64_t>(geometry.tile_entries - next_.results, 1));
    if (!is_quantile)
      rounds += next_.draws > 0
                    ? 1
                    : units(std::bit_width(static_cast<std::uint64_t>(stretches)) + 1, bits);
    for (; rounds > 0; --rounds) {
      add(lf_count_ranges, groups);
      add(lf_narrow_ranges, segments);
    }
  };
  for (; next_.round < levels; next_.round += at_once) {
    next_.draws = sample.draws;
    add(lf_draw_sample, sample.draws > 0 ? groups : segments);
    search(true);
    if (sample.draws > 0) {
      next_.draws = 0;
      add(lf_filter, groups);
      add(lf_resolve, segments);
      search(false);
    }
    if (!is_quantile) add(lf_collect, groups);
    add(lf_write_selected, segments);
  }
}

}  // namespace

std::unique_ptr<Launches> order_launches(const detail::Pass& pass, const Geometry& geometry,
                                         int multiprocessors) {
  return std::make_unique<OrderGrid>(pass, geometry, multiprocessors);
}

}  // namespace lanefold::gpu
