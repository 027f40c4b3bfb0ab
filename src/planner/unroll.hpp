// A fold along a short axis as element-wise arithmetic on slices of its operands. The sum of three
// colours becomes `x[:, 0] + x[:, 1] + x[:, 2]`, which any pass over the pixels can compute.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "planner/item_builder.hpp"

namespace lanefold::detail {

/// What taking one element of each of a fold's segments does to the shapes of its operands.
class AxisSlice {
 public:
  explicit AxisSlice(const Item& fold) : whole_(fold.shape), along_(fold.along) {}

  [[nodiscard]] Shape of(const Shape& shape) const;
  /// Whether the elements of a segment differ.
  [[nodiscard]] bool varies(const Shape& shape) const;
  /// Whether a value of this shape is its own slice.
  [[nodiscard]] bool leaves(const Shape& shape) const { return of(shape) == shape; }
  /// The first position in a segment that has the same element of this shape as `position`.
  [[nodiscard]] std::int64_t first_like(const Shape& shape, std::int64_t position) const;
  [[nodiscard]] Layout at(const Layout& layout, std::int64_t position) const;

 private:
  /// Calls `visit(axis, index)` for the axes of `shape` that are reduced, from the last.
  template <class Visit>
  void for_each_axis(const Shape& shape, std::int64_t position, const Visit& visit) const;

  Shape whole_;
  ReductionAxes along_;
};

class Unroller {
 public:
  explicit Unroller(ItemBuilder& builder) : builder_(builder) {}

  /// Whether it can stand in for this result of a fold.
  static bool gives(const Simplified& graph, const Item& result);
  /// What each term adds to the size of a program. See costs.hpp.
  static int size_of_term(const Item& fold);

  /// `result` of the fold. The `value` of an extreme is the element, and not its key.
  int read(int fold, Prim result);
  /// A scaled sum's value in units of 1, if no term is negative. Such a sum overflows on the way
  /// only if it does in the end, so it needs no form for huge terms.
  std::optional<int> unscaled_sum(int fold);

 private:
  using Terms = std::vector<std::array<int, 2>>;  ///< the second is -1 if the fold has no other

  Terms terms_of(const Item& fold);
  int slice(const Item& fold, int item, std::int64_t position);

  /// It may lack axes of the results, along which it does not vary.
  int compute(const Item& own, const Terms& terms, Prim result);
  int extreme(const Item& fold, const Terms& terms, Prim result);
  int total(const Terms& terms);
  int deviations(const Terms& terms);
  int deviations_from_first(const Terms& terms);
  int sum(const std::vector<int>& terms);
  /// The high and the low part.
  std::array<int, 2> compensated_sum(const std::vector<int>& terms);
  int scaled(Prim kind, const Terms& terms, Prim result);
  int by_description(Prim kind, const Terms& terms, Prim result);

  [[nodiscard]] bool has_no_sign(int item) const;
  int number(double value);
  int apply(Prim prim, int a, int b = -1, int c = -1);

  ItemBuilder& builder_;
  std::vector<std::pair<Shape, ReductionAxes>> domains_;
  std::map<std::tuple<std::size_t, int, std::int64_t>, int> slices_;  ///< by domain, item, position
};

}  // namespace lanefold::detail
