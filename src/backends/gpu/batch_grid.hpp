// How a batch of passes is spread over the groups of its launches. See kernels/batch.h.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/gpu/parameters.hpp"
#include "backends/gpu/segment_grid.hpp"
#include "backends/gpu/variant.hpp"

namespace lanefold::gpu {

struct BatchMember {
  const detail::Pass* pass;
  Geometry geometry;
};

/// It follows from the passes and the device alone, so the order of additions does too.
///
/// What would be one launch of a pass that ran alone is an entry. A round has at most one entry of
/// each member, and must be done before the next starts.
class BatchGrid {
 public:
  // A launch's table starts with the number of its entries, the scratch and the tickets.
  static constexpr std::size_t members_word = 0;
  static constexpr std::size_t scratch_word = 1;
  static constexpr std::size_t header_words = 3;
  /// A thread holds its member's words in registers.
  static constexpr std::size_t most_member_words = 64;

  /// The members have the same kernel, and their passes outlive this.
  BatchGrid(std::span<const BatchMember> members, int multiprocessors);

  /// These two give the kernel's source.
  [[nodiscard]] const detail::Pass& pass() const { return members_.front().pass; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }

  [[nodiscard]] std::size_t members() const { return members_.size(); }
  [[nodiscard]] std::size_t entries() const { return entries_.size(); }
  [[nodiscard]] std::size_t member_words() const { return members_.front().parameters.size() - 2; }
  /// Where a word of `Parameters` lies among a member's.
  static std::size_t place_of(std::size_t word) { return word - 2; }
  /// Room for the states of all the groups.
  [[nodiscard]] std::size_t states_bytes() const { return states_bytes_; }

  /// Whether one launch may have both entries, and all between them.
  [[nodiscard]] bool can_share_launch(std::size_t first, std::size_t later) const;
  [[nodiscard]] bool only_clears(std::size_t entry) const { return entries_[entry].round < 0; }

  /// The variant that suits every member.
  void find_variant(const detail::Arguments& arguments, Variant& variant) const;

  /// Appends an entry to the table of a launch, and adds to `groups`, which the table has so far.
  void add(std::size_t entry, const detail::Arguments& arguments, std::vector<std::uint64_t>& table,
           std::int64_t& groups) const;

 private:
  struct Member {
    const detail::Pass& pass;
    Parameters parameters;
  };
  struct Entry {
    int round;  ///< -1 clears the tables
    std::size_t member;
    std::int64_t groups;
    std::int64_t count;  ///< or what takes its place
    std::optional<SegmentLaunch> launch{};
  };

  /// These two give the latest member its entries.
  void add_flat(std::int64_t share);
  void add_segments(const SegmentGrid& grid);

  Geometry geometry_;
  std::vector<Member> members_;
  std::vector<Entry> entries_;
  std::size_t states_bytes_ = 0;
};

}  // namespace lanefold::gpu
