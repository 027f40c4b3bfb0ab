// Folds across segments, several positions at a time. The body is repeated for each position and
// the terms are combined, so one compiled loop reads all those rows and adds them in registers.
// Only the result goes to the fold's description.
#pragma once

#include <cstdint>
#include <vector>

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// Its passes have the positions along their first axis; see `segments_last`.
class RowStack {
 public:
  /// How many of `available` rows to take at once. It is 1 unless the pass has nothing but plain
  /// sums, totals of up to 32 bits, products of float32, and extremes with no index.
  static std::int64_t rows_for(const detail::Pass& pass, std::int64_t available);

  /// Takes `rows` positions that are `distance` apart. The terms' types do not depend on `rows`, so
  /// a stack of one row serves those that are left over. `pass` outlives it.
  RowStack(const detail::Pass& pass, std::int64_t rows, std::int64_t distance);

  /// What a body is to run at the first of those positions, on the arguments that `begin` gives.
  [[nodiscard]] const detail::Pass& stacked() const { return stacked_; }
  [[nodiscard]] std::size_t memory_bytes() const;
  /// What it gives lies in `memory`. Call it again when the addresses have changed.
  const detail::Arguments& begin(std::byte* memory, const detail::Arguments& arguments) const;

 private:
  /// An operand at a later position.
  struct Shifted {
    std::size_t operand;
    std::int64_t bytes;
  };

  /// Repeats what depends on the position, and gives each value's number in that row.
  std::vector<int> add_row(std::int64_t steps);
  /// `earlier` combines the fold's terms in the rows so far, or is -1.
  int add_term(const detail::Fold& fold, const std::vector<int>& row, int earlier);

  const detail::Pass& pass_;
  detail::Pass stacked_;
  std::vector<Shifted> shifted_;  ///< of the operands that follow the pass's own
};

}  // namespace lanefold::cpu
