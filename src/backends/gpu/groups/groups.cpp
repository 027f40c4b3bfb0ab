#include "backends/gpu/groups/groups.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/groups/table.hpp"
#include "backends/gpu/sizing.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {
namespace {

using detail::join;
using detail::Pass;

using i64 = std::int64_t;
#include "backends/gpu/groups/launch.h"

/// A thread folds a piece of 2 to such a power of elements. Short ones make more threads, and more
/// states to merge.
constexpr int fewest_piece_bits = 5;
constexpr int most_piece_bits = 12;
constexpr int merged_bits = 5;

/// Whether local memory has a place for each label.
bool holds_all(const GroupTable& table, const Geometry& geometry, std::int64_t count) {
  return count < geometry.table_counters / table.local_words();
}

class GroupSteps final : public Steps {
 public:
  GroupSteps(const Pass& pass, const Geometry& geometry, int multiprocessors)
      : threads_(geometry.threads),
        busy_groups_(std::int64_t{multiprocessors} * geometry.resident) {
    next_.count = pass.grouping->count;
    next_.segments = pass.segments();
    next_.length = pass.segment_length();
    next_.state_step = pass.grouping->states.front().step;
    if (geometry.skeleton == Skeleton::sorted_groups) {
      plan_sorted(pass);
    } else {
      plan_atomic(GroupTable(pass), geometry);
    }
  }

 private:
  void add(int step, std::int64_t groups) {
    next_.step = step;
    add_launch(next_, groups);
  }
  [[nodiscard]] std::int64_t groups_for(std::int64_t tasks) const {
    return std::min(units(tasks, threads_), 64 * busy_groups_);
  }

  void plan_sorted(const Pass& pass) {
    next_.starts = reserve(next_.count + 1, sizeof(std::int64_t));
    add(lf_find_starts, groups_for(next_.count + 1));
    const auto each = static_cast<std::uint64_t>(pass.count() / (2 * busy_groups_ * threads_));
    next_.bits =
        std::clamp(static_cast<int>(std::bit_width(each)), fewest_piece_bits, most_piece_bits);
    std::array<std::int64_t, 2> buffers{};
    for (std::size_t level = 0;; ++level, next_.bits += merged_bits) {
      const std::int64_t pieces = next_.length >> next_.bits;
      next_.slots = next_.count + pieces;
      if (pieces > 0 && level < buffers.size())
        buffers[level] =
            reserve(next_.slots * next_.segments, static_cast<std::int64_t>(states_bytes(pass)));
      next_.target = buffers[level % 2];
      add(lf_fold_runs, groups_for(next_.slots * next_.segments));
      if (pieces == 0) return;
      next_.source = next_.target;
      next_.source_bits = next_.bits;
      next_.source_slots = next_.slots;
    }
  }

  void plan_atomic(const GroupTable& table, const Geometry& geometry) {
    reserve(next_.segments * next_.count * table.table_words(), sizeof(std::int64_t));
    const int entries = geometry.table_counters /
                        (table.local_words() + (holds_all(table, geometry, next_.count) ? 0 : 1));
    next_.held = std::min<std::int64_t>(next_.count + 1, entries);
    next_.copy_bits =
        std::countr_zero(static_cast<unsigned>(floor_power(entries / next_.held, warp_threads)));
    // Sorted labels of even groups then fill half of what a span can hold.
    const std::int64_t for_labels =
        next_.held <= next_.count ? units(2 * next_.count, next_.held) : 0;
    const std::int64_t busy = std::max<std::int64_t>(busy_groups_ / next_.segments, 1);
    const std::int64_t spans = std::max(units(for_labels, busy), std::int64_t{1}) * busy;
    next_.span =
        units(std::min(units(next_.length, spans), std::int64_t{1} << 30), geometry.tile()) *
        geometry.tile();
    add(lf_clear_table, next_.segments * units(next_.count, threads_));
    add(lf_add_elements, next_.segments * units(next_.length, next_.span));
    add(lf_read_table, next_.segments * units(next_.count, threads_));
  }

  std::int64_t threads_;
  std::int64_t busy_groups_;  ///< that fill the device
  lf_launch next_{};
};

std::string state_writer(const Pass& pass, const MemorySource& memory) {
  std::string text =
      "LF_FN void lf_write_states(const lf_arguments* a, const lf_states* s, lf_place place, i64 "
      "offset) {\n";
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    text +=
        join("  (&", memory.element(pass.epilogue.operands[pass.grouping->states[i].operand], 0),
             ")[offset] = ", state_type(pass.folds[i].kind), "_packed(s->f", i, ");\n");
  }
  return text + "}\n";
}

}  // namespace

Geometry group_geometry(const Pass& pass, const Abilities& device) {
  const int most_elements =
      device.most_threads > 1 ? std::max(unrolled_work / work_per_element(pass), 1) : 1;
  if (pass.grouping->label < 0) {
    Geometry geometry{std::min(device.most_threads, 128), states_bytes(pass) > 64 ? 4 : 8, 1,
                      floor_power(most_elements, 8)};
    geometry.skeleton = Skeleton::sorted_groups;
    return geometry;
  }
  // With more threads, the entries of a variance spill registers.
  const int words = GroupTable(pass).local_words();
  Geometry geometry{std::min(device.most_threads, words > 4 ? 256 : 512), 2, 1, 1};
  geometry.skeleton = Skeleton::atomic_groups;
  geometry.resident = words > 4 ? 2 : 1024 / geometry.threads;
  choose_vectors(pass, std::min(most_elements, words > 8 ? 2 : 16), geometry);
  // The entries of a vector take the registers that more loads would.
  geometry.depth = std::min(geometry.depth, geometry.width > 1 ? 2 : 4);
  geometry.table_counters =
      device.share(geometry.resident, device.table_bytes) / int{sizeof(std::uint32_t)};
  return geometry;
}

std::unique_ptr<Launches> group_launches(const Pass& pass, const Geometry& geometry,
                                         int multiprocessors) {
  return std::make_unique<GroupSteps>(pass, geometry, multiprocessors);
}

SteppedSource group_source(const Pass& pass, const Geometry& geometry, const MemorySource& memory) {
  const std::string common =
      join(embedded("backends/gpu/groups/launch.h"), embedded("backends/gpu/kernels/steps.h"),
           state_writer(pass, memory));
  if (geometry.skeleton == Skeleton::sorted_groups) {
    const auto list = [&](std::string_view name, int index) {
      const detail::Operand& operand = pass.epilogue.operands[index];
      return join("#define ", name, "(a) (&", memory.element(operand, 0), ")\n");
    };
    return {
        "", "",
        join(macros({{"INTERLEAVED", pass.segment_rank > 0 && detail::segments_interleave(pass)},
                     {"INDEXED", std::ranges::any_of(pass.folds, &detail::Fold::indexed)}}),
             list("lf_sorted_labels", pass.grouping->sorted_labels),
             list("lf_order", pass.grouping->order), common,
             embedded("backends/gpu/groups/sorted.h"))};
  }
  const GroupTable table(pass);
  return {table.outputs(), table.element(),
          join(table.settings(),
               macros({{"HOLDS_ALL", holds_all(table, geometry, pass.grouping->count)},
                       {"POSITION_BITS", detail::Grouping::position_bits},
                       {"LIMBS_CAN_WRAP", pass.count() >= std::int64_t{1} << 29}}),
               common, embedded("backends/gpu/groups/fixed_point.h"), table.reader(),
               embedded("backends/gpu/groups/atomic.h"))};
}

}  // namespace lanefold::gpu
