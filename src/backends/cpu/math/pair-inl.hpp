// Sums and products together with their rounding errors.
#if defined(LANEFOLD_CPU_MATH_PAIR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_PAIR_INL
#undef LANEFOLD_CPU_MATH_PAIR_INL
#else
#define LANEFOLD_CPU_MATH_PAIR_INL
#endif

#include "backends/cpu/math/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

/// The unevaluated sum of a value and a much smaller correction.
template <class V>
struct Pair {
  V high;
  V low;
};

/// a + b, exactly, provided that |a| >= |b| or that the rounded sum is exact.
template <Vector V>
HWY_INLINE Pair<V> ordered_sum(V a, V b) {
  const V sum = a + b;
  return {sum, b - (sum - a)};
}

/// a + b, exactly.
template <Vector V>
HWY_INLINE Pair<V> exact_sum(V a, V b) {
  const V sum = a + b;
  const V from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// The leading half of the digits of `x`, and the rest.
template <Vector V>
HWY_INLINE Pair<V> halves(V x) {
  constexpr int dropped = fraction_bits<V> / 2 + 1;
  const V high = hn::BitCast(Tag<V>(), hn::ShiftLeft<dropped>(hn::ShiftRight<dropped>(bits_of(x))));
  return {high, x - high};
}

/// a b, to twice the precision unless it overflows or its error underflows.
template <Vector V>
HWY_INLINE Pair<V> exact_product(V a, V b) {
  const V product = a * b;
  if constexpr (has_fma) {
    return {product, hn::MulSub(a, b, product)};
  } else {
    const auto [a1, a2] = halves(a);
    const auto [b1, b2] = halves(b);
    return {product, (((a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2};
  }
}

/// `x` times a constant that is given in parts.
template <Vector V, std::size_t N>
HWY_INLINE Pair<V> times_constant(V x, const std::array<double, N>& parts) {
  const auto [high, low] = exact_product(x, splat<V>(parts[0]));
  return {high, mad(x, parts[1], low)};
}

/// c - a b, rounded once, where a b is close to c.
template <Vector V>
HWY_INLINE V residual(V c, V a, V b) {
  if constexpr (has_fma) {
    return nmad(a, b, c);
  } else {
    const auto [high, low] = exact_product(a, b);
    return (c - high) - low;
  }
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
