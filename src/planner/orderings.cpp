#include "planner/orderings.hpp"

#include <utility>

#include "ir/fail.hpp"

namespace lanefold::detail {
namespace {

int add_operand(Pass& pass, const Operand& operand) {
  pass.epilogue.operands.push_back(operand);
  return static_cast<int>(pass.epilogue.operands.size()) - 1;
}

}  // namespace

void refuse_k(std::int64_t k, std::int64_t length) {
  fail(ErrorCode::invalid_argument, "top_k: k is ", k, ", but must be from 0 to the length, ",
       length);
}

Item ordering_of(const Simplified& graph, const Item& item) {
  return item.prim == Prim::origins ? graph.items[item.args[0]] : item;
}

std::array<int, 3> body_operands(const Simplified& graph, const Item& item) {
  const Item own = ordering_of(graph, item);
  if (own.prim == Prim::grouping && graph.items[own.args[0]].prim == Prim::origins)
    return {-1, -1, -1};
  return own.prim == Prim::ranked ? std::array{own.args[0], own.args[2], -1} : own.args;
}

int add_common_list(Pass& pass, ReductionAxes along, std::size_t temporary, DType type) {
  return add_operand(
      pass, {true, temporary, type, Layout{}.broadcast_to(along.results(pass.shape)).strides});
}

void start_ordering(Pass& pass, const Item& item, int value, int mask,
                    std::optional<std::size_t> levels) {
  Ordering ordering{.value = value,
                    .mask = mask,
                    .descending = item.immediate % 2 != 0,
                    .length = static_cast<std::int64_t>(item.immediate / 2)};
  if (levels) {
    ordering.length = item.shape[0] / 2;
    ordering.levels = add_common_list(pass, item.along, *levels, DType::float64);
  }
  pass.ordering = ordering;
}

void add_list_target(Pass& pass, const Item& ordering, const Item& result, Operand memory) {
  ListTarget& target =
      result.prim == Prim::origins ? pass.ordering->indices : pass.ordering->values;
  if (result.prim == Prim::ranked) {
    target.step = result.shape[1];
    memory.strides = Layout::row_major(ordering.along.results(pass.shape)).strides;
  } else if (ordering.prim == Prim::sorted) {
    const Strides all = std::exchange(memory.strides, {});
    for (int axis = 0; axis < all.rank(); ++axis) {
      if (ordering.along.numbers_segments(axis)) {
        memory.strides.push_back(all[axis]);
      } else {
        target.step = all[axis];
      }
    }
  }
  target.operand = add_operand(pass, memory);
}

}  // namespace lanefold::detail
