#include "stats/domain.hpp"

#include <algorithm>
#include <limits>

#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/lower.hpp"
#include "ir/ranges.hpp"

namespace lanefold::detail {
namespace {

Ref value_of(const Ref& fold) {
  if (!is_extreme(fold->prim)) return make(Prim::value, fold->type, fold);
  return make(Prim::from_key, fold->type, make(Prim::value, DType::uint64, fold),
              make_literal(fold->prim == Prim::fold_max, DType::bool_));
}
Ref position_of(const Ref& fold) { return make(Prim::position, DType::int64, fold); }

}  // namespace

void check_one_axis(std::string_view caller, const std::optional<Dims>& axes) {
  if (axes && axes->rank() != 1)
    fail(ErrorCode::invalid_argument, caller, " takes one axis, not ", *axes);
}

void check_mask(std::string_view caller, const Ref& mask, const Shape& shape) {
  if (broadcast(shape, mask->shape) == shape) return;
  fail(ErrorCode::shape, caller, ": a mask of shape ", mask->shape, " does not broadcast to ",
       shape);
}

void check_weights(std::string_view caller, const Ref& weights, const Ref& x) {
  if (is_pair(weights->type))
    fail(ErrorCode::type, caller, ": weights are real, not ", weights->type);
  if (broadcast(x->shape, weights->shape) != x->shape) {
    fail(ErrorCode::shape, caller, ": weights of shape ", weights->shape, " do not broadcast to ",
         x->shape);
  }
  check_together(caller, std::array{x, weights});
}

Ref identity(Op op, DType type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (op == Op::add || op == Op::mul) return make_literal(op == Op::mul ? 1 : 0, type);
  if (is_float(type)) return make_literal(op == Op::minimum ? infinity : -infinity, type);
  return make_literal(number_of(op == Op::minimum ? highest(type) : lowest(type)), type);
}

Ref widen(const Ref& x) { return make(Prim::cast, wide_type, convert(x, DType::int64)); }
Ref wide_literal(std::int64_t value) { return widen(make_literal(value, DType::int64)); }
Ref wide(Prim prim, const Ref& a, const Ref& b) { return make(prim, wide_type, a, b); }
Ref times_limb(const Ref& x) {
  const Ref half = wide_literal(std::int64_t{1} << 32);
  return wide(Prim::mul, x, wide(Prim::mul, half, half));
}
Ref narrow(const Ref& x) {
  return make(Prim::limb, DType::int64, x, make_literal(0, DType::int32));
}

std::array<Ref, 2> limbs_of(const Ref& x) {
  return {make(Prim::limb, DType::uint64, x, make_literal(0, DType::int32)),
          make(Prim::limb, DType::int64, x, make_literal(1, DType::int32))};
}
Ref from_limbs(const Ref& low, const Ref& high) {
  // `widen` reads the top bit as a sign, which takes 2^64 away.
  const Ref top = call(Op::signbit, convert(low, DType::int64));
  return wide(Prim::add, widen(low), times_limb(wide(Prim::add, widen(high), widen(top))));
}

Domain::Domain(const Shape& shape, const Ref& keep, bool finite, ReductionAxes along)
    : shape_(shape), keep_(keep), finite_(finite), along_(along) {}

Domain Domain::of(std::string_view caller, const Ref& x, const Ref& mask, ReductionAxes along) {
  if (!mask) return {x->shape, {}, false, along};
  check_mask(caller, mask, x->shape);
  check_together(caller, std::array{x, mask});
  return {x->shape, truth(mask), false, along};
}

Domain Domain::with_groups(const Ref& labels, const Ref& groups) const {
  Domain grouped = *this;
  grouped.labels_ = labels;
  grouped.groups_ = groups;
  return grouped;
}

Shape Domain::results() const {
  return labels_ ? along_.by_group(shape_, groups_->shape[0]) : along_.results(shape_);
}

Ref Domain::zeroed(const Ref& x) const {
  if (!keep_) return x;
  if (!is_pair(x->type)) return call(Op::where, keep_, x, make_literal(0, x->type));
  const Parts parts = split(x);
  return pair(x->type, zeroed(parts.re), zeroed(parts.im));
}

Ref Domain::count() const {
  if (keep_) return narrow(total(keep_));
  if (labels_) {
    // Every line has the same counts.
    Domain line = *this;
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      if (along_.numbers_segments(axis)) line.shape_[axis] = 1;
    }
    return narrow(line.total(make_literal(true, DType::bool_)));
  }
  return with_note(make_constant(length(), DType::int64), Note::length);
}

