// The planner's first step: each distinct value once, with its shape.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "planner/cost_model.hpp"
#include "planner/pass.hpp"
#include "planner/request.hpp"

namespace lanefold::detail {

/// Operands come before their users. An array's or iota's immediate is its view. Prim::expand has
/// one operand. A reload has its iota as its immediate, and its offset, if any, as a second
/// operand. Prim::real, imag, previous and make_complex do not occur. A scan has its mode as its
/// immediate, and a table its slots. Prim::sorted has 2 k + `descending` there, and its mask as its
/// second operand. An address has an operand only if that is to be a temporary; otherwise its
/// immediate is a slot, or else the number of slots, and then its part is a `Fault`. That is the
/// third operand of Prim::checked. A concat has no operand, but its immediate says which list of
/// pieces. What lags has the `along` of its lagging leaves.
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

struct Concatenation {
  int axis;
  std::vector<int> pieces;  ///< items, none of them empty
};

struct Simplified {
  /// None unless it is a concat.
  [[nodiscard]] std::span<const int> pieces_of(const Item& item) const {
    if (item.prim != Prim::concat) return {};
    return concatenations[item.immediate].pieces;
  }
  /// Null unless the item is a load, from an array or from a temporary.
  [[nodiscard]] const Layout* layout_of(const Item& item) const {
    if (item.prim == Prim::reload) return &views[items[item.immediate].immediate].layout;
    return item.prim == Prim::array ? &views[item.immediate].layout : nullptr;
  }

  std::vector<View> views;  ///< each slot as a whole, in their order, and then parts of them
  std::vector<Item> items;
  std::vector<Concatenation> concatenations;
  std::vector<std::array<int, 2>> outputs;  ///< as `Store::values`
};

Simplified simplify(const Request& request, const CostModel& model);

}  // namespace lanefold::detail
