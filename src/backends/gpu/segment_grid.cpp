#include "backends/gpu/segment_grid.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ir/counters.hpp"
#include "planner/axes.hpp"

namespace lanefold::gpu {
namespace {

/// On an H200, half as many do as well, and twice as many lose up to 14% to their merges.
constexpr std::int64_t threads_per_multiprocessor = 2048;
constexpr std::int64_t shortest_work_item = 32;
constexpr std::int64_t most_turning_groups = 1 << 20;
constexpr int merge_subgroup = 32;
constexpr std::int64_t merged_per_thread = 8;
/// A segment of a scan that is shared is read twice, so that must gain several times the threads.
constexpr std::int64_t fewest_scan_splits = 5;
/// One subgroup goes through all the totals of a segment.
constexpr std::int64_t most_scan_splits = 8192;

std::int64_t bits_of(std::int64_t subgroup) { return std::bit_width<std::uint64_t>(subgroup - 1); }

}  // namespace

SegmentGrid::SegmentGrid(const detail::Pass& pass, const Geometry& geometry, int multiprocessors)
    : turn_(std::int64_t{geometry.threads} * geometry.rows_per_thread),
      takes_turns_(geometry.takes_turns) {
  const std::int64_t segments = pass.segments();
  const std::int64_t length = pass.segment_length();
  if (geometry.skeleton == Skeleton::rows) {
    launches_.push_back({segments, length, 0, 0, 1, 0, 0, 0, SegmentLaunch::elements});
    turn_ = geometry.rows_of_group();
    cluster_ = geometry.cluster;
    return;
  }
  const std::size_t state = pass.prefix ? carry_bytes(pass) : saved_bytes(pass);

  // Enough threads to fill the device, but few enough that their states are a small share of the
  // traffic.
  const std::int64_t wanted =
      multiprocessors * threads_per_multiprocessor / segments / geometry.subgroup;
  const std::int64_t most =
      length / std::max<std::int64_t>(shortest_work_item * geometry.subgroup, 2 * state);
  std::int64_t splits =
      std::max<std::int64_t>({std::min(wanted, most), fewest_digit_sets(pass, length), 1});
  if (pass.prefix) splits = wanted < fewest_scan_splits ? 1 : std::min(splits, most_scan_splits);
  const std::int64_t batch = std::int64_t{geometry.depth} * geometry.subgroup;
  const std::int64_t span = units(units(length, splits), batch) * batch;
  if (splits > 1) splits = units(length, span);

  const SegmentLaunch elements{segments,
                               length,
                               detail::segments_interleave(pass) ? 1 : 0,
                               bits_of(geometry.subgroup),
                               splits,
                               span,
                               0,
                               0,
                               SegmentLaunch::elements};
  // A merge of `earlier` splits, by subgroups no larger than have work.
  const auto merge = [&](std::int64_t earlier) {
    SegmentLaunch launch = elements;
    launch.segments_first = 0;
    launch.subgroup_bits = bits_of(
        std::min<std::int64_t>({units(earlier, merged_per_thread),
                                pass.exact_folds() > 0 ? 1 : merge_subgroup, geometry.threads}));
    launch.splits = pass.prefix ? 1 : units(earlier, 2 * merged_per_thread << launch.subgroup_bits);
    launch.span = earlier;
    launch.phase = SegmentLaunch::merge;
    return launch;
  };
  if (pass.prefix && splits > 1) {
    launches_ = {elements, merge(splits)};
    launches_.front().phase = SegmentLaunch::totals;
  }
  launches_.push_back(elements);
  std::int64_t saved = splits > 1 ? segments * splits : 0;
  while (!pass.folds.empty() && launches_.back().splits > 1) {
    SegmentLaunch launch = merge(launches_.back().splits);
    launch.source = launches_.back().target;
    launch.target = saved;
    if (launch.splits > 1) saved += segments * launch.splits;
    launches_.push_back(launch);
  }
  scratch_bytes_ = static_cast<std::size_t>(saved) * state;
}

std::int64_t SegmentGrid::groups(const SegmentLaunch& launch) const {
  const std::int64_t turns = units(launch.segments * launch.splits << launch.subgroup_bits, turn_);
  return takes_turns_ ? std::min(turns, most_turning_groups) : turns * cluster_;
}

void SegmentGrid::run(const Parameters& parameters, std::vector<std::uint64_t>& words,
                      const std::function<void(std::int64_t)>& enqueue) const {
  static_assert(sizeof(SegmentLaunch) == Parameters::launch_words * sizeof(std::uint64_t));
  for (const SegmentLaunch& launch : launches_) {
    std::memcpy(&words[parameters.launch_word()], &launch, sizeof launch);
    enqueue(groups(launch));
  }
  // The runtime counts one launch for each pass.
  detail::count(detail::Counter::launches, std::ssize(launches_) - 1);
}

}  // namespace lanefold::gpu
