#include "backends/gpu/line_grid.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "ir/counters.hpp"
#include "planner/axes.hpp"

namespace lanefold::gpu {
namespace {

/// On an H200, half as many do as well, and twice as many lose up to 14% to their merges.
constexpr std::int64_t threads_per_multiprocessor = 2048;
constexpr std::int64_t most_groups = 1 << 20;
constexpr std::int64_t shortest_strand = 32;
constexpr int merge_team = 32;
constexpr std::int64_t merged_per_thread = 8;
/// A line of a scan that is shared is read twice, so that must gain several times the threads.
constexpr std::int64_t fewest_scan_shares = 5;
/// One team goes through all the totals of a line.
constexpr std::int64_t most_scan_shares = 8192;

std::int64_t bits_of(std::int64_t team) { return std::bit_width<std::uint64_t>(team - 1); }

}  // namespace

LineGrid::LineGrid(const detail::Pass& pass, const Geometry& geometry, int multiprocessors)
    : turn_(std::int64_t{geometry.threads} * geometry.bunch) {
  const std::int64_t lines = pass.lines();
  const std::int64_t length = pass.count() / lines;
  const std::size_t state = pass.chain ? carry_bytes(pass) : saved_bytes(pass);

  // Enough threads to fill the device, but few enough that their states are a small share of the
  // traffic.
  const std::int64_t wanted = multiprocessors * threads_per_multiprocessor / lines / geometry.team;
  const std::int64_t most =
      length / std::max<std::int64_t>(shortest_strand * geometry.team, 2 * state);
  std::int64_t shares =
      std::max<std::int64_t>({std::min(wanted, most), fewest_digit_sets(pass, length), 1});
  if (pass.chain) shares = wanted < fewest_scan_shares ? 1 : std::min(shares, most_scan_shares);
  const std::int64_t batch = std::int64_t{geometry.depth} * geometry.team;
  const std::int64_t span = units(units(length, shares), batch) * batch;
  if (shares > 1) shares = units(length, span);

  const LineLaunch elements{lines,
                            length,
                            detail::lines_interleave(pass) ? 1 : 0,
                            bits_of(geometry.team),
                            shares,
                            span,
                            0,
                            0,
                            LineLaunch::elements};
  // A merge of `earlier` shares, by teams no larger than have work.
  const auto merge = [&](std::int64_t earlier) {
    LineLaunch launch = elements;
    launch.lines_first = 0;
    launch.team_bits =
        bits_of(std::min<std::int64_t>({units(earlier, merged_per_thread),
                                        exact_folds(pass) > 0 ? 1 : merge_team, geometry.threads}));
    launch.shares = pass.chain ? 1 : units(earlier, 2 * merged_per_thread << launch.team_bits);
    launch.span = earlier;
    launch.phase = LineLaunch::merge;
    return launch;
  };
  if (pass.chain && shares > 1) {
    launches_ = {elements, merge(shares)};
    launches_.front().phase = LineLaunch::totals;
  }
  launches_.push_back(elements);
  std::int64_t saved = shares > 1 ? lines * shares : 0;
  while (!pass.folds.empty() && launches_.back().shares > 1) {
    LineLaunch launch = merge(launches_.back().shares);
    launch.source = launches_.back().target;
    launch.target = saved;
    if (launch.shares > 1) saved += lines * launch.shares;
    launches_.push_back(launch);
  }
  scratch_bytes_ = static_cast<std::size_t>(saved) * state;
}

void LineGrid::run(const Parameters& parameters, std::vector<std::uint64_t>& words,
                   const std::function<void(std::int64_t)>& enqueue) const {
  static_assert(sizeof(LineLaunch) == Parameters::launch_words * sizeof(std::uint64_t));
  for (const LineLaunch& launch : launches_) {
    std::memcpy(&words[parameters.launch_word()], &launch, sizeof launch);
    enqueue(std::min(units(launch.lines * launch.shares << launch.team_bits, turn_), most_groups));
  }
  // The runtime counts one launch for each pass.
  detail::count(detail::Counter::launches, std::ssize(launches_) - 1);
}

}  // namespace lanefold::gpu
