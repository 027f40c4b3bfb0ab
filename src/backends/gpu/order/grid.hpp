// The launches of an ordering, and the layout of their scratch.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/gpu/launches.hpp"
#include "backends/gpu/order/geometry.hpp"

namespace lanefold::gpu {

using i64 = std::int64_t;
#include "backends/gpu/order/launch.h"

class OrderGrid final : public Launches {
 public:
  OrderGrid(const detail::Pass& pass, const Geometry& geometry, int multiprocessors);

  [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_bytes_; }
  void run(const Parameters& parameters, std::vector<std::uint64_t>& words,
           const std::function<void(std::int64_t)>& enqueue) const override;

 private:
  void plan_sort(const detail::Ordering& ordering, const Geometry& geometry);
  void plan_selection(const detail::Ordering& ordering, const Geometry& geometry);
  /// Launches `step` with the arguments as they are now.
  void add(int step, std::int64_t groups);
  /// The offset of new room in the scratch.
  std::int64_t reserve(std::int64_t count, std::int64_t bytes_each);

  EntryFormat format_;
  lf_launch next_;
  std::vector<std::pair<lf_launch, std::int64_t>> launches_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace lanefold::gpu
