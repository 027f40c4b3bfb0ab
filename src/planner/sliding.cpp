#include "planner/sliding.hpp"

#include <algorithm>

namespace lanefold::detail {

std::int64_t sliding_step(const Pass& pass, int axis) {
  const int last = pass.shape.rank() - 1;
  const std::vector<Operand>& operands = pass.body.operands;
  const auto moving = std::ranges::find_if(
      operands, [last](const Operand& operand) { return operand.strides[last] != 0; });
  const std::int64_t step =
      moving == operands.end() ? 1 : moving->strides[axis] / moving->strides[last];
  const auto slides = [&](const Operand& operand) {
    return operand.strides[axis] == step * operand.strides[last];
  };
  return step > 0 && step < (pass.shape[last] + 1) / 2 && std::ranges::all_of(operands, slides)
             ? step
             : 0;
}

std::optional<Sliding> sliding_of(const Pass& pass) {
  const int last = pass.segment_rank;
  if (last == 0 || pass.shape.rank() != last + 1 || pass.folds.empty() || pass.phases > 1 ||
      pass.grouping || !pass.tables.empty() || !pass.body.stores.empty() ||
      !std::ranges::all_of(pass.folds, is_described, &Fold::kind) || pass.body.lags())
    return std::nullopt;
  std::optional<Sliding> found;
  for (int axis = 0; axis < last; ++axis) {
    const std::int64_t step = sliding_step(pass, axis);
    if (step > 0 && (!found || pass.shape[axis] > found->windows))
      found = {axis, pass.shape[last], step, pass.shape[axis]};
  }
  return found;
}

}  // namespace lanefold::detail