Ref Domain::fold(Prim kind, const Ref& x, const Ref& second) const {
  Ref terms = expand(x, shape_);
  if (labels_) {
    check_together("groups", std::array{terms, labels_});
    terms = make_shaped(Prim::grouped, x->type, shape_, terms, labels_, groups_, along_);
  }
  const bool is_wide = kind == Prim::fold_total || kind == Prim::fold_exact;
  return make_shaped(kind, is_wide ? wide_type : terms->type, results(), terms, second, {}, along_);
}

Unrounded Domain::sum(const Ref& x) const {
  return is_modest(x) ? modest_sum(float64_of(x))
                      : Unrounded::of_fold(fold(Prim::fold_scaled_sum, x));
}

Unrounded Domain::modest_sum(const Ref& x) const {
  return Unrounded::of_fold(fold(Prim::fold_sum, x));
}

Unrounded Domain::sum(const Ref& a, const Ref& b) const {
  if (is_modest(a) && is_modest(b)) return modest_sum(call(Op::mul, float64_of(a), float64_of(b)));
  return Unrounded::of_fold(fold(Prim::fold_dot, float64_of(a), float64_of(b)));
}

Unrounded Domain::deviations(const Ref& x) const {
  const Prim kind = is_modest(x) ? Prim::fold_moments : Prim::fold_scaled_moments;
  return Unrounded::of_fold(fold(kind, float64_of(x), keep_));
}

Ref Domain::total(const Ref& x) const { return value_of(fold(Prim::fold_total, x)); }

Ref Domain::total(const Ref& a, const Ref& b) const {
  const bool with_sign = is_signed(a->type) || is_signed(b->type);
  const std::size_t bytes = std::max(itemsize(a->type), itemsize(b->type));
  if (bytes < 8) {
    const DType product = integer_of(with_sign, 2 * bytes);
    return total(make(Prim::mul, product, convert(a, product), convert(b, product)));
  }
  // The two halves of a 128-bit product are added apart. Reading a negative factor as unsigned adds
  // the other factor to the upper half.
  const Ref x = convert(a, DType::uint64);
  const Ref y = convert(b, DType::uint64);
  Ref high = make(Prim::mul_high, DType::uint64, x, y);
  for (const auto& [factor, other] : {std::pair{a, y}, std::pair{b, x}}) {
    if (!is_signed(factor->type)) continue;
    high = call(Op::sub, high,
                call(Op::where, call(Op::signbit, factor), other, make_literal(0, DType::uint64)));
  }
  return wide(Prim::add, total(call(Op::mul, x, y)),
              times_limb(total(convert(high, integer_of(with_sign, 8)))));
}

Ref Domain::largest(const Ref& x) const {
  const Ref found = value_of(fold(Prim::fold_max, x));
  // An empty group has the key 0, which no float has, and which is an integer's lowest.
  if (labels_ && is_float(x->type))
    return call(Op::where, truth(share(found->args[0])), found, make_literal(0, x->type));
  if (labels_) return call(Op::maximum, found, make_literal(0, x->type));
  return is_empty() ? make(Prim::expand, x->type, make_literal(0, x->type), found) : found;
}

Extreme Domain::extreme(Prim kind, const Ref& x) const {
  const Ref filler = identity(kind == Prim::fold_max ? Op::maximum : Op::minimum, x->type);
  const Ref state = fold(kind, keep_ ? call(Op::where, keep_, x, filler) : x);
  Extreme found{value_of(state), position_of(state)};
  if (!keep_ && !is_empty() && !labels_) return found;

  const double nothing = is_float(x->type) ? std::numeric_limits<double>::quiet_NaN() : 0;
  // The position in an empty group is -1 already, and the value of floats NaN.
  if (!keep_ && is_float(x->type) && labels_) return found;
  if (!keep_ && labels_)
    return {call(Op::where, truth(count()), found.value, make_literal(nothing, x->type)),
            found.position};
  Ref any = make_literal(false, DType::bool_);
  if (!is_empty() || labels_) {
    any = call(Op::ne, found.value, filler);
    if (!finite_ || !is_float(x->type) || labels_) {
      // If the filler won, every kept element equals it, and the first of them is the answer.
      const Ref first_kept = fold(Prim::fold_max, keep_);
      found.position = call(Op::where, any, found.position, position_of(first_kept));
      any = value_of(first_kept);
    }
  }
  return {call(Op::where, any, found.value, make_literal(nothing, x->type)),
          call(Op::where, any, found.position, make_literal(-1, DType::int64))};
}

}  // namespace lanefold::detail
