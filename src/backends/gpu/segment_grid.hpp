// How a pass of several segments is spread over a GPU's threads. See kernels/segments.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "backends/gpu/launches.hpp"

namespace lanefold::gpu {

/// The members of lf_launch.
struct SegmentLaunch {
  enum Phase : std::int64_t { totals, merge, elements };

  std::int64_t segments;
  std::int64_t length;
  std::int64_t segments_first;  ///< whether neighbouring subgroups take neighbouring segments
  std::int64_t subgroup_bits;   ///< a subgroup has 2 to this power of threads
  std::int64_t splits;          ///< subgroups for each segment
  /// In a merge, the splits of each segment in the scratch. Else the elements in a split of a scan.
  std::int64_t span;
  std::int64_t source;  ///< the first state in the scratch that a merge of folds reads
  std::int64_t target;  ///< the first that the launch writes
  Phase phase;
};

/// It follows from the pass and the device alone, so the order of additions does too.
class SegmentGrid final : public Launches {
 public:
  SegmentGrid(const detail::Pass& pass, const Geometry& geometry, int multiprocessors);

  [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_bytes_; }
  void run(const Parameters& parameters, std::vector<std::uint64_t>& words,
           const std::function<void(std::int64_t)>& enqueue) const override;

  [[nodiscard]] const std::vector<SegmentLaunch>& launches() const { return launches_; }
  [[nodiscard]] std::int64_t groups(const SegmentLaunch& launch) const;

 private:
  std::vector<SegmentLaunch> launches_;
  /// Threads of a group, times the segments that each takes at once; or the rows of a group.
  std::int64_t turn_;
  std::int64_t cluster_ = 1;
  bool takes_turns_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace lanefold::gpu
