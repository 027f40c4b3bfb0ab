#include "planner/checks.hpp"

#include <algorithm>

namespace lanefold::detail {
namespace {

bool checks_computed_values(const Stage& stage) {
  std::vector<bool> is_computed;
  for (const Instruction& step : stage.code) {
    bool own = is_float(step.type) || is_fold_result(step.prim) || step.prim == Prim::segment_value;
    for (std::size_t i = 0; i < step.arity(); ++i) own = own || is_computed[step.args[i]];
    if (own && step.prim == Prim::checked) return true;
    is_computed.push_back(own);
  }
  return false;
}

}  // namespace

bool has_checks(const Stage& stage) {
  return std::ranges::count(stage.code, Prim::checked, &Instruction::prim) > 0;
}

bool has_checks(const Schedule& schedule) {
  return std::ranges::any_of(schedule.passes, [](const Pass& pass) {
    return has_checks(pass.body) || has_checks(pass.epilogue);
  });
}

bool checks_computed_values(const Pass& pass) {
  return checks_computed_values(pass.body) || checks_computed_values(pass.epilogue);
}

}  // namespace lanefold::detail
