// Runs a pass with a `Grouping`. How it is cut up depends on its shape, strides and labels alone,
// so results do not depend on the threads.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/run/body.hpp"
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

/// Reads the positions in order, and adds each one's row to that of its label, in vectors across
/// segments. Null unless that suits the pass.
std::unique_ptr<detail::Kernel> make_grouped_rows(const detail::Pass& pass,
                                                  std::optional<Isa> target);

/// The matrix of float32, if all that the pass does is to count and sum its rows, and those are
/// long and adjacent in memory. Otherwise null.
const detail::Operand* summed_matrix(const detail::Pass& pass);

/// Computes the labels of one segment.
Body label_body(const detail::Pass& pass, std::optional<Isa> target);
/// Of the folds that do more than count.
Readers term_readers(const detail::Pass& pass);

inline FoldState& as_state(scalar::wide& packed) { return reinterpret_cast<FoldState&>(packed); }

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

  /// Calls `visit(lane, state)` for `width` segments from the `first`.
  template <class Visit>
  void for_each(const detail::Arguments& arguments, std::int64_t group, std::int64_t first,
                std::size_t width, const Visit& visit) const {
    const std::int64_t row = shape_[shape_.rank() - 1];
    const std::int64_t step = operand_.strides[shape_.rank() - 1];
    for (std::size_t lane = 0; lane < width;) {
      const std::int64_t segment = first + static_cast<std::int64_t>(lane);
      const std::size_t end = std::min(width, lane + row - segment % row);
      scalar::wide* states = at(arguments, segment, group);
      for (std::int64_t i = 0; lane < end; ++lane, ++i) visit(lane, states[i * step]);
    }
  }
  void fill(const detail::Arguments& arguments, std::int64_t group, std::int64_t first,
            std::size_t width, const scalar::wide& state) const {
    for_each(arguments, group, first, width,
             [&state](std::size_t /*lane*/, scalar::wide& own) { own = state; });
  }

 private:
  Shape shape_;
  detail::Operand operand_;
  std::int64_t step_;
};

}  // namespace lanefold::cpu
