// What is left of a pass where the values that it tests are finite. The reports spend most of their
// instructions on NaN and infinity, which most stretches of data do not have.
#pragma once

#include <optional>
#include <vector>

#include "planner/pass.hpp"

namespace lanefold::detail {

struct FinitePass {
  /// The body's values that must be finite.
  std::vector<int> tested;
  /// It has the same operands, folds and numbers of values. Those that the assumption settles are
  /// literals, and nothing reads one that just passes another on.
  Pass pass;
  /// Of each of its values, whether it is then known to be finite.
  std::vector<bool> finite;
};

/// Whether the step is the relative error of two float32, which is at most 2 if they are finite.
bool is_relative_error(const std::vector<Instruction>& code, const Instruction& step);

/// Whether the step is known to be finite, given that of the values before it.
bool stays_finite(const std::vector<Instruction>& code, const Instruction& step,
                  const std::vector<bool>& finite);

/// Nothing unless `pass` is flat, has folds and no prefix operation or table, and tests whether
/// some value is finite.
std::optional<FinitePass> assume_finite(const Pass& pass);

}  // namespace lanefold::detail
