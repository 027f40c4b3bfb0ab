#include "stats/carried.hpp"

#include "core/convert.hpp"
#include "core/lower.hpp"
#include "stats/crossings.hpp"
#include "stats/digits.hpp"

namespace lanefold::detail {
namespace {

using Words = std::vector<Ref>;

// The words of each kind of state.
enum : std::size_t { high, low, unit };                 // sums, and sums of squares
enum : std::size_t { count = low + 1, centre, drift };  // moments, after the sum of deviations
enum : std::size_t { low_limb, high_limb, opening, closing };  // totals, and their `line_ends`
enum : std::size_t { best, position };                         // extremes
enum : std::size_t { digits, nonfinite };                      // exact sums

Ref operator+(const Ref& a, const Ref& b) { return call(Op::add, a, b); }
Ref operator-(const Ref& a, const Ref& b) { return call(Op::sub, a, b); }
Ref operator*(const Ref& a, const Ref& b) { return call(Op::mul, a, b); }
Ref where(const Ref& test, const Ref& a, const Ref& b) { return call(Op::where, test, a, b); }
Ref ratio(const Ref& a, const Ref& b) { return make(Prim::ratio, DType::float64, a, b); }

/// a + b as its rounded value and the error of that.
Words two_sum(const Ref& a, const Ref& b) {
  const Ref sum = a + b;
  const Ref taken = sum - a;
  return {sum, (a - (sum - taken)) + (b - taken)};
}

Words merge_sums(const Words& a, const Words& b) {
  Words both = two_sum(a[high], b[high]);
  both[low] = both[low] + (a[low] + b[low]);
  return both;
}

Words merge_squares(const Words& a, const Words& b) {
  const Ref larger = call(Op::maximum, a[unit], b[unit]);
  const auto rescaled = [&larger](const Words& own) {
    const Ref step = ratio(own[unit], larger);
    return Words{own[high] * step * step, own[low] * step * step};
  };
  Words both = merge_sums(rescaled(a), rescaled(b));
  both.push_back(larger);
  return both;
}

/// The update of Chan, Golub and LeVeque, with each mean in two words, so that the distance between
/// two means that are close keeps its digits. The mean is `centre` + `drift`.
Words merge_moments(const Words& a, const Words& b) {
  const Ref all = a[count] + b[count];
  const Ref gap = (b[centre] - a[centre]) + (b[drift] - a[drift]);
  const Ref step = gap * ratio(b[count], all);
  const Words mean = two_sum(a[centre], a[drift] + step);
  Words both = merge_sums(a, {b[high] + step * a[count] * gap, b[low]});
  both.insert(both.end(), {all, mean[high], mean[low]});
  for (std::size_t i = 0; i < both.size(); ++i)
    both[i] = where(truth(a[count]), where(truth(b[count]), both[i], a[i]), b[i]);
  return both;
}

Words merge_totals(const Words& a, const Words& b, Note note) {
  Words both = a;
  const auto add = [&both](const Ref& term) {
    both[low_limb] = both[low_limb] + term;
    both[high_limb] = both[high_limb] + call(Op::lt, both[low_limb], term);
  };
  add(b[low_limb]);
  both[high_limb] = both[high_limb] + b[high_limb];
  if (note == Note::none) return both;
  add(convert(crosses_seam(note, a[closing], b[opening]), DType::uint64));
  both[closing] = b[closing];
  return both;
}

Words merge_extremes(const Words& a, const Words& b, Prim kind, std::int64_t offset) {
  // A tie goes to the earlier block, and the first NaN beats everything.
  const Ref holds = call(kind == Prim::fold_max ? Op::gte : Op::lte, a[best], b[best]);
  const Ref stays = call(Op::logical_or, holds, call(Op::isnan, a[best]));
  Words both{where(stays, a[best], b[best])};
  if (a.size() > position)
    both.push_back(where(stays, a[position], b[position] + make_constant(offset, DType::int64)));
  return both;
}

}  // namespace

Carried Carried::of(const Ref& fold, bool indexed) {
  const auto real = [&fold](Prim result) { return make(result, DType::float64, fold); };
  const Ref value = make(Prim::value, fold->type, fold);
  Carried state{fold->prim, fold->note, fold->along.line_length(fold->args[0]->shape), {value}};
  Words& words = state.words;
  if (state.kind == Prim::fold_total) {
    const auto limbs = limbs_of(value);
    words.assign(limbs.begin(), limbs.end());
    if (state.note == Note::none) return state;
    for (const Ref& end : line_ends(*fold)) words.push_back(end);
  } else if (state.kind == Prim::fold_exact) {
    words = {digits_of(fold), real(Prim::nonfinite)};
  } else if (is_extreme(state.kind)) {
    if (indexed) words.push_back(make(Prim::position, DType::int64, fold));
  } else {
    // A plain 0 would not belong to the fold's pass, and would take one of its own.
    words.push_back(value * make_literal(0, DType::float64));
    if (state.kind == Prim::fold_squares) words.push_back(real(Prim::factor));
    if (state.kind != Prim::fold_moments) return state;
    const Ref kept = real(Prim::count);
    words.insert(words.end(), {kept, real(Prim::centre), ratio(real(Prim::first), kept)});
  }
  return state;
}

void Carried::append(const Carried& later) {
  switch (kind) {
    case Prim::fold_sum: words = merge_sums(words, later.words); break;
    case Prim::fold_squares: words = merge_squares(words, later.words); break;
    case Prim::fold_moments: words = merge_moments(words, later.words); break;
    case Prim::fold_total: words = merge_totals(words, later.words, note); break;
    case Prim::fold_exact:
      words = {add_digits(words[digits], later.words[digits]),
               words[nonfinite] + later.words[nonfinite]};
      break;
    case Prim::fold_min:
    case Prim::fold_max: words = merge_extremes(words, later.words, kind, length); break;
    default: break;
  }
  length += later.length;
}

Ref Carried::read(Prim result) const {
  if (result == Prim::factor) return words[unit];
  if (result == Prim::position) return words[position];
  if (result == Prim::nonfinite) return words[nonfinite];
  if (result == Prim::scale) return scale_of_digits(words[digits], words[nonfinite]->shape);
  if (kind == Prim::fold_exact) return value_of_digits(words[digits], words[nonfinite]->shape);
  if (kind == Prim::fold_total) return from_limbs(words[low_limb], words[high_limb]);
  if (is_extreme(kind)) return words[best];
  // Once `high` is not finite, `low` is NaN and means nothing.
  return where(call(Op::isnan, words[low]), words[high], words[high] + words[low]);
}

}  // namespace lanefold::detail
