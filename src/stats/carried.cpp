#include "stats/carried.hpp"

#include "core/convert.hpp"
#include "core/lower.hpp"
#include "fold/host.hpp"
#include "stats/crossings.hpp"
#include "stats/digits.hpp"

namespace lanefold::detail {
namespace {

using Words = std::vector<Ref>;

// The words of each kind of state.
enum : std::size_t { high, low, unit };                  // sums, and sums of squares
enum : std::size_t { huge_high = low + 1, huge_low };    // scaled sums, after their ordinary part
enum : std::size_t { count = unit + 1, centre, drift };  // moments, after the squared deviations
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

Ref number(double value) { return make_literal(value, DType::float64); }

/// Once `high` is not finite, `low` is NaN and means nothing.
Ref value_of_sum(const Words& sum) {
  return where(call(Op::isnan, sum[low]), sum[high], sum[high] + sum[low]);
}

/// The sum of squares or the moments, in a unit that is no smaller than their own.
Words in_unit(Words own, const Ref& larger) {
  const Ref step = ratio(own[unit], larger);
  for (const std::size_t i : {high, low}) own[i] = own[i] * step * step;
  for (std::size_t i = centre; i < own.size(); ++i) own[i] = own[i] * step;
  own[unit] = larger;
  return own;
}

bool has_two_parts(Prim kind) {
  return kind == Prim::fold_scaled_sum || kind == Prim::fold_distances;
}

Words huge_part(const Words& scaled_sum) { return {scaled_sum[huge_high], scaled_sum[huge_low]}; }

Words merge_scaled_sums(const Words& a, const Words& b) {
  Words both = merge_sums(a, b);
  for (const Ref& word : merge_sums(huge_part(a), huge_part(b))) both.push_back(word);
  return both;
}

/// The two parts of a scaled sum as one, with its unit.
Words whole_sum(const Words& parts) {
  const Ref is_huge = truth(value_of_sum(huge_part(parts)));
  const Ref huge_unit = number(scalar::lf_band_unit(1));
  const Words both =
      merge_sums(huge_part(parts), in_unit({parts[high], parts[low], number(1)}, huge_unit));
  return {where(is_huge, both[high], parts[high]), where(is_huge, both[low], parts[low]),
          where(is_huge, huge_unit, number(1))};
}

Words merge_squares(const Words& a, const Words& b) {
  Words both = merge_sums(a, b);
  both.push_back(a[unit]);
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
  both.insert(both.end(), {a[unit], all, mean[high], mean[low]});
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
  } else if (is_moments(state.kind)) {
    const Ref kept = real(Prim::count);
    // A plain number would not belong to the fold's pass, and would take one of its own.
    const Ref zero = kept * number(0);
    words.insert(words.end(), {zero, is_scaled(state.kind) ? real(Prim::factor) : zero + number(1),
                               kept, real(Prim::centre), ratio(real(Prim::first), kept)});
  } else {
    words.push_back(real(Prim::residue));
    if (state.kind == Prim::fold_squares) words.push_back(real(Prim::factor));
    if (!has_two_parts(state.kind)) return state;
    const Ref is_huge = call(Op::gt, real(Prim::factor), number(1));
    words = {where(is_huge, number(0), words[high]), where(is_huge, number(0), words[low]),
             where(is_huge, words[high], number(0)), where(is_huge, words[low], number(0))};
  }
  return state;
}

void Carried::append(const Carried& later) {
  switch (kind) {
    case Prim::fold_sum: words = merge_sums(words, later.words); break;
    case Prim::fold_scaled_sum:
    case Prim::fold_distances: words = merge_scaled_sums(words, later.words); break;
    case Prim::fold_moments: words = merge_moments(words, later.words); break;
    case Prim::fold_squares:
    case Prim::fold_scaled_moments: {
      const Ref larger = call(Op::maximum, words[unit], later.words[unit]);
      const auto merge = is_moments(kind) ? merge_moments : merge_squares;
      words = merge(in_unit(words, larger), in_unit(later.words, larger));
      break;
    }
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
  if (result == Prim::position) return words[position];
  if (result == Prim::nonfinite) return words[nonfinite];
  if (result == Prim::scale) return scale_of_digits(words[digits], words[nonfinite]->shape);
  if (kind == Prim::fold_exact) return value_of_digits(words[digits], words[nonfinite]->shape);
  if (kind == Prim::fold_total) return from_limbs(words[low_limb], words[high_limb]);
  if (is_extreme(kind)) return words[best];
  const Words sum = has_two_parts(kind) ? whole_sum(words) : words;
  if (result == Prim::factor) return sum[unit];
  return result == Prim::residue ? two_sum(sum[high], sum[low])[low] : value_of_sum(sum);
}

}  // namespace lanefold::detail
