#include "stats/carried.hpp"

#include <cmath>

#include "ir/convert.hpp"
#include "ir/indexing.hpp"
#include "ir/lower.hpp"
#include "stats/crossings.hpp"
#include "stats/digits.hpp"
#include "stats/order.hpp"
#include "stats/softmax.hpp"

namespace lanefold::detail {
namespace {

// The words of each class of sink.
enum : std::size_t { state, opening, closing };  // described folds; the `segment_ends` of crossings
enum : std::size_t { digits, nonfinite };        // exact sums
enum : std::size_t { sum, shift };               // Note::shifted_sum
enum : std::size_t { values, indices };          // top_k

Ref literal_of(Prim prim) { return make_literal(static_cast<int>(prim), DType::int32); }

/// The fold whose description merges and finishes the state. Plain moments would drift.
Ref description_of(Prim kind) {
  return literal_of(kind == Prim::fold_moments ? Prim::fold_scaled_moments : kind);
}

/// The axis along which the words of a `top_k` have their k elements.
int axis_of(ReductionAxes along) {
  int axis = 0;
  while (along.numbers_segments(axis)) ++axis;
  return axis;
}

/// The words of one block. If that is shorter than k, they end as if a mask had dropped the rest.
std::vector<Ref> candidates(const Ref& top, bool descending) {
  const Ref x = share(top->args[0]);
  const Domain domain(x->shape, top->arity > 2 ? share(top->args[2]) : Ref{}, false, top->along);
  const int axis = axis_of(top->along);
  Shape rest = top->shape;
  rest[axis] -= domain.length();
  if (rest[axis] <= 0) return {top, make_shaped(Prim::origins, DType::int64, top->shape, top)};
  const auto padded = [&](const Ref& own, const Number& filler) {
    return concat(std::array{own, expand(make_literal(filler, own->type), rest)}, axis, top->shape);
  };
  const Sorted all = first_in_order(domain, x, domain.length(), descending);
  return {padded(all.values, is_float(x->type) ? Number(std::nan("")) : Number(0)),
          padded(all.indices, -1)};
}

/// The best of two lists of candidates. The earlier comes first, so ties go to the lowest index.
std::vector<Ref> merged_top(const Carried& earlier, const Carried& later) {
  const int axis = axis_of(earlier.along);
  const Shape& each = earlier.words[values]->shape;
  Shape both = each;
  both[axis] *= 2;
  const Ref& own = later.words[indices];
  const Ref moved = call(Op::where, call(Op::signbit, own), own,
                         call(Op::add, own, make_constant(earlier.length, DType::int64)));
  const Ref places = concat(std::array{earlier.words[indices], moved}, axis, both);
  const Domain found(both, call(Op::logical_not, call(Op::signbit, places)), false, earlier.along);
  const Sorted best = first_in_order(
      found, concat(std::array{earlier.words[values], later.words[values]}, axis, both), each[axis],
      earlier.descending);
  // If fewer than k are found, the last place is -1 too, and so -1 picks -1.
  return {best.values, take_along(places, best.indices, axis, each)};
}

}  // namespace

Carried Carried::of(const Ref& fold, bool indexed) {
  Carried carried{fold->prim, fold->note, fold->along.segment_length(fold->args[0]->shape), {}};
  if (fold->note == Note::shifted_sum) {
    carried.words = {make(Prim::value, DType::float64, fold), float64_of(share(fold->args[1]))};
    return carried;
  }
  if (fold->prim == Prim::sorted) {
    carried.along = fold->along;
    carried.descending = as_scalar(*fold->args[1]->args[0]).bits[0] != 0;
    carried.words = candidates(fold, carried.descending);
    return carried;
  }
  if (is_table(fold->prim)) {
    carried.words = {fold};
  } else if (fold->prim == Prim::fold_exact) {
    carried.words = {digits_of(fold), make(Prim::nonfinite, DType::float64, fold)};
  } else {
    carried.words = {make(indexed ? Prim::indexed_state : Prim::state, wide_type, fold)};
  }
  if (carried.note == Note::none) return carried;
  for (const Ref& end : segment_ends(*fold)) carried.words.push_back(end);
  return carried;
}

void Carried::append(const Carried& later) {
  const auto merge = [this](const Ref& other) {
    words[state] = make(Prim::merge, wide_type, words[state], other, description_of(kind));
  };
  if (note == Note::shifted_sum) {
    const Ref larger = call(Op::maximum, words[shift], later.words[shift]);
    const auto share_of = [&larger](const Carried& part) {
      return call(Op::mul, part.words[sum], shifted_exp(part.words[shift], larger));
    };
    words = {call(Op::add, share_of(*this), share_of(later)), larger};
  } else if (kind == Prim::sorted) {
    words = merged_top(*this, later);
  } else if (is_table(kind)) {
    words[state] = call(Op::add, words[state], later.words[state]);
  } else if (kind == Prim::fold_exact) {
    words = {add_digits(words[digits], later.words[digits]),
             call(Op::add, words[nonfinite], later.words[nonfinite])};
  } else if (is_extreme(kind)) {
    merge(make(Prim::moved, wide_type, later.words[state], make_constant(length, DType::int64)));
  } else if (is_described(kind)) {
    merge(later.words[state]);
    if (note != Note::none) {
      // A small wide integer is the state of its own total.
      merge(widen(crosses_seam(note, words[closing], later.words[opening])));
      words[closing] = later.words[closing];
    }
  }
  length += later.length;
}

const Node* Carried::offset_in(const Node& word) {
  const bool moves = word.prim == Prim::merge && word.args[1]->prim == Prim::moved;
  return moves ? word.args[1]->args[1] : nullptr;
}

Ref Carried::read(Prim result, DType type) const {
  if (note == Note::shifted_sum) return words[sum];
  if (kind == Prim::sorted) return words[result == Prim::origins ? indices : values];
  if (is_table(kind)) return words[state];
  if (is_described(kind))
    return make(Prim::finish, type, words[state], description_of(kind), literal_of(result));
  if (result == Prim::nonfinite) return words[nonfinite];
  const auto of_digits = result == Prim::scale ? scale_of_digits : value_of_digits;
  return of_digits(words[digits], words[nonfinite]->shape);
}

}  // namespace lanefold::detail
