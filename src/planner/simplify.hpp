// The planner's first step: each distinct value once, with its shape.
#pragma once

#include <array>
#include <vector>

#include "planner/cost_model.hpp"
#include "planner/pass.hpp"
#include "planner/request.hpp"

namespace lanefold::detail {

/// Operands come before their users. An array's or iota's immediate is its view. Prim::expand has
/// one operand. A reload has its iota as its immediate, and its offset, if any, as a second
/// operand. Prim::real, imag, previous and make_complex do not occur. A scan has its mode as its
/// immediate, and a table its slots. Prim::sorted has 2 k + `descending` there, and its mask as its
/// second operand. What lags has the `along` of its lagging leaves.
struct Item : Instruction {
  Shape shape;           ///< of a fold: the shape that it reduces
  bool lags = false;     ///< whether it is computed from a lagging leaf, element by element
  bool live = false;     ///< whether an output needs it
  int uses = 0;          ///< by outputs and by live items, other than Prim::origins
  bool indexed = false;  ///< of an extreme: whether its position is live
};

/// Elements of one of the request's slots.
struct View {
  std::size_t slot;
  Layout layout;
};

struct Simplified {
  std::vector<View> views;  ///< each slot as a whole, in their order, and then parts of them
  std::vector<Item> items;
  std::vector<std::array<int, 2>> outputs;  ///< as `Store::values`
};

Simplified simplify(const Request& request, const CostModel& model);

}  // namespace lanefold::detail
