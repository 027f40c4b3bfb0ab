#include "plan/axes.hpp"

#include <algorithm>

namespace lanefold::detail {
namespace {

bool needs_row_major(const Pass& pass) {
  const auto& code = pass.body.code;
  return pass.chain ||
         std::any_of(code.begin(), code.end(), [](const Instruction& i) { return i.lagging; }) ||
         std::any_of(pass.folds.begin(), pass.folds.end(), [](const Fold& f) { return f.indexed; });
}

/// The axes longer than 1, outermost first.
std::vector<int> axis_order(const Pass& pass) {
  std::vector<int> axes;
  for (int axis = 0; axis < pass.shape.rank(); ++axis) {
    if (pass.shape[axis] > 1) axes.push_back(axis);
  }
  // The first store leads, or else the first input that spans every axis.
  const std::vector<Operand>& operands = pass.body.operands;
  auto leader = std::find_if(operands.begin(), operands.end(), [&axes](const Operand& operand) {
    return std::all_of(axes.begin(), axes.end(),
                       [&](int axis) { return operand.strides[axis] != 0; });
  });
  if (!pass.body.stores.empty()) leader = operands.begin() + pass.body.stores.front().operand;
  if (leader == operands.end() || needs_row_major(pass)) return axes;
  std::stable_sort(axes.begin(), axes.end(), [&leader](int a, int b) {
    return std::abs(leader->strides[a]) > std::abs(leader->strides[b]);
  });
  return axes;
}

}  // namespace

void merge_axes(Pass& pass) {
  std::vector<Operand>& operands = pass.body.operands;
  Shape shape;
  std::vector<Strides> strides(operands.size());
  if (pass.count() <= 1) {
    shape.push_back(pass.count());
    for (Strides& steps : strides) steps.push_back(1);
  }
  for (const int axis : pass.count() > 1 ? axis_order(pass) : std::vector<int>{}) {
    const int last = shape.rank() - 1;
    bool continues = last >= 0;
    for (std::size_t i = 0; continues && i < operands.size(); ++i) {
      continues = strides[i][last] == operands[i].strides[axis] * pass.shape[axis];
    }
    if (!continues) shape.push_back(1);
    shape[shape.rank() - 1] *= pass.shape[axis];
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (!continues) strides[i].push_back(0);
      strides[i][shape.rank() - 1] = operands[i].strides[axis];
    }
  }
  pass.shape = shape;
  for (std::size_t i = 0; i < operands.size(); ++i) operands[i].strides = strides[i];
}

bool is_contiguous(const Pass& pass, const Operand& operand) {
  return Layout{pass.shape, operand.strides}.is_contiguous();
}

bool is_uniform(const Operand& operand) {
  return std::all_of(operand.strides.begin(), operand.strides.end(),
                     [](std::int64_t step) { return step == 0; });
}

}  // namespace lanefold::detail
