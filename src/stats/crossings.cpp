#include "stats/crossings.hpp"

#include "ir/convert.hpp"
#include "ir/lower.hpp"

namespace lanefold::detail {
namespace {

/// An element's code is this plus its sign, or 0 if the mask drops it.
constexpr int code_of_zero = 2;

Ref code(int value) { return make_literal(value, DType::int32); }

Ref differ(Note rule, const Ref& before, const Ref& x, const Ref& zero) {
  const auto changes = [&](Op test) {
    return call(Op::bitwise_xor, call(test, before, zero), call(test, x, zero));
  };
  if (rule == Note::opposite_signs) return call(Op::logical_and, changes(Op::lt), changes(Op::gt));
  return changes(rule == Note::negative_changes ? Op::lt : Op::gt);
}

Ref index_in_segment(const Shape& shape, ReductionAxes along) {
  Layout layout{shape, shape};
  std::int64_t step = 1;
  for (int axis = shape.rank(); axis-- > 0;) {
    layout.strides[axis] =
        along.numbers_segments(axis) ? 0 : std::exchange(step, step * shape[axis]);
  }
  return make_view(make_iota(shape), layout, false);
}

}  // namespace

Neighbours::Neighbours(const Domain& domain, const Ref& x)
    : x_(expand(x, domain.shape())),
      before_(previous(x_, domain.along())),
      keep_(domain.keep() ? expand(domain.keep(), domain.shape()) : Ref{}),
      pairs_(domain.shape(),
             keep_ ? call(Op::logical_and, keep_, previous(keep_, domain.along())) : keep_, false,
             domain.along()) {}

Ref Neighbours::total(Note rule) const {
  const Ref terms = pairs_.zeroed(differ(rule, before_, x_, make_literal(0, x_->type)));
  return make(Prim::value, wide_type,
              with_note(pairs_.fold(Prim::fold_total, terms), rule, x_, keep_));
}

std::array<Ref, 2> segment_ends(const Node& fold) {
  const Ref x = share(fold.args[1]);
  const Domain domain(x->shape, fold.args[2] != nullptr ? share(fold.args[2]) : Ref{}, false,
                      fold.along);
  const Ref zero = make_literal(0, x->type);
  const Ref codes = domain.zeroed(
      call(Op::where, call(Op::lt, x, zero), code(code_of_zero - 1),
           call(Op::where, call(Op::gt, x, zero), code(code_of_zero + 1), code(code_of_zero))));
  const Ref index = index_in_segment(x->shape, fold.along);
  const auto at = [&](std::int64_t position) {
    const Ref there = call(Op::eq, index, make_constant(position, DType::int64));
    return domain.largest(call(Op::where, there, codes, code(0)));
  };
  return {at(0), at(domain.length() - 1)};
}

Ref crosses_seam(Note rule, const Ref& last, const Ref& first) {
  return call(Op::logical_and, call(Op::logical_and, last, first),
              differ(rule, last, first, code(code_of_zero)));
}

}  // namespace lanefold::detail
