#include "backends/gpu/geometry.hpp"

#include <algorithm>

#include "backends/gpu/groups/groups.hpp"
#include "backends/gpu/order/geometry.hpp"
#include "backends/gpu/pairs/pairs.hpp"
#include "backends/gpu/row_geometry.hpp"
#include "backends/gpu/sizing.hpp"
#include "backends/gpu/tile_geometry.hpp"
#include "backends/gpu/windows/windows.hpp"
#include "ir/fail.hpp"
#include "planner/axes.hpp"
#include "portable/host.hpp"

namespace lanefold::gpu {
namespace {

using detail::Pass;
using detail::Prim;

// From sweeps of threads, resident groups and depth over 19 workloads on an H200. Light folds reach
// the floor with 1,024 threads per multiprocessor and four loads per thread and input. Heavier ones
// lose more from spilled registers or idle threads than they gain from loads in flight.
constexpr int map_threads = 256;
constexpr int fold_threads = 512;
constexpr int most_fold_groups = 512;
constexpr std::int64_t most_segment_threads = 1 << 28;  ///< in a launch that takes no turns
/// For each multiprocessor. The host does not know how many rows a gather takes.
constexpr int gathering_groups = 32;
/// For each thread of a fold's only group. A merge of groups takes 2.2 us or more on an H200.
constexpr std::int64_t lone_elements = 8;
/// A thread's elements. On an H200, `compare` in pairs takes a tenth longer with 8 or with 32.
constexpr int paired_batch = 16;
constexpr int prefix_threads = 256;
/// The 32-bit registers that loads and fold states may take of the 64 that a thread has.
constexpr int spare_registers = 44;

/// Whether its groups keep something until they end, so that there should be few of them.
bool has_state(const Pass& pass) { return !pass.folds.empty() || !pass.tables.empty(); }

/// How many times the usual loads a thread needs in flight. A fetch waits for its index, and if a
/// whole row has one index, the memory has nothing else to do meanwhile.
int fetch_factor(const Pass& pass) {
  const std::vector<detail::Instruction>& code = pass.body.code;
  if (std::ranges::count(code, Prim::fetch, &detail::Instruction::prim) != 1) return 1;
  const bool streams = std::ranges::any_of(code, [&pass](const detail::Instruction& step) {
    return step.prim == Prim::array && step_of(pass.body.operands[step.immediate]) != 0;
  });
  return streams ? 2 : 8;
}

/// The threads that work together on a segment. From sweeps of rows and columns on an H200.
int subgroup_for(const Pass& pass, std::int64_t length, Meeting meeting) {
  // Segments that lie side by side fill a warp together.
  if (detail::segments_interleave(pass)) {
    return std::min(floor_power(length / 8, warp_threads),
                    warp_threads / ceil_power(pass.shape[pass.segment_rank - 1], warp_threads));
  }
  // A fold's subgroup reads whole sectors, and is otherwise no larger than pays for its merge.
  if (!pass.prefix)
    return std::max(ceil_power(units(length, 8), 8), ceil_power(length / 16, warp_threads));
  // A scan's stores must fill their sectors at once.
  const int each = meeting == Meeting::barrier ? 4 : length > 4 ? 2 : 1;
  return ceil_power(units(length, each), warp_threads);
}

/// A thread can have `loads` elements in flight.
Geometry segment_geometry(const Pass& pass, int loads, const Abilities& device) {
  const Meeting meeting = device.meeting;
  const std::int64_t length = pass.segment_length();
  const auto state = static_cast<int>(std::max(states_bytes(pass), carry_bytes(pass)));
  Geometry geometry{map_threads, state > 64 ? 2 : 4, 1, 1};
  geometry.skeleton = Skeleton::segments;
  if (pass.exact_folds() > 0) {
    // Each thread has its own digits, for one segment.
    geometry.depth = std::min(loads, 4);
    return geometry;
  }
  geometry.subgroup = subgroup_for(pass, length, meeting);
  // Threads that meet at barriers do so once for each batch.
  const bool waits = meeting == Meeting::barrier && geometry.subgroup > 1;
  if (waits && pass.prefix) loads = std::min(loads, 4);
  const std::int64_t each = units(length, geometry.subgroup);
  geometry.depth = each == 3 && loads > 3 ? 3 : ceil_power(each, loads);
  // A fold's idle loads cost as much as the others.
  if (!pass.prefix && each > 8 && each < geometry.depth)
    geometry.depth = static_cast<int>(each + each % 2);
  geometry.fixed_length = device.in_batch ? 0 : fixed_length_of(pass);
  geometry.takes_turns =
      geometry.fixed_length == 0 || pass.segments() > most_segment_threads / geometry.subgroup;
  if (geometry.fixed_length > 0 && each * work_per_element(pass) <= unrolled_work)
    geometry.depth = static_cast<int>(each);
  if (device.in_batch) geometry.depth = each > 8 ? loads : std::min(loads, 4);
  const int bytes_per_thread = scaled_folds(pass) > 0 ? 96 : 64;
  geometry.rows_per_thread =
      waits ? 1 : floor_power(std::min(loads / geometry.depth, bytes_per_thread / state), 8);
  if (!pass.tables.empty() || device.in_batch) geometry.rows_per_thread = 1;
  if (pass.prefix) geometry.run = waits ? geometry.depth : 2 - geometry.depth % 2;
  return geometry;
}

/// What a group has left after the merge of its warps' states.
int spare_shared_bytes(const Pass& pass, int threads, int resident, const Abilities& device) {
  return device.share(resident, shared_bytes) -
         static_cast<int>(states_bytes(pass)) * threads / warp_threads;
}

/// Tiles as long as shared memory allows.
Geometry prefix_geometry(const Pass& pass, int width, int most_elements, int element_bytes,
                         const Abilities& device) {
  const auto states = static_cast<int>(states_bytes(pass));
  // What limits it is the data that can wait on the chip for its carry. Four groups beat six
  // smaller ones, which spill registers. With four, long carries do too.
  const int resident = states > 32 ? 2 : pass.has_long_carry() ? 3 : 4;
  const int room = (spare_shared_bytes(pass, prefix_threads, resident, device) -
                    static_cast<int>(digits_bytes(pass))) /
                   prefix_threads / stashed_bytes(pass);
  width = floor_power(room, width);
  const int depth = std::clamp(std::min(room, most_elements) / width, 1,
                               width == 1 && pass.prefix->selects ? 32 : 16);
  const int vector = width * std::max(element_bytes, stashed_bytes(pass));
  const int loads = depth * vector + states <= 4 * spare_registers
                        ? depth
                        : floor_power(bytes_in_flight / vector, depth);
  return {prefix_threads, resident, width, depth, loads};
}

}  // namespace

int stashed_bytes(const Pass& pass) {
  if (!pass.prefix->selects)
    return static_cast<int>(itemsize(pass.body.code[pass.prefix->term].type));
  std::size_t bytes = 0;
  for (const detail::Target& target : pass.prefix->targets) bytes += itemsize(target.operand.type);
  return std::max(static_cast<int>(bytes), 1);
}

std::size_t carry_bytes(const Pass& pass) {
  return pass.has_long_carry() ? sizeof(scalar::lf_long_carry) : sizeof(double);
}

std::size_t states_bytes(const Pass& pass) {
  std::size_t bytes = 0;
  for (const detail::Fold& fold : pass.folds) {
    constexpr std::array sizes{
#define LANEFOLD_FOLD(name, file, variant, state, ...) sizeof(scalar::lf_##state),
#include "ir/sinks.def"
    };
    bytes += is_described(fold.kind) ? sizes[fold_row(fold.kind)] : sizeof(scalar::lf_exact::flags);
  }
  return bytes;
}

int scaled_folds(const Pass& pass) {
  return static_cast<int>(
      std::ranges::count_if(pass.folds, detail::is_in_units, &detail::Fold::kind));
}

std::size_t digits_bytes(const Pass& pass) {
  return pass.exact_folds() * sizeof(scalar::lf_exact::digit);
}

std::int64_t fewest_digit_sets(const Pass& pass, std::int64_t count) {
  // An element moves itself there, and at most four totals.
  return pass.exact_folds() > 0 ? units(count, LF_EXACT_MOST_TERMS / 5) : 0;
}

std::optional<Geometry> stepped_geometry(const Pass& pass, const Abilities& device) {
  if (pass.ordering) return order_geometry(pass, device);
  if (pass.grouping) return group_geometry(pass, device);
  return window_geometry(pass, device);
}

namespace {

/// As for a device whose float64 is fast.
Geometry plain_geometry(const Pass& pass, const Abilities& device) {
  if (const std::optional<Geometry> stepped = stepped_geometry(pass, device)) return *stepped;
  if (const std::optional<Geometry> rows = row_geometry(pass, device)) return *rows;
  if (const std::optional<Geometry> tiles = tile_geometry(pass);
      tiles && tiles->threads <= device.most_threads)
    return *tiles;
  auto [widest, element_bytes, any_adjacent] = Traffic(pass);
  if (pass.prefix) {
    widest = std::max(widest, static_cast<int>(itemsize(pass.body.code[pass.prefix->term].type)));
    for (const detail::Target& target : pass.prefix->targets)
      widest = std::max(widest, static_cast<int>(itemsize(target.operand.type)));
  }
  const int most_elements = std::max(unrolled_work / work_per_element(pass), 1);
  if (pass.segment_rank > 0) {
    const int loads = std::min(most_elements, bytes_in_flight / std::max(element_bytes, 1));
    return segment_geometry(pass, floor_power(loads, 16), device);
  }
  const int width =
      any_adjacent && pass.count() > 1 ? vector_width(pass, widest, most_elements) : 1;

  if (pass.prefix) return prefix_geometry(pass, width, most_elements, element_bytes, device);

  // Each fold ends a batch with a flush, so many folds are worth a longer one.
  const int unrolled = pass.folds.size() > 8 ? most_elements * 3 / 2 : most_elements;
  const int most_vectors = pass.count() > 1 ? unrolled / width : 1;
  if (!has_state(pass)) {
    const int vectors = vector_bytes / (widest * width) * fetch_factor(pass);
    return {map_threads, has_many_uniforms(pass) ? 2 : 1, width,
            floor_power(std::min(vectors, most_vectors), 8)};
  }
  const int vector = std::max(element_bytes, 1) * width;
  const int depth = floor_power(std::min(bytes_in_flight / vector, most_vectors),
                                width > 1 || widest == vector_bytes ? 4
                                : vector < 4                        ? 16
                                                                    : 32);
  // An exact fold has totals in registers, from before its batch and after. A scaled one has more
  // than its state too: without that, four statistics of float64 spill, and take 309 us and not
  // 248.
  const int held = static_cast<int>(states_bytes(pass)) + 56 * pass.exact_folds() +
                   8 * scaled_folds(pass) + 32 * static_cast<int>(pass.tables.size());
  const auto fits = [&](int loads) { return (loads * vector + held) / 4 <= spare_registers; };
  Geometry geometry{fold_threads, 2, width, depth};
  if (!fits(depth) && depth * vector == bytes_in_flight && fits(depth / 2)) {
    geometry.depth = std::max(depth / 2, 1);
  } else if (!fits(depth)) {
    // Half the threads have twice the registers, and need twice the loads in flight. With three
    // such groups `describe` spilled a few registers, and took 495 us on an H200 and not 307.
    geometry.threads /= 2;
    // That is worth a longer kernel if the elements are narrow: 226 us and not 252 in bfloat16.
    const int longest = element_bytes == 2 ? 2 * most_vectors : most_vectors;
    geometry.depth = floor_power(std::min(bytes_in_flight / vector, longest), 2 * depth);
  }
  const int spare = spare_shared_bytes(pass, geometry.threads, geometry.resident, device);
  // With a copy for each thread of a warp, hostile data meets no conflict in shared memory.
  if (const auto digits = static_cast<int>(digits_bytes(pass)); digits > 0)
    geometry.copies = floor_power(spare / digits, warp_threads);
  if (pass.exact_folds() > 0) return geometry;
  geometry.table_counters = table_counters(pass, spare);
  // Fewer groups with a table beat more that count in the device's memory.
  if (geometry.table_counters == 0)
    geometry.table_counters =
        table_counters(pass, spare_shared_bytes(pass, geometry.threads, 1, device));
  return geometry;
}

}  // namespace

Geometry choose_geometry(const Pass& pass, const Abilities& device) {
  Geometry geometry = plain_geometry(pass, device);
  const int paired = device.has_slow_float64 ? pairable_folds(pass, geometry) : 0;
  geometry.pairs = paired > 0;
  if (!geometry.pairs) return geometry;
  // The pairs, and a trial's copy of them, need registers beside the float64 runs.
  const int most_threads = paired > 1 ? 512 : 768;
  if (geometry.skeleton == Skeleton::flat) {
    geometry.threads = fold_threads / 2;
    geometry.depth = std::min(std::max(paired_batch / geometry.width, 2), 2 * geometry.depth);
  }
  geometry.resident = std::max(most_threads / geometry.threads, 1);
  return geometry;
}

detail::CostModel cost_model(const Abilities& device) {
  // An H200 issues 30 instructions in the time that it moves 4.3 bytes, and a launch takes 3 us.
  return {.instructions_per_byte = 7,
          .instructions_per_pass = 100'000'000,
          .fewest_phased_segments = 128 / device.cluster_groups,
          .short_segment = std::int64_t{32} * device.most_threads * device.cluster_groups,
          .longest_phased_segment = 1 << 20,
          .longest_interleaved_segment = 32,
          .unrolled_outer_axis = 4,
          .groups = device.has_long_atomics ? detail::CostModel::Groups::atomically_or_sorted
                                            : detail::CostModel::Groups::sorted,
          .gathers_rows = true,
          .shortest_fetched_row = 16};
}

int table_counters(const Pass& pass, std::size_t bytes) {
  if (pass.tables.empty()) return 0;
  const auto each = static_cast<int>(bytes / sizeof(std::uint32_t) / pass.tables.size());
  return std::ranges::max(pass.tables, {}, &detail::Table::size).size < each ? each : 0;
}

std::int64_t group_count(const Pass& pass, const Geometry& geometry, int multiprocessors) {
  const std::int64_t tile = geometry.tile();
  if (pass.prefix) {
    const std::int64_t tiles = std::max<std::int64_t>(units(pass.count(), tile), 1);
    if (tiles > 1 << 30)
      detail::fail(ErrorCode::shape, pass.count(),
                   " elements are too many for a scan or a selection on a GPU");
    return tiles;
  }
  const bool is_short = has_state(pass) && pass.count() <= lone_elements * geometry.threads;
  const std::int64_t wanted =
      geometry.skeleton == Skeleton::tiles
          ? detail::element_count(tile_counts(pass, geometry))
          : pass.count() / tile + units(pass.count() % tile, geometry.threads);
  const std::int64_t most = has_state(pass)
                                ? std::min(multiprocessors * geometry.resident, most_fold_groups)
                            : pass.gather ? gathering_groups * multiprocessors
                                          : 1 << 30;
  // A group's counters have 32 bits.
  const std::int64_t fewest =
      geometry.table_counters > 0 ? units(pass.count(), std::int64_t{1} << 31) : 0;
  return std::max({std::clamp<std::int64_t>(is_short ? 1 : wanted, 1, most), fewest,
                   fewest_digit_sets(pass, pass.count())});
}

}  // namespace lanefold::gpu
