// Sums, axpy and scans over views that are not plain vectors, and along axes.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lanefold/array.hpp"
#include "lanefold/stream.hpp"
#include "workloads.hpp"

namespace lanefold::bench {

/// Elements of memory that a layout may use.
inline constexpr std::int64_t layout_elements = 1 << 28;

/// A workload over a box within a row-major grid.
struct Layout {
  std::string_view name;
  Work id;
  Shape grid;
  Shape box;
  std::int64_t margin = 0;  ///< where the box starts, along each axis
  /// If set, the grid has two axes and the box is all of it.
  std::optional<int> axis{};

  /// `whole` with this size.
  [[nodiscard]] Task task(const Task& whole) const;
  /// Runs in the memory of `whole`. Its results are a few of the values that it writes.
  [[nodiscard]] Contender planned(const Task& whole, const Stream& stream) const;
  /// Compares those with what plain loops give. Returns what is wrong, or nothing.
  [[nodiscard]] std::string check(const Values& got) const;
};

std::vector<Layout> layouts();

}  // namespace lanefold::bench
