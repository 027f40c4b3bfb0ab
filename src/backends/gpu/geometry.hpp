// How a pass is spread over a GPU's threads. See kernels/pass.h.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "planner/cost_model.hpp"
#include "planner/pass.hpp"

namespace lanefold::gpu {

/// Of the 48 KiB that a kernel may declare, what is not needed for small things.
inline constexpr int shared_bytes = 45 << 10;

/// How many of `unit` it takes to hold `count`.
constexpr std::int64_t units(std::int64_t count, std::int64_t unit) {
  return count / unit + (count % unit > 0 ? 1 : 0);
}

/// The file that runs a pass; `flat` is pass.h, or the dialect's for a prefix
/// operation.
enum class Skeleton : std::uint8_t {
  flat,
  tiles,
  segments,
  rows,
  sorted_tiles,
  radix_sort,
  selection,
  sorted_groups,
  atomic_groups,
  windows
};

/// It follows from the pass alone, never from addresses, so the order of additions does too.
struct Geometry {
  int threads;     ///< per group
  int resident;    ///< groups per multiprocessor; the compiler budgets registers for as many
  int width;       ///< adjacent elements per vector
  int depth;       ///< vectors per thread and tile
  int loads = 1;   ///< of those, how many a flat prefix operation on CUDA loads at a time
  int copies = 1;  ///< of the exact folds' digits; see kernels/digits.h
  int table_counters = 0;  ///< in local memory, for each table; 0 if they do not fit there

  Skeleton skeleton = Skeleton::flat;
  bool pairs = false;    ///< see pairs/pairs.hpp
  int fixed_length = 0;  ///< of a segment, if the kernel serves no other
  /// Of rows and segments: whether a group goes on to others after its own. Such a loop costs
  /// registers, since the compiler keeps whatever all the turns share, such as a gain's addresses.
  bool takes_turns = true;

  // Of tiles: see kernels/tiles.h. Windows slide along the `row_axis`, and have `columns` of lines.
  int columns = 1;
  int warp_columns = 1;
  int row_axis = 0;
  int depth_axis = 0;

  // Of rows, which have a `subgroup` too. See kernels/rows.h.
  int cluster = 1;
  bool holds_rows = false;
  int staged_bytes = 0;  ///< of the widest operand that goes through local memory; 0 if none does
  bool peels = false;    ///< whether a row may start and end within a vector

  // Of a pass of several segments. See kernels/segments.h.
  int subgroup = 1;         ///< threads that work together on a segment
  int rows_per_thread = 1;  ///< segments that a thread takes at once
  int run = 1;              ///< adjacent elements that a thread scans alone; it divides the depth

  // Of an ordering. See order/bitonic.h and order/select.h.
  int tile_entries = 0;
  int row_bits = 0;
  int ranks = 0;
  bool is_alone = false;

  /// See stepped.hpp.
  [[nodiscard]] bool is_stepped() const { return skeleton >= Skeleton::sorted_tiles; }
  /// Of rows: how many a group, or a cluster, takes in one turn.
  [[nodiscard]] int rows_of_group() const { return std::max(threads / subgroup, 1); }
  [[nodiscard]] std::int64_t tile() const { return std::int64_t{threads} * depth * width; }
};

/// What a prefix operation holds of each element until it knows the carry.
int stashed_bytes(const detail::Pass& pass);

/// How the threads of a subgroup exchange values.
enum class Meeting { shuffle, barrier };

/// What a device and its kernel language allow.
struct Abilities {
  Meeting meeting = Meeting::shuffle;
  int most_threads = 1024;                 ///< in a group; a power of two
  int cluster_groups = 1;                  ///< that can share their local memory
  std::size_t stage_bytes = 32 << 10;      ///< of local memory, for kernels/row_staging.h
  std::size_t table_bytes = shared_bytes;  ///< of local memory, for groups/atomic.h
  bool has_long_atomics = true;            ///< of 64 bits, in local memory too
  /// Whether the pass is in a batch, where few geometries must serve all shapes.
  bool in_batch = false;
  bool has_slow_float64 = false;
  /// The local memory that the groups of a multiprocessor share.
  std::size_t multiprocessor_bytes = 1 << 20;

  /// What each of `resident` groups can have of that for its tile, up to `most`.
  [[nodiscard]] int share(int resident, std::size_t most) const {
    constexpr std::size_t for_small_things = 3 << 10;
    return static_cast<int>(std::min(multiprocessor_bytes / resident - for_small_things, most));
  }
};

detail::CostModel cost_model(const Abilities& device);

/// Nothing unless the pass takes a kernel that `is_stepped`.
std::optional<Geometry> stepped_geometry(const detail::Pass& pass, const Abilities& device);
Geometry choose_geometry(const detail::Pass& pass, const Abilities& device);

/// The number of groups to launch; at least one.
std::int64_t group_count(const detail::Pass& pass, const Geometry& geometry, int multiprocessors);

/// The `Geometry::table_counters` that fit this much local memory.
int table_counters(const detail::Pass& pass, std::size_t bytes);

/// Room for an lf_carry.
std::size_t carry_bytes(const detail::Pass& pass);

/// The size of lf_states.
std::size_t states_bytes(const detail::Pass& pass);

int scaled_folds(const detail::Pass& pass);
/// The size of the digits of all the exact folds. See kernels/digits.h.
std::size_t digits_bytes(const detail::Pass& pass);
/// What a group or a subgroup leaves in the scratch.
inline std::size_t saved_bytes(const detail::Pass& pass) {
  return states_bytes(pass) + digits_bytes(pass);
}
/// How many sets of digits `count` elements need, so that none overflows.
std::int64_t fewest_digit_sets(const detail::Pass& pass, std::int64_t count);

}  // namespace lanefold::gpu
