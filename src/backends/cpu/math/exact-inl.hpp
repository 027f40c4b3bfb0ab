// The operations whose results are exact, or rounded once. See also vector-inl.hpp.
#if defined(LANEFOLD_CPU_MATH_EXACT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_EXACT_INL
#undef LANEFOLD_CPU_MATH_EXACT_INL
#else
#define LANEFOLD_CPU_MATH_EXACT_INL
#endif

#include "backends/cpu/math/pair-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

// Highway's own stand-ins for the rounding instructions are wrong just below 1/2 and beside
// `first_whole`, so they are used only where the instructions exist.

template <Vector V>
HWY_INLINE V rint(V x) {
  if constexpr (has_fma) {
    return hn::Round(x);
  } else {
    const V a = fabs(x);
    return select(a < first_whole<V>, copysign((a + first_whole<V>)-first_whole<V>, x), x);
  }
}

template <Vector V>
HWY_INLINE V floor(V x) {
  if constexpr (has_fma) {
    return hn::Floor(x);
  } else {
    const V nearest = rint(x);
    return select(nearest > x, nearest - 1, nearest);
  }
}

template <Vector V>
HWY_INLINE V ceil(V x) {
  if constexpr (has_fma) {
    return hn::Ceil(x);
  } else {
    return negated(floor(negated(x)));
  }
}

template <Vector V>
HWY_INLINE V trunc(V x) {
  if constexpr (has_fma) {
    return hn::Trunc(x);
  } else {
    return copysign(floor(fabs(x)), x);
  }
}

template <Vector V>
HWY_INLINE V round(V x) {
  constexpr double just_below_half = 0.5 - 0.25 / first_whole<V>;
  return trunc(x + copysign(splat<V>(just_below_half), x));
}

template <Vector V>
HWY_INLINE V fdim(V a, V b) {
  return select(a <= b, 0.0, a - b);
}

template <Vector V>
HWY_INLINE V fmax(V a, V b) {
  return select(Or(a > b, hn::IsNaN(b)), a, b);
}

template <Vector V>
HWY_INLINE V fmin(V a, V b) {
  return select(Or(a < b, hn::IsNaN(b)), a, b);
}

template <Vector V>
HWY_INLINE V nextafter(V from, V to) {
  const auto one = hn::Set(Bits<V>(), 1);
  const V outwards = hn::BitCast(Tag<V>(), bits_of(from) + one);
  const V inwards = hn::BitCast(Tag<V>(), bits_of(from) - one);
  const V moved = select(Xor(from < to, from < 0), outwards, inwards);
  const V next = select(equals(from, 0), copysign(hn::BitCast(Tag<V>(), one), to), moved);
  return select(Or(from<to, from> to), next, select(hn::IsNaN(from), from, to));
}

/// a mod b for a, b >= 0, by long division; NaN where C's `fmod` gives it.
template <Vector V>
HWY_INLINE V positive_modulo(V a, V b) {
  // Each round takes off a quotient short enough for the products below to be exact.
  constexpr double shrink = has_fma ? 4 / first_whole<V> : by_type<Lane<V>>(0x1p-9, 0x1p-23);
  const V least_step = significand(b) * shrink;
  V rest = select(And(a<infinity, b> 0), a, not_a_number);
  for (auto active = rest >= b; any(active); active = rest >= b) {
    const V step = at_least(least_step * And(rest, splat<V>(infinity)), b);  // b times a power of 2
    const V quotient = floor(rest / step);
    const auto [high, low] = halves(step);
    const V left =
        has_fma ? nmad(quotient, step, rest) : nmad(quotient, low, nmad(quotient, high, rest));
    rest = select(active, select(left < 0, left + step, left), rest);
  }
  return rest;
}

template <Vector V>
HWY_INLINE V fmod(V a, V b) {
  return Or(positive_modulo(fabs(a), fabs(b)), sign_of(a));
}

template <Vector V>
HWY_INLINE V remainder(V a, V b) {
  // Working modulo 2b keeps the parity of the quotient, which breaks ties.
  const V divisor = fabs(b);
  const V rest = positive_modulo(fabs(a), divisor + divisor);
  const V once = rest - divisor;
  const V reduced = select(once + once >= divisor, once - divisor, once);
  return Xor(select(rest + rest > divisor, reduced, rest), sign_of(a));
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
