#include "distributed/totals.hpp"

#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/shorthand.hpp"
#include "ir/views.hpp"
#include "runtime/access.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {
namespace {

AnyArray evaluated(const Stream* stream, const Ref& x) {
  return eval(stream, std::array{AnyExpr(x)}).front();
}

/// x 2^exponent, in two factors, which reach from any float64 to past either end of the range.
Ref times_power(const Ref& x, const Ref& exponent) {
  const Ref held = call(Op::clip, exponent, number(-2040), number(2040));
  const Ref half = call(Op::floor, call(Op::mul, held, number(0.5)));
  return call(Op::mul, call(Op::mul, x, call(Op::exp2, half)),
              call(Op::exp2, call(Op::sub, held, half)));
}

Ref finite_or_zero(const Ref& x) { return call(Op::where, call(Op::isfinite, x), x, number(0)); }

/// `value` 2^`exponent`. The exponent is null unless floats are added or multiplied.
struct Total {
  Ref value;
  Ref exponent{};
};

Total sum_of(const Domain& domain, const Ref& x) {
  // Integers wrap in a scan, where `sum` would saturate.
  if (!is_float(x->type)) return {convert(narrow(domain.total(x)), x->type)};
  const Unrounded sum = domain.sum(x);
  const Ref plain = sum.as(x->type);
  const Ref smaller = sum.over(make_literal(std::int64_t{1} << 62, DType::int64)).as(x->type);
  const Ref is_small = call(Op::lt, call(Op::abs, plain), number(0x1p900));
  return {call(Op::where, is_small, plain, smaller),
          call(Op::where, is_small, number(0), number(62))};
}

/// The end of the scan itself. `prod` would saturate integers, and gives no exponent of a float.
Total product_of(const Stream* stream, const Domain& domain, const Ref& x,
                 const std::optional<Dims>& axis) {
  const auto running = [&](const Ref& terms, Op op) {
    return Access::node(lanefold::scan(AnyExpr(terms), {.op = op, .dtype = x->type, .axis = axis}));
  };
  const auto product = [&](const Ref& terms) {
    const AnyArray all = evaluated(stream, running(terms, Op::mul));
    return Access::node(axis ? all.slice(static_cast<int>((*axis)[0]), -1) : all.select(0, -1));
  };
  if (!is_float(x->type)) return {product(x)};
  // Powers of two are taken out of the terms, so that the running product stays near 1.
  const Ref logarithm = finite_or_zero(call(Op::log2, call(Op::abs, x)));
  const Ref sums = running(logarithm, Op::add);
  const Ref through = reshape(sums, x->shape);
  const Ref shift =
      call(Op::sub, call(Op::rint, through), call(Op::rint, call(Op::sub, through, logarithm)));
  return {product(times_power(x, call(Op::negate, shift))), domain.sum(shift).as(x->type)};
}

bool has_exponent(Op op, DType type) { return is_float(type) && (op == Op::add || op == Op::mul); }

/// Of a real `x`, in its own type.
Total total_of(const Stream* stream, const Ref& x, Op op, const std::optional<Dims>& axis) {
  const ReductionAxes along =
      ReductionAxes::of("offset", axis, x->shape.rank(), ReductionAxes::Rest::kept);
  const Domain domain(x->shape, {}, false, along);
  const Shape shape = axis && along.is_flat() ? Shape{1} : along.results(x->shape);
  const Prim extreme = op == Op::minimum ? Prim::fold_min : Prim::fold_max;
  const Total total = domain.is_empty() ? Total{identity(op, x->type), number(0)}
                      : op == Op::add   ? sum_of(domain, x)
                      : op == Op::mul   ? product_of(stream, domain, x, axis)
                                        : Total{domain.extreme(extreme, x).value};
  return {expand(total.value, shape),
          has_exponent(op, x->type) ? expand(total.exponent, shape) : Ref{}};
}

Total combined(Op op, const Total& a, const Total& b) {
  if (op == Op::mul) {
    const Ref both = call(op, a.value, b.value);
    const Ref shift = finite_or_zero(call(Op::logb, both));
    return {times_power(both, call(Op::negate, shift)),
            call(Op::add, call(Op::add, a.exponent, b.exponent), shift)};
  }
  const Ref larger = call(Op::maximum, a.exponent, b.exponent);
  const auto aligned = [&larger](const Total& x) {
    return times_power(x.value, call(Op::sub, x.exponent, larger));
  };
  return {call(op, aligned(a), aligned(b)), larger};
}

}  // namespace

Totals::Totals(const Stream* stream, const AnyExpr& x, const ScanOptions& options)
    : op_(options.op), type_(lanefold::scan(x, options).dtype()) {
  const DType carried = is_float(part_of(type_)) ? DType::float64 : part_of(type_);
  const Parts parts = split(strong(Access::node(x)));
  std::vector<AnyExpr> totals;
  const auto add_part = [&](const Ref& part) {
    const Total total =
        total_of(stream, expand(convert(part, carried), x.shape()), op_, options.axis);
    totals.emplace_back(total.value);
    if (total.exponent) totals.emplace_back(total.exponent);
  };
  add_part(parts.re);
  if (is_pair(type_)) add_part(parts.im);
  for (const AnyArray& word : read(stream, totals)) {
    const bool is_exponent = has_exponent(op_, carried) && exponents_.size() < parts_.size();
    (is_exponent ? exponents_ : parts_).push_back(Access::node(word));
  }
}

AnyArray Totals::result_of_nothing() const {
  Totals none = *this;
  for (Ref& part : none.parts_) part = expand(identity(op_, part->type), part->shape);
  none.exponents_.clear();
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
  const auto value_of = [](const Ref& x) { return Access::node(evaluated(nullptr, x)); };
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (exponents_.empty()) {
      parts_[i] = value_of(call(op_, parts_[i], later.parts_[i]));
      continue;
    }
    const Total both =
        combined(op_, {parts_[i], exponents_[i]}, {later.parts_[i], later.exponents_[i]});
    parts_[i] = value_of(both.value);
    exponents_[i] = value_of(both.exponent);
  }
}

AnyArray Totals::result() const {
  const auto part = [this](std::size_t i) {
    return convert(exponents_.empty() ? parts_[i] : times_power(parts_[i], exponents_[i]),
                   part_of(type_));
  };
  return evaluated(nullptr, is_pair(type_) ? pair(type_, part(0), part(1)) : part(0));
}

}  // namespace lanefold::detail
