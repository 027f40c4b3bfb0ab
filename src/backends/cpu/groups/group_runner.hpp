// Runs a pass with a `Grouping`. How it is cut up depends on its shape, strides and labels alone,
// so results do not depend on the threads.
#pragma once

#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "planner/backend.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {

std::unique_ptr<detail::Kernel> make_group_runner(const detail::Pass& pass,
                                                  std::optional<Isa> target);

/// Adds each element of a segment to its label's slot in a table.
std::unique_ptr<detail::Kernel> make_grouped_tables(const detail::Pass& pass,
                                                    std::optional<Isa> target);
/// Sorts the positions by their labels, and adds the rows of a group in vectors across segments.
std::unique_ptr<detail::Kernel> make_grouped_columns(const detail::Pass& pass,
                                                     std::optional<Isa> target);

/// Whether the fold only counts its elements. A runner knows that number without adding.
bool only_counts(const detail::Pass& pass, const detail::Fold& fold);

/// Where a fold's states go.
class GroupStates {
 public:
  GroupStates(const detail::Pass& pass, std::size_t fold);

  [[nodiscard]] scalar::wide* at(const detail::Arguments& arguments, std::int64_t segment,
                                 std::int64_t group) const;
  /// From one group's state to the next.
  [[nodiscard]] std::int64_t step() const { return step_; }
  /// From one segment's state to the next, for `row` segments from each multiple of that.
  [[nodiscard]] std::int64_t segment_step() const { return operand_.strides[shape_.rank() - 1]; }
  [[nodiscard]] std::int64_t row() const { return shape_[shape_.rank() - 1]; }

 private:
  Shape shape_;
  detail::Operand operand_;
  std::int64_t step_;
};

}  // namespace lanefold::cpu
