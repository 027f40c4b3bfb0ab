#include "backends/opencl/grid.hpp"

#include <algorithm>

#include "backends/gpu/row_geometry.hpp"
#include "backends/gpu/sizing.hpp"

namespace lanefold::opencl {
namespace {

using detail::Pass;
using detail::round_up;

// Widths and depths are those measured for CUDA, except in a prefix operation.
constexpr int most_threads = 256;  ///< the most that common drivers allow every kernel
constexpr int fewest_threads = 16;
/// A thread's vectors are adjacent, so more of them store to more sectors at once. On an H200 a
/// scan does best with two, and a selection with one.
constexpr int scan_depth = 2;
constexpr std::int64_t most_wide_groups = 1 << 22;
/// Each group of a prefix operation adds up the totals of all before it.
constexpr std::int64_t most_prefix_groups = 1024;
constexpr std::int64_t elements_per_narrow_group = 4096;
constexpr std::int64_t most_narrow_groups = 1 << 14;

/// A plain loop, which a CPU's compiler is quick to compile. A prefix operation's tile has 16
/// elements, so that each array of its stash is aligned.
gpu::Geometry narrow_geometry(const Pass& pass) {
  gpu::Geometry geometry{1, 1, 1, pass.prefix && pass.segment_rank == 0 ? 16 : 1};
  if (pass.segment_rank > 0)
    geometry.skeleton = pass.phases > 1 ? gpu::Skeleton::rows : gpu::Skeleton::segments;
  return geometry;
}

gpu::Geometry wide_geometry(const Pass& pass, const Hardware& hardware, bool in_batch) {
  const auto fits = [&](std::size_t threads) {
    return threads <= hardware.most_threads &&
           threads * (gpu::states_bytes(pass) + gpu::carry_bytes(pass)) <= hardware.local_bytes / 2;
  };
  int threads = most_threads;
  while (threads >= fewest_threads && !fits(threads)) threads /= 2;
  if (threads < fewest_threads) return narrow_geometry(pass);
  gpu::Geometry geometry = gpu::choose_geometry(
      pass, {.meeting = gpu::Meeting::barrier,
             .most_threads = threads,
             .stage_bytes = std::min<std::size_t>(hardware.local_bytes / 4, 32 << 10),
             .in_batch = in_batch,
             .has_slow_float64 = hardware.has_slow_float64,
             .multiprocessor_bytes = hardware.multiprocessor_bytes});
  if (geometry.skeleton == gpu::Skeleton::rows) return geometry;
  const int resident_threads = geometry.threads * geometry.resident;
  while (geometry.copies > 1 &&
         geometry.copies * gpu::digits_bytes(pass) > hardware.local_bytes / 2)
    geometry.copies /= 2;
  if (geometry.table_counters > 0)
    geometry.table_counters =
        gpu::table_counters(pass, std::min<std::size_t>(hardware.local_bytes, 64 << 10) / 2);
  geometry.threads = threads;
  geometry.resident = resident_threads / geometry.threads;
  geometry.subgroup = std::min(geometry.subgroup, geometry.threads);
  if (pass.prefix && pass.segment_rank == 0)
    geometry.depth = std::min(geometry.depth, pass.prefix->selects ? 1 : scan_depth);
  return geometry;
}

/// For the kernels that size their own groups.
gpu::Abilities abilities_of(const Hardware& hardware) {
  const int threads =
      hardware.wide_groups
          ? gpu::floor_power(static_cast<std::int64_t>(hardware.most_threads), most_threads)
          : 1;
  return {.meeting = gpu::Meeting::barrier,
          .most_threads = threads,
          .table_bytes = std::min<std::size_t>(hardware.local_bytes - 2048, gpu::shared_bytes),
          .has_long_atomics = hardware.has_long_atomics && threads >= fewest_threads,
          .multiprocessor_bytes = hardware.multiprocessor_bytes};
}

}  // namespace

detail::CostModel cost_model(const Hardware& hardware) {
  gpu::Abilities device = abilities_of(hardware);
  device.most_threads = most_threads;
  detail::CostModel model = gpu::cost_model(device);
  if (!hardware.wide_groups) model.fewest_phased_segments = hardware.compute_units;
  return model;
}

gpu::Geometry geometry_of(const Pass& pass, const Hardware& hardware, bool in_batch) {
  if (const auto stepped = gpu::stepped_geometry(pass, abilities_of(hardware))) return *stepped;
  return hardware.wide_groups ? wide_geometry(pass, hardware, in_batch) : narrow_geometry(pass);
}

Grid::Grid(const Pass& pass, const Hardware& hardware)
    : geometry(geometry_of(pass, hardware, false)) {
  launches = gpu::launches_of(pass, geometry, hardware.compute_units);
  if (launches) {
    scratch_bytes = launches->scratch_bytes();
    return;
  }
  const std::int64_t tile = geometry.tile();
  const std::int64_t count = std::max<std::int64_t>(pass.count(), 1);
  const std::int64_t tiles = gpu::units(count, tile);
  if (geometry.threads == 1) {
    // Digits take long to merge, and much of the scratch.
    const std::int64_t each = elements_per_narrow_group * (1 + 32 * pass.exact_folds());
    groups =
        std::min(gpu::units(count, each), pass.prefix ? most_prefix_groups : most_narrow_groups);
  } else if (pass.prefix) {
    groups = std::min(
        {tiles, std::int64_t{hardware.compute_units} * geometry.resident, most_prefix_groups});
  } else {
    groups = std::min(gpu::group_count(pass, geometry, hardware.compute_units), most_wide_groups);
  }
  groups = std::max<std::size_t>(groups, gpu::fewest_digit_sets(pass, count));

  totals_offset = round_up(groups > 1 ? groups * gpu::saved_bytes(pass) : 0, 16);
  // The two words before the totals are those that the generator expects of any prefix operation.
  stash_offset =
      totals_offset +
      round_up(pass.prefix ? 2 * sizeof(double) + groups * gpu::carry_bytes(pass) : 0, 16);
  scratch_bytes = stash_offset;
  if (!pass.prefix || !pass.prefix->selects) return;
  staged = pass.in_place && groups > 1;
  scratch_bytes += (staged ? tiles : groups) * tile * (gpu::stashed_bytes(pass) + 1);
}

}  // namespace lanefold::opencl
