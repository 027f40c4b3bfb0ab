// Checks the arguments of quantiles and sorts.
#include "lanefold/order.hpp"

#include <algorithm>
#include <vector>

#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "lanefold/verbs.hpp"
#include "planner/orderings.hpp"
#include "runtime/access.hpp"
#include "stats/order.hpp"

namespace lanefold {
namespace {

using namespace detail;

/// Up to this many levels are arguments of a kernel. More are copied to the device, which waits.
constexpr std::size_t most_scalar_levels = 16;
/// The largest k that may exceed a segment's length, as it does in an accumulator's short block.
constexpr std::int64_t most_accumulated = 1 << 24;

Domain domain_of(std::string_view caller, const Ref& x, const std::optional<AnyExpr>& mask,
                 ReductionAxes along) {
  if (is_pair(x->type)) fail(ErrorCode::type, caller, " does not take ", x->type);
  return Domain::of(caller, x, node_or_null(mask), along);
}

Ref as_expression(std::span<const double> levels, Place* place) {
  if (levels.size() > most_scalar_levels) {
    const std::vector<double> copy(levels.begin(), levels.end());
    return Access::node(copy_to(Access::device(place), view(copy)));
  }
  const Shape shape{std::ssize(levels)};
  Ref all = expand(make_constant(levels.empty() ? 0.0 : levels[0], DType::float64), shape);
  for (std::int64_t i = 1; i < shape[0]; ++i) {
    all = call(Op::where, call(Op::eq, make_iota(shape), make_literal(i, DType::int64)),
               make_constant(levels[i], DType::float64), all);
  }
  return all;
}

AnyExpr at_levels(std::string_view caller, const AnyExpr& given, std::span<const double> levels,
                  bool is_one, const QuantileOptions& options) {
  if (std::ssize(levels) > max_levels) {
    fail(ErrorCode::invalid_argument, caller, " takes at most ", max_levels, " levels, not ",
         levels.size());
  }
  for (const double level : levels) {
    if (!(level >= 0 && level <= 1))
      fail(ErrorCode::invalid_argument, caller, ": a level is from 0 to 1, not ", Number(level));
  }
  const Ref x = strong(Access::node(given));
  const auto rest = options.keepdims ? ReductionAxes::Rest::kept : ReductionAxes::Rest::dropped;
  const Domain domain = domain_of(caller, x, options.mask,
                                  ReductionAxes::of(caller, options.axis, x->shape.rank(), rest));
  const bool keeps_all = options.keepdims && domain.along().is_flat();
  const int rank = keeps_all ? x->shape.rank() : domain.along().results(x->shape).rank();
  if (!is_one && rank == max_rank)
    fail(ErrorCode::shape, caller, ": with the levels, the result has over ", max_rank, " axes");
  const AnyExpr result(
      quantiles(domain, x, as_expression(levels, domain.place_with(x)), is_one, options.method));
  if (!keeps_all) return result;
  Shape shape = result.shape();
  for (int axis = 0; axis < rank; ++axis) shape.push_back(1);
  return result.reshape(shape);
}

/// With no `k`, all of each segment.
Sorted in_order(std::string_view caller, const AnyExpr& given, std::optional<std::int64_t> k,
                bool descending, const std::optional<Dims>& axis,
                const std::optional<AnyExpr>& mask = {}) {
  check_one_axis(caller, axis);
  const Ref x = strong(Access::node(given));
  const Domain domain =
      domain_of(caller, x, mask,
                ReductionAxes::of(caller, axis, x->shape.rank(), ReductionAxes::Rest::dropped));
  // An accumulator takes a block that is shorter than k, so that is refused only when it is
  // evaluated.
  if (k && (*k < 0 || *k > std::max(domain.length(), most_accumulated)))
    refuse_k(*k, domain.length());
  Sorted sorted = first_in_order(domain, x, k.value_or(domain.length()), descending);
  if (k && sorted.values->prim == Prim::sorted) with_note(sorted.values, Note::top_k);
  return sorted;
}

}  // namespace

AnyExpr quantile(const AnyExpr& x, double level, const QuantileOptions& options) {
  return at_levels("quantile", x, {&level, 1}, true, options);
}

AnyExpr quantile(const AnyExpr& x, std::span<const double> levels, const QuantileOptions& options) {
  return at_levels("quantile", x, levels, false, options);
}

AnyExpr median(const AnyExpr& x, const QuantileOptions& options) {
  return at_levels("median", x, std::array{0.5}, true, options);
}

AnyTopK top_k(const AnyExpr& x, std::int64_t k, const TopKOptions& options) {
  const Sorted top = in_order("top_k", x, k, options.largest, options.axis, options.mask);
  return {AnyExpr(top.values), Expr<std::int64_t>(AnyExpr(top.indices))};
}

AnyExpr sort(const AnyExpr& x, const SortOptions& options) {
  return AnyExpr(in_order("sort", x, {}, options.descending, options.axis).values);
}

Expr<std::int64_t> argsort(const AnyExpr& x, const SortOptions& options) {
  return Expr<std::int64_t>(
      AnyExpr(in_order("argsort", x, {}, options.descending, options.axis).indices));
}

}  // namespace lanefold
