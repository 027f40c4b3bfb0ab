// When the values of an epilogue are known, in a pass with phases.
#pragma once

#include <algorithm>
#include <vector>

#include "planner/pass.hpp"

namespace lanefold::detail {

/// For each value, the last phase with a fold that it needs; -1 if it needs none.
inline std::vector<int> epilogue_phases(const Pass& pass) {
  std::vector<int> phases;
  for (const Instruction& step : pass.epilogue.code) {
    int last = is_fold_result(step.prim) && step.prim != Prim::kept
                   ? pass.folds[step.immediate].phase
                   : -1;
    for (std::size_t i = 0; i < step.arity(); ++i) last = std::max(last, phases[step.args[i]]);
    phases.push_back(last);
  }
  return phases;
}

}  // namespace lanefold::detail
