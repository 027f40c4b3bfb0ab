#include "planner/axes.hpp"

#include <algorithm>
#include <utility>

#include "planner/sliding.hpp"

namespace lanefold::detail {
namespace {

bool needs_row_major(const Pass& pass) {
  return pass.prefix || (pass.grouping && pass.grouping->order >= 0) ||
         (pass.ordering && pass.ordering->levels < 0) || pass.body.lags() ||
         std::any_of(pass.folds.begin(), pass.folds.end(), [](const Fold& f) { return f.indexed; });
}

/// The axes longer than 1 that number the segments, or the others; outermost first.
std::vector<int> axis_order(const Pass& pass, ReductionAxes along, bool of_segments) {
  std::vector<int> axes;
  for (int axis = 0; axis < pass.shape.rank(); ++axis) {
    if (pass.shape[axis] > 1 && along.numbers_segments(axis) == of_segments) axes.push_back(axis);
  }
  const Operand* leader = leading_operand(pass);
  if (leader == nullptr || (!of_segments && needs_row_major(pass))) return axes;
  std::stable_sort(axes.begin(), axes.end(), [leader](int a, int b) {
    return std::abs(leader->strides[a]) > std::abs(leader->strides[b]);
  });
  return axes;
}

/// The new axes of a pass, and its operands' strides along them.
struct Merged {
  explicit Merged(std::vector<Operand*> all) : operands(std::move(all)), strides(operands.size()) {}

  /// Appends `axes` of `old`, joining neighbours that every operand steps through evenly.
  void append(const Shape& old, const std::vector<int>& axes) {
    for (const int axis : axes) {
      const int last = shape.rank() - 1;
      bool continues = axis != axes.front();
      for (std::size_t i = 0; continues && i < operands.size(); ++i) {
        continues = strides[i][last] == operands[i]->strides[axis] * old[axis];
      }
      if (!continues) append(1);
      shape[shape.rank() - 1] *= old[axis];
      for (std::size_t i = 0; i < operands.size(); ++i)
        strides[i][shape.rank() - 1] = operands[i]->strides[axis];
    }
  }
  void append(std::int64_t length) {
    shape.push_back(length);
    for (Strides& steps : strides) steps.push_back(1);
  }
  /// Gives the last `count` operands their strides, and forgets them.
  void finish(std::size_t count) {
    for (; count > 0; --count, operands.pop_back(), strides.pop_back())
      operands.back()->strides = strides.back();
  }

  std::vector<Operand*> operands;
  std::vector<Strides> strides;
  Shape shape;
};

/// Merging gives every operand a stride of 1 along an axis of one element or none.
void keep_uniform(Stage& stage, int value) {
  const Instruction& instruction = stage.code[value];
  if (instruction.prim == Prim::array) {
    Strides& strides = stage.operands[instruction.immediate].strides;
    for (int axis = 0; axis < strides.rank(); ++axis) strides[axis] = 0;
  }
  for (const int arg : instruction.args) {
    if (arg >= 0) keep_uniform(stage, arg);
  }
}

/// Strides over the folds' results, as strides over the axes of the pass.
Strides spread(const Strides& given, ReductionAxes along, int rank) {
  if (along.rest == ReductionAxes::Rest::kept) return given;
  Strides strides;
  for (int axis = 0, next = 0; axis < rank; ++axis)
    strides.push_back(along.numbers_segments(axis) ? given[next++] : 0);
  return strides;
}

/// Whether it takes rows of a table, and each element of a row goes to another segment.
bool fetches_across_segments(const Pass& pass) {
  const auto counts_segments = [&pass](const Instruction& step) {
    if (step.prim != Prim::iota) return false;
    const Strides& strides = pass.body.operands[step.immediate].strides;
    return strides[pass.segment_rank - 1] == 1 && strides[pass.shape.rank() - 1] == 0;
  };
  return std::ranges::count(pass.body.code, Prim::fetch, &Instruction::prim) > 0 &&
         std::ranges::any_of(pass.body.code, counts_segments);
}

}  // namespace

std::vector<Operand*> segment_operands(Pass& pass) {
  std::vector<Operand*> all;
  all.reserve(pass.body.operands.size());
  for (Operand& operand : pass.body.operands) all.push_back(&operand);
  for (std::size_t i = 0; pass.prefix && i < pass.prefix->targets.size(); ++i)
    all.push_back(&pass.prefix->targets[i].operand);
  return all;
}

const Operand* leading_operand(const Pass& pass) {
  const std::vector<Operand>& operands = pass.body.operands;
  if (!pass.body.stores.empty()) return &operands[pass.body.stores.front().operand];
  for (const Operand& operand : operands) {
    bool spans = true;
    for (int axis = 0; axis < pass.shape.rank(); ++axis)
      spans = spans && (pass.shape[axis] <= 1 || operand.strides[axis] != 0);
    if (spans) return &operand;
  }
  return nullptr;
}

bool segments_interleave(const Pass& pass) {
  const Operand* leader = leading_operand(pass);
  if (leader == nullptr) return fetches_across_segments(pass);
  return std::abs(leader->strides[pass.segment_rank - 1]) <
         std::abs(leader->strides[pass.shape.rank() - 1]);
}

void merge_axes(Pass& pass, ReductionAxes along) {
  std::vector<Operand*> operands = segment_operands(pass);
  // The targets of a flat prefix operation have shapes of their own.
  if (along.is_flat()) operands.resize(pass.body.operands.size());
  for (Operand& operand : pass.epilogue.operands) {
    operand.strides = spread(operand.strides, along, pass.shape.rank());
    operands.push_back(&operand);
  }
  Merged merged(std::move(operands));
  // An axis that windows move along must not merge with the lines that lie side by side after it.
  std::vector<int> axes;
  for (const int axis : axis_order(pass, along, true)) {
    axes.push_back(axis);
    if (along.rest == ReductionAxes::Rest::slid && sliding_step(pass, axis) > 0)
      merged.append(pass.shape, std::exchange(axes, {}));
  }
  merged.append(pass.shape, axes);
  merged.finish(pass.epilogue.operands.size());
  pass.segment_rank = merged.shape.rank();
  if (const std::int64_t length = along.segment_length(pass.shape); length > 1) {
    merged.append(pass.shape, axis_order(pass, along, false));
  } else {
    merged.append(length);
  }
  merged.finish(merged.operands.size());
  pass.shape = merged.shape;
  for (const Table& table : pass.tables) {
    for (const int parameter : table.parameters) keep_uniform(pass.body, parameter);
  }
  if (along.is_flat() || !pass.prefix) return;
  for (Target& target : pass.prefix->targets) target.shape = pass.shape;
}

Pass body_over(const Pass& pass, int rank) {
  Pass plain;
  plain.shape = Shape(std::span(pass.shape.begin(), rank));
  plain.body = pass.body;
  for (Operand& operand : plain.body.operands)
    operand.strides = Strides(std::span(operand.strides.begin(), rank));
  return plain;
}

bool is_contiguous(const Pass& pass, const Operand& operand) {
  return Layout{pass.shape, operand.strides}.is_contiguous();
}

bool is_uniform(const Operand& operand) {
  return std::all_of(operand.strides.begin(), operand.strides.end(),
                     [](std::int64_t step) { return step == 0; });
}

}  // namespace lanefold::detail
