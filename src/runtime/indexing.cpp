// Checks the arguments of `take`, `searchsorted` and `concat`.
#include "lanefold/indexing.hpp"

#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"
#include "ir/views.hpp"
#include "runtime/access.hpp"
#include "stats/domain.hpp"

namespace lanefold {
namespace {

using namespace detail;

/// As `check_together`, for operands whose shapes need not broadcast.
void check_devices(std::string_view caller, std::span<const Ref> operands) {
  const Place* place = nullptr;
  for (const Ref& operand : operands) place = common_place(caller, place, *operand);
}

int axis_of(std::string_view caller, const Axis& along, int rank) {
  check_one_axis(caller, along.values);
  return resolve_axis(caller, along.values[0], rank);
}

Ref indices_for(std::string_view caller, const Ref& x, const AnyExpr& given, bool takes_bool) {
  Ref indices = strong(Access::node(given));
  // NumPy makes an empty list float64.
  if (given.size() == 0 && indices->type == DType::float64)
    indices = convert(indices, DType::int64);
  if (!is_integral(indices->type) || (indices->type == DType::bool_ && !takes_bool))
    fail(ErrorCode::type, caller, ": indices are integers, not ", indices->type);
  check_devices(caller, std::array{x, indices});
  return indices;
}

void check_result(std::string_view caller, const Ref& x, std::int64_t length, const Shape& shape) {
  check_shape(caller, shape);
  if (length == 0 && element_count(shape) > 0)
    fail(ErrorCode::index, caller, ": no index fits an empty axis of shape ", x->shape);
}

AnyExpr flat(std::string_view caller, const Ref& x, const Ref& indices) {
  check_result(caller, x, element_count(x->shape), indices->shape);
  return AnyExpr(take_flat(x, indices));
}

}  // namespace

AnyExpr take(const AnyExpr& x, const AnyExpr& indices, const std::optional<Axis>& along) {
  const Ref table = strong(Access::node(x));
  const Ref places = indices_for("take", table, indices, true);
  if (!along) return flat("take", table, places);
  const int axis = axis_of("take", *along, x.rank());
  if (x.rank() - 1 + indices.rank() > max_rank) {
    fail(ErrorCode::shape, "take: shape ", x.shape(), " with indices of shape ", indices.shape(),
         " gives over ", max_rank, " axes");
  }
  Shape shape(std::span(x.shape().begin(), axis));
  for (const std::int64_t length : indices.shape()) shape.push_back(length);
  Shape spread = indices.shape();
  for (int later = axis + 1; later < x.rank(); ++later) {
    shape.push_back(x.shape()[later]);
    spread.push_back(1);
  }
  check_result("take", table, x.shape()[axis], shape);
  return AnyExpr(
      take_along(table, indices.rank() == 0 ? places : reshape(places, spread), axis, shape));
}

AnyExpr take_along_axis(const AnyExpr& x, const AnyExpr& indices,
                        const std::optional<Axis>& along) {
  constexpr std::string_view caller = "take_along_axis";
  const Ref table = strong(Access::node(x));
  const Ref places = indices_for(caller, table, indices, false);
  if (const int rank = along ? x.rank() : 1; indices.rank() != rank)
    fail(ErrorCode::shape, caller, ": the indices need rank ", rank, ", not shape ",
         indices.shape());
  if (!along) return flat(caller, table, places);
  const int axis = axis_of(caller, *along, x.rank());
  Shape others = x.shape();
  others[axis] = 1;
  const std::optional<Shape> shape = broadcast(others, indices.shape());
  if (!shape) {
    fail(ErrorCode::shape, caller, ": shapes ", x.shape(), " and ", indices.shape(),
         " do not broadcast outside axis ", axis);
  }
  check_result(caller, table, x.shape()[axis], *shape);
  return AnyExpr(take_along(table, places, axis, *shape));
}

Expr<std::int64_t> searchsorted(const AnyExpr& sorted, const AnyExpr& values, Side side) {
  // As in NumPy, a plain number keeps its own type here.
  const std::array both{strong(Access::node(sorted)), strong(Access::node(values))};
  if (sorted.rank() != 1) {
    fail(ErrorCode::shape, "searchsorted: the sorted elements need one axis, not shape ",
         sorted.shape());
  }
  for (const Ref& each : both) {
    if (is_pair(each->type)) fail(ErrorCode::type, "searchsorted does not take ", each->type);
  }
  check_devices("searchsorted", both);
  return Expr<std::int64_t>(AnyExpr(search_sorted(both[0], both[1], side == Side::right)));
}

AnyExpr concat(std::span<const AnyExpr> parts, const std::optional<Axis>& along) {
  if (parts.empty()) fail(ErrorCode::invalid_argument, "concat needs at least one array");
  std::vector<Ref> nodes;
  std::array<OperandType, 2> met{{{DType::bool_, false}, {DType::bool_, true}}};
  for (const AnyExpr& part : parts) {
    const OperandType own = operand_type(nodes.emplace_back(Access::node(part)));
    met[own.weak] = promote(met[own.weak], own);
  }
  check_devices("concat", nodes);
  const DType type = promote(met[0], met[1]).type;
  for (Ref& node : nodes) {
    node = convert(node, type);
    if (!along) node = reshape(node, {element_count(node->shape)});
  }
  const Shape& first = nodes.front()->shape;
  const int axis = along ? axis_of("concat", *along, first.rank()) : 0;
  Shape shape = first;
  shape[axis] = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Shape own = nodes[i]->shape;
    const std::int64_t length = std::exchange(own[axis], first[axis]);
    if (own != first) {
      fail(ErrorCode::shape, "concat: array ", i, " has shape ", nodes[i]->shape,
           " and array 0 has ", first, "; they may differ only along axis ", axis);
    }
    if (__builtin_add_overflow(shape[axis], length, &shape[axis]))
      fail(ErrorCode::shape, "concat: the lengths add up to more than 64 bits hold");
  }
  check_shape("concat", shape);
  return AnyExpr(detail::concat(nodes, axis, shape));
}

}  // namespace lanefold
