#include "ranks/totals.hpp"

#include "core/convert.hpp"
#include "core/fail.hpp"
#include "core/lower.hpp"
#include "runtime/access.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {
namespace {

AnyArray evaluated(const Stream* stream, const Ref& x) {
  return eval(stream, std::array{AnyExpr(x)}).front();
}

/// Of a real `x`, in its own type.
Ref total_of(const Stream* stream, const Ref& x, Op op, const std::optional<Dims>& axis) {
  const Along along = Along::of("offset", axis, x->shape.rank(), Along::Rest::kept);
  const Domain domain(x->shape, {}, false, along);
  const Shape shape = axis && along.is_flat() ? Shape{1} : along.results(x->shape);
  Ref total;
  if (domain.is_empty()) {
    total = identity(op, x->type);
  } else if (op == Op::add) {
    // Integers wrap in a scan, where `sum` would saturate.
    total =
        is_float(x->type) ? domain.sum(x).as(x->type) : convert(narrow(domain.total(x)), x->type);
  } else if (op == Op::mul) {
    // No fold multiplies, so this is the end of the scan itself.
    const AnyExpr running = lanefold::scan(AnyExpr(x), {.op = op, .dtype = x->type, .axis = axis});
    const AnyArray all = evaluated(stream, Access::node(running));
    total = Access::node(axis ? all.slice(static_cast<int>((*axis)[0]), -1) : all.select(0, -1));
  } else {
    total = domain.extreme(op == Op::minimum ? Prim::fold_min : Prim::fold_max, x).value;
  }
  return expand(total, shape);
}

}  // namespace

Totals::Totals(const Stream* stream, const AnyExpr& x, const ScanOptions& options)
    : op_(options.op), type_(lanefold::scan(x, options).dtype()) {
  const DType carried = is_float(part_of(type_)) ? DType::float64 : part_of(type_);
  const Parts parts = split(strong(Access::node(x)));
  std::vector<AnyExpr> totals;
  const auto add_part = [&](const Ref& part) {
    const Ref terms = expand(convert(part, carried), x.shape());
    totals.emplace_back(total_of(stream, terms, op_, options.axis));
  };
  add_part(parts.re);
  if (is_pair(type_)) add_part(parts.im);
  for (const AnyArray& part : read(stream, totals)) parts_.push_back(Access::node(part));
}

AnyArray Totals::result_of_nothing() const {
  Totals none = *this;
  for (Ref& part : none.parts_) part = expand(identity(op_, part->type), part->shape);
  return none.result();
}

std::string Totals::summary() const {
  return join(name(op_), ", ", type_, " of shape ", parts_.front()->shape);
}

void Totals::append(std::string_view caller, const Totals& later) {
  if (summary() != later.summary()) {
    fail(ErrorCode::invalid_argument, caller, ": the totals were by ", summary(),
         ", and now are by ", later.summary());
  }
  for (std::size_t i = 0; i < parts_.size(); ++i)
    parts_[i] = Access::node(evaluated(nullptr, call(op_, parts_[i], later.parts_[i])));
}

AnyArray Totals::result() const {
  const auto part = [this](std::size_t i) { return convert(parts_[i], part_of(type_)); };
  return evaluated(nullptr, is_pair(type_) ? pair(type_, part(0), part(1)) : part(0));
}

}  // namespace lanefold::detail
