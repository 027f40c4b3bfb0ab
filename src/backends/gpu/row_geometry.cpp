#include "backends/gpu/row_geometry.hpp"

#include <algorithm>

#include "backends/gpu/phases.hpp"
#include "backends/gpu/sizing.hpp"
#include "planner/axes.hpp"
#include "planner/checks.hpp"

namespace lanefold::gpu {
namespace {

using detail::Operand;
using detail::Pass;

// From sweeps of softmax and layer norm on an H200, over widths and types.
constexpr int most_held_elements = 64;  ///< by a thread
constexpr int long_row = 2048;          ///< up to which a thread holds half as many
constexpr int clustered_threads = 512;  ///< of a group, if a row needs several
constexpr int unphased_threads =
    256;  ///< for a row that is read in one phase, and need not be held
constexpr int longest_staged_row = 128;
/// Or as many clusters. With more rows than these can hold, groups take turns, which clusters
/// cannot.
constexpr std::int64_t most_row_groups = 1 << 23;
constexpr std::int64_t merged_bytes = 32 << 10;
/// With fewer, a pass of one phase leaves a large GPU idle unless its segments are split.
constexpr std::int64_t fewest_threads = 1 << 16;

/// How a thread moves the elements of a row.
struct Access {
  int width = 1;
  int widest = 1;  ///< of the elements, in bytes
  int staged_bytes = 0;
  bool peels = false;
};

/// Whether all that it streams is dense, so that the rows of every operand start alike.
bool can_peel(const Pass& pass) {
  return pass.shape.rank() == 2 && std::ranges::none_of(pass.folds, &detail::Fold::indexed) &&
         std::ranges::all_of(pass.body.operands, [&pass](const Operand& operand) {
           return is_contiguous(pass, operand) || operand.strides[0] == 0 || step_of(operand) == 0;
         });
}

Access access_of(const Pass& pass, std::int64_t length, int most_elements,
                 const Abilities& device) {
  Access access;
  int whole = most_elements;  // the widest vectors that every row has alike
  int stageable = 0;
  bool any_adjacent = false;
  for (const Operand& operand : pass.body.operands) {
    const auto bytes = static_cast<int>(itemsize(operand.type));
    if (step_of(operand) == 0 && operand.type != detail::wide_type) continue;
    access.widest = std::max(access.widest, bytes);
    if (can_be_staged(pass, operand)) stageable = std::max(stageable, bytes);
    any_adjacent = any_adjacent || step_of(operand) == 1;
    for (int axis = 0; step_of(operand) == 1 && axis + 1 < operand.strides.rank(); ++axis) {
      while (operand.strides[axis] % whole != 0) whole /= 2;
    }
  }
  while (pass.shape[pass.shape.rank() - 1] % whole != 0) whole /= 2;
  if (!any_adjacent || detail::segments_interleave(pass)) return access;
  const int full = floor_power(vector_bytes / access.widest, most_elements);
  access.width = std::min(full, whole);
  if (device.in_batch && access.width < full) access.width = 1;
  if (access.width == full || device.in_batch) return access;

  const bool is_half_full = 2 * access.width * access.widest == vector_bytes;
  // Staging leaves arbitrary elements to the threads past the last row.
  if (pass.phases > 1 && !has_checks(pass.body) && length > 4 &&
      length <= longest_staged_row / (is_half_full ? 2 : 1)) {
    access.staged_bytes = stageable;
    if (stageable > 0) access.width = 1;
  } else if (length > 16 * full && !is_half_full && 2 * full <= device.most_threads &&
             can_peel(pass)) {
    access.peels = true;
    access.width = full;
  }
  return access;
}

/// Sets the subgroup and the threads, for a row that needs `wanted` threads.
void deal(Geometry& geometry, std::int64_t wanted, int fewest, int most_threads, int cluster_groups,
          Meeting meeting) {
  if (wanted <= warp_threads || meeting == Meeting::barrier) {
    geometry.subgroup = std::max(ceil_power(wanted, most_threads), std::min(fewest, most_threads));
    geometry.threads = std::max(std::min(geometry.threads, most_threads), geometry.subgroup);
    return;
  }
  if (wanted > most_threads)
    geometry.cluster = ceil_power(units(wanted, clustered_threads), cluster_groups);
  const std::int64_t warps = units(units(wanted, geometry.cluster), warp_threads);
  geometry.threads = static_cast<int>(std::min<std::int64_t>(warps * warp_threads, most_threads));
  geometry.subgroup = geometry.threads * geometry.cluster;
}

}  // namespace

bool can_be_staged(const Pass& pass, const Operand& operand) {
  return is_contiguous(pass, operand) && operand.type != detail::wide_type &&
         !detail::is_pair(operand.type);
}

std::optional<Geometry> row_geometry(const Pass& pass, const Abilities& device) {
  if (pass.segment_rank == 0 || pass.folds.empty() || !is_plain(pass) || pass.count() == 0)
    return std::nullopt;
  const bool is_phased = pass.phases > 1;
  if (device.in_batch && !is_phased) return std::nullopt;
  std::int64_t length = pass.segment_length();
  // In a batch, one kernel takes the rows of up to 8 elements, one those of up to 32, and so on.
  if (device.in_batch)
    length = std::int64_t{1} << (std::bit_width<std::uint64_t>((length - 1) | 7) | 1);
  // Large states need more registers, so half the threads hold twice as much.
  const bool is_heavy = is_phased && states_bytes(pass) > 64;
  const int most_elements =
      floor_power(4 * unrolled_work / work_per_element(pass),
                  is_phased && length > long_row ? most_held_elements : most_held_elements / 2);
  const Access access = access_of(pass, length, most_elements, device);
  const int vector = std::max({access.width * Phases(pass).held_bytes, access.staged_bytes, 4});
  const int deepest =
      std::clamp((is_heavy ? 2 : 1) * bytes_in_flight / vector, 1, most_elements / access.width);
  const std::int64_t vectors = length / access.width;

  Geometry geometry{length < 16 ? 256 : length <= 64 ? 128 : 64, 1, access.width, deepest};
  geometry.skeleton = Skeleton::rows;
  geometry.peels = access.peels;
  geometry.fixed_length = device.in_batch ? 0 : fixed_length_of(pass);
  // The loads of a subgroup fill half a cache line, unless that leaves its threads too little.
  const int enough = access.widest > 2 ? 8 : states_bytes(pass) < 48 ? 16 : 32;
  int fewest = floor_power(
      std::min<std::int64_t>(64 / (access.width * access.widest), length / enough), warp_threads);
  if (access.staged_bytes > 0) fewest = 1;
  if (access.peels) fewest = 2 * access.width;
  // Each group has room for the states of all the row's warps.
  const int most_per_row =
      warp_threads * floor_power(merged_bytes / static_cast<std::int64_t>(states_bytes(pass)), 256);
  const int most_threads = std::min({!is_phased ? unphased_threads
                                     : is_heavy ? 512
                                                : 1024,
                                     device.most_threads, most_per_row});
  const bool clusters = is_phased && pass.segments() <= most_row_groups;
  if (detail::segments_interleave(pass)) {
    geometry.threads = std::min(geometry.threads, device.most_threads);
  } else {
    deal(geometry, units(vectors, deepest), fewest, most_threads,
         clusters ? std::min(device.cluster_groups, most_per_row / most_threads) : 1,
         device.meeting);
  }
  const std::int64_t each = units(vectors, geometry.subgroup);
  geometry.holds_rows = each <= deepest;
  geometry.depth = geometry.holds_rows ? static_cast<int>(each)
                                       : floor_power(deepest, access.width > 1 ? 4 : 16);
  if (geometry.holds_rows && access.staged_bytes > 0 && geometry.subgroup <= warp_threads) {
    const auto room = static_cast<std::int64_t>(
        device.stage_bytes /
        detail::round_up(std::size_t{1} * geometry.depth * access.staged_bytes, vector_bytes));
    if (std::min<std::int64_t>(room, geometry.threads) >= warp_threads) {
      geometry.threads = floor_power(room, geometry.threads);
      geometry.staged_bytes = access.staged_bytes;
    }
  }
  geometry.takes_turns =
      device.in_batch || pass.segments() > most_row_groups * geometry.rows_of_group();
  // With 1,024 threads each has 64 registers, and these kernels would spill.
  const bool is_tight = is_phased && (access.widest == 4 || geometry.staged_bytes > 4 ||
                                      geometry.depth * access.width > most_held_elements / 2);
  const int resident_threads = is_heavy ? 512 : is_tight ? 768 : 1024;
  geometry.resident = std::max((resident_threads + geometry.threads / 2) / geometry.threads, 1);
  const bool pays =
      access.width > 1 && length >= 16 && pass.segments() >= fewest_threads / geometry.subgroup;
  return is_phased || pays ? std::optional(geometry) : std::nullopt;
}

}  // namespace lanefold::gpu
