// The planner's first step: each distinct value once, with its shape.
#pragma once

#include <array>
#include <vector>

#include "planner/pass.hpp"
#include "planner/request.hpp"

namespace lanefold::detail {

/// Operands come before their users. An array's or iota's immediate is its slot. Prim::expand and
/// reload have one operand, and Prim::real, imag, previous and make_complex do not occur. A scan
/// has its mode as its immediate, and a table its slots. What lags has the `along` of its lagging
/// leaves.
struct Item : Instruction {
  Shape shape;           ///< of a fold: the shape that it reduces
  bool lags = false;     ///< whether it is computed from a lagging leaf, element by element
  bool live = false;     ///< whether an output needs it
  bool indexed = false;  ///< of an extreme: whether its position is live
};

struct Simplified {
  std::vector<Item> items;
  std::vector<std::array<int, 2>> outputs;  ///< as `Store::values`
};

Simplified simplify(const Request& request);

}  // namespace lanefold::detail
