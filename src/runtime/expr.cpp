// The public functions that build expressions.
#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/views.hpp"
#include "lanefold/scan.hpp"
#include "lanefold/softmax.hpp"
#include "lanefold/statistics.hpp"
#include "runtime/access.hpp"
#include "stats/scans.hpp"
#include "stats/softmax.hpp"
#include "stats/statistics.hpp"

namespace lanefold {
namespace {

using detail::Access;
using detail::fail;
using detail::is_array;
using detail::node_or_null;
using detail::Ref;

/// Calls `build` with the nodes of the operands.
template <class Which, class Build>
AnyExpr with_nodes(Which which, std::span<const AnyExpr> operands, const Build& build) {
  if (operands.size() != static_cast<std::size_t>(arity(which))) {
    fail(ErrorCode::invalid_argument, name(which), " takes ", arity(which), " operands, not ",
         operands.size());
  }
  // The operands outlive the call, so these need no references of their own, which are atomic.
  struct Borrowed {
    ~Borrowed() {
      for (Ref& node : nodes) node.detach();
    }
    std::array<Ref, 3> nodes;
  } borrowed;
  for (std::size_t i = 0; i < operands.size(); ++i)
    borrowed.nodes[i] = Ref(Access::node(operands[i]).get());
  return AnyExpr(build(std::span<const Ref>(borrowed.nodes).first(operands.size())));
}

}  // namespace

AnyExpr::AnyExpr(const Number& value) : node_(detail::make_weak(value)) {}
AnyExpr::AnyExpr(const Number& value, DType type) : node_(detail::make_constant(value, type)) {}

DType AnyExpr::dtype() const { return node_->weak ? detail::strong(node_)->type : node_->type; }
const Shape& AnyExpr::shape() const { return node_->shape; }
std::int64_t AnyExpr::size() const { return detail::element_count(node_->shape); }
Device AnyExpr::device() const { return Access::device(node_->place); }

AnyExpr AnyExpr::slice(int axis, std::optional<std::int64_t> start,
                       std::optional<std::int64_t> stop, std::int64_t step) const {
  if (is_array(*this)) return AnyArray(*this).slice(axis, start, stop, step);
  return AnyExpr(detail::slice(node_, axis, start, stop, step));
}

AnyExpr AnyExpr::select(int axis, std::int64_t index) const {
  if (is_array(*this)) return AnyArray(*this).select(axis, index);
  return AnyExpr(detail::select(node_, axis, index));
}

AnyExpr AnyExpr::reshape(const Shape& shape) const {
  if (is_array(*this) && as_array(*node_).layout.try_reshape(shape))
    return AnyArray(*this).reshape(shape);
  return AnyExpr(detail::reshape(node_, shape));
}

AnyExpr AnyExpr::transpose(const std::optional<Dims>& axes) const {
  if (is_array(*this)) return AnyArray(*this).transpose(axes);
  return AnyExpr(detail::transpose(node_, axes));
}

AnyExpr AnyExpr::broadcast_to(const Shape& shape) const {
  if (is_array(*this)) return AnyArray(*this).broadcast_to(shape);
  return AnyExpr(detail::broadcast_to(node_, shape));
}

void detail::require_dtype(const AnyExpr& expr, DType type) {
  if (expr.dtype() != type)
    fail(ErrorCode::type, "the elements are ", expr.dtype(), ", not ", type);
}

void detail::require_rank_zero(const AnyExpr& expr) {
  if (expr.rank() != 0) fail(ErrorCode::shape, "a scalar has rank 0, not shape ", expr.shape());
}

AnyExpr expression(Op op, std::span<const AnyExpr> operands) {
  return with_nodes(op, operands, [op](auto nodes) { return detail::lower(op, nodes); });
}

AnyExpr expression(Stat stat, std::span<const AnyExpr> operands, const StatOptions& options) {
  const detail::Choices choices{
      options.dtype,
      node_or_null(options.mask),
      options.scale,
      options.ddof,
      options.mode,
      options.axis,
      options.keepdims,
      options.exact,
      options.by ? detail::strong(Access::node(options.by->labels)) : Ref{},
      options.by ? options.by->count : 0,
      options.window,
      options.step,
      options.partial,
      options.weights ? detail::strong(Access::node(*options.weights)) : Ref{}};
  return with_nodes(stat, operands,
                    [&](auto nodes) { return detail::statistic(stat, nodes, choices); });
}

AnyExpr cast(const AnyExpr& x, DType type) {
  return AnyExpr(detail::convert(detail::strong(Access::node(x)), type));
}

AnyExpr saturate_cast(const AnyExpr& x, DType type, Scale by) {
  detail::check_scale("saturate_cast", by.bits);
  return AnyExpr(detail::saturate(Access::node(x), type, by.bits));
}

AnyExpr full(const Shape& shape, const AnyExpr& value) {
  detail::check_shape("full", shape);
  if (detail::broadcast(shape, value.shape()) != shape) {
    fail(ErrorCode::shape, "full: shape ", value.shape(), " does not broadcast to ", shape);
  }
  return AnyExpr(detail::expand(detail::strong(Access::node(value)), shape));
}

AnyExpr scan(const AnyExpr& x, const ScanOptions& options) {
  return AnyExpr(detail::scan(Access::node(x), options.op, options.exclusive,
                              node_or_null(options.init), options.dtype, options.axis));
}

AnyExpr softmax(const AnyExpr& x, const SoftmaxOptions& options) {
  return AnyExpr(detail::softmax(Access::node(x), node_or_null(options.mask), options.axis));
}

AnySelection::AnySelection(const AnyExpr& x, const AnyExpr& mask)
    : result_(detail::selection(Access::node(x), Access::node(mask))), mask_(mask) {}

Selection<std::int64_t> nonzero(const AnyExpr& mask) { return {iota(mask.shape()), mask}; }

AnyExpr iota(const Shape& shape, DType type) {
  return AnyExpr(detail::convert(detail::make_iota(shape), type));
}

}  // namespace lanefold
