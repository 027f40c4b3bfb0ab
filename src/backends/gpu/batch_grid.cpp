#include "backends/gpu/batch_grid.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "backends/gpu/sizing.hpp"
#include "ir/per_thread.hpp"

namespace lanefold::gpu {
namespace {

constexpr std::int64_t shortest_share = 4096;
// Together these keep the number of a group within 31 bits.
constexpr std::int64_t most_entry_groups = 1 << 14;
constexpr std::size_t most_entries = 1 << 16;

}  // namespace

BatchGrid::BatchGrid(std::span<const BatchMember> members, int multiprocessors)
    : geometry_(members.front().geometry) {
  const std::int64_t tile = geometry_.tile();
  std::int64_t tiles = 0;
  for (const BatchMember& member : members) tiles += units(member.pass->count(), tile);
  // A group must first find its member, and may have states to merge, so it takes several tiles.
  // There are still enough groups that the last to start end soon after the others.
  const detail::Pass& any = *members.front().pass;
  const int groups_per_multiprocessor =
      any.folds.empty() && any.tables.empty() ? 64 : 4 * geometry_.resident;
  const std::int64_t share =
      std::max(units(tiles, std::int64_t{multiprocessors} * groups_per_multiprocessor) * tile,
               shortest_share);
  members_.reserve(members.size());
  // The shortest come last, and fill the gaps at the end.
  std::vector<BatchMember> sorted(members.begin(), members.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const BatchMember& member) { return member.pass->count(); });
  for (const auto& [pass, geometry] : sorted) {
    if (!pass->tables.empty()) {
      const std::int64_t size = std::ranges::max(pass->tables, {}, &detail::Table::size).size;
      entries_.push_back({-1, members_.size(),
                          std::clamp<std::int64_t>(size / shortest_share, 1, most_entry_groups),
                          -1});
    }
    members_.push_back({*pass, Parameters(*pass, geometry)});
    if (pass->segment_rank == 0) {
      add_flat(share);
      continue;
    }
    // Segments are split as if the pass had twice its share of the device.
    const std::int64_t own = units(2 * multiprocessors * pass->count(), tiles * tile + 1);
    add_segments(SegmentGrid(*pass, geometry,
                             static_cast<int>(std::clamp<std::int64_t>(own, 1, multiprocessors))));
  }
  std::ranges::stable_sort(entries_, {}, &Entry::round);
}

void BatchGrid::add_flat(std::int64_t share) {
  const detail::Pass& pass = members_.back().pass;
  const std::int64_t groups = std::max<std::int64_t>(
      {units(pass.count(), share), fewest_digit_sets(pass, pass.count()), 1});
  entries_.push_back({0, members_.size() - 1, groups, pass.count()});
  states_bytes_ += groups * saved_bytes(pass);
}

void BatchGrid::add_segments(const SegmentGrid& grid) {
  int round = 0;
  for (const SegmentLaunch& launch : grid.launches()) {
    entries_.push_back({round++, members_.size() - 1,
                        std::min(grid.groups(launch), most_entry_groups),
                        static_cast<std::int64_t>(states_bytes_), launch});
  }
  states_bytes_ += detail::round_up(grid.scratch_bytes(), vector_bytes);
}

bool BatchGrid::can_share_launch(std::size_t first, std::size_t later) const {
  return later < std::min(entries_.size(), first + most_entries) &&
         entries_[later].round == entries_[first].round;
}

void BatchGrid::find_variant(const detail::Arguments& arguments, Variant& variant) const {
  auto& own = detail::per_thread<Variant, BatchGrid>();
  variant.find(members_.front().pass, geometry_, &arguments);
  for (const Member& member : members_) {
    own.find(member.pass, geometry_, &arguments);
    for (std::size_t i = 0; i < own.aligned.size(); ++i)
      variant.aligned[i] = variant.aligned[i] && own.aligned[i];
  }
}

void BatchGrid::add(std::size_t entry, const detail::Arguments& arguments,
                    std::vector<std::uint64_t>& table, std::int64_t& groups) const {
  auto& words = detail::per_thread<std::vector<std::uint64_t>, BatchGrid>();
  const Entry& own = entries_[entry];
  const Parameters& parameters = members_[own.member].parameters;
  parameters.fill(arguments, words);
  if (own.launch) std::memcpy(&words[parameters.launch_word()], &*own.launch, sizeof *own.launch);
  table.push_back(static_cast<std::uint64_t>(own.groups << 32 | groups));
  table.push_back(static_cast<std::uint64_t>(own.count));
  table.insert(table.end(), words.begin() + Parameters::axes_word, words.end());
  ++table[members_word];
  groups += own.groups;
}

}  // namespace lanefold::gpu
