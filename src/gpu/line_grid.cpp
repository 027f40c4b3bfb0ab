#include "gpu/line_grid.hpp"

#include <algorithm>
#include <cstring>

#include "core/counters.hpp"
#include "plan/axes.hpp"

namespace lanefold::gpu {
namespace {

// None of these is tuned on a GPU.
constexpr std::int64_t threads_per_multiprocessor = 2048;
constexpr std::int64_t most_groups = 1 << 20;
constexpr std::int64_t warp = 32;
constexpr std::int64_t shortest_strand = 32;
constexpr std::int64_t merged_per_thread = 32;
/// One thread goes through all the totals of a line.
constexpr std::int64_t most_scan_strands = 4096;

}  // namespace

LineGrid::LineGrid(const detail::Pass& pass, int multiprocessors) {
  const std::int64_t lines = pass.lines();
  const std::int64_t length = pass.count() / lines;
  const bool lines_first = detail::lines_interleave(pass);
  const std::size_t state = pass.chain ? sizeof(double) : states_bytes(pass);

  // Enough threads to fill the device, and for a fold a warp's worth of adjacent loads; but few
  // enough that their states are a small share of the traffic.
  const std::int64_t wanted = std::max(multiprocessors * threads_per_multiprocessor / lines,
                                       lines_first || pass.chain ? 1 : warp);
  const std::int64_t most = length / std::max<std::int64_t>(shortest_strand, 2 * state);
  std::int64_t strands = std::max<std::int64_t>(std::min(wanted, most), 1);
  if (pass.chain) strands = std::min(strands, most_scan_strands);

  const std::int64_t pitch = strands;
  const auto add = [&](LineLaunch::Phase phase, std::int64_t now, std::int64_t earlier) {
    launches.push_back({lines, length, lines_first ? 1 : 0, pitch, now, earlier, phase});
  };
  if (pass.chain && pitch > 1) {
    add(LineLaunch::totals, pitch, 0);
    add(LineLaunch::merge, 1, pitch);
  }
  add(LineLaunch::elements, pitch, 0);
  while (!pass.folds.empty() && strands > 1) {
    const std::int64_t fewer = (strands - 1) / merged_per_thread + 1;
    add(LineLaunch::merge, fewer, strands);
    strands = fewer;
  }
  if (pitch > 1) scratch_bytes = static_cast<std::size_t>(lines * pitch) * state;
}

void LineGrid::run(const Parameters& parameters, const Geometry& geometry,
                   std::vector<std::uint64_t>& words,
                   const std::function<void(std::int64_t)>& enqueue) const {
  static_assert(sizeof(LineLaunch) == Parameters::launch_words * sizeof(std::uint64_t));
  for (const LineLaunch& launch : launches) {
    std::memcpy(&words[parameters.launch_word()], &launch, sizeof launch);
    enqueue(std::min((launch.lines * launch.strands - 1) / geometry.threads + 1, most_groups));
  }
  // The runtime counts one launch for each pass.
  detail::count(detail::Counter::launches, std::ssize(launches) - 1);
}

}  // namespace lanefold::gpu
