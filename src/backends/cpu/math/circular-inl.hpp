// Sines and cosines, of radians and of half-turns.
#if defined(LANEFOLD_CPU_MATH_CIRCULAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_CIRCULAR_INL
#undef LANEFOLD_CPU_MATH_CIRCULAR_INL
#else
#define LANEFOLD_CPU_MATH_CIRCULAR_INL
#endif

#include "backends/cpu/math/exact-inl.hpp"
#include "backends/cpu/math/polynomial-inl.hpp"
#include "backends/cpu/math/sleef-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

/// An angle of q pi/2 + r, with |r| <= pi/4.
template <class V>
struct Angle {
  /// q + `shifter`.
  V quadrant;
  Pair<V> r;
};

/// The sine of the angle plus `Quarters` quarter-turns.
template <int Quarters, Vector V>
HWY_INLINE V sine_of(Angle<V> angle) {
  const auto [r, low] = angle.r;
  const V z = r * r;
  const auto [head, lost] = ordered_sum(splat<V>(1), z * -0.5);
  const V sine = r + mad(r * z, polynomial(z, fitted::sin<Lane<V>>), low * head);
  const V cosine = head + mad(z * z, polynomial(z, fitted::cos<Lane<V>>), nmad(r, low, lost));
  const V quadrant = Quarters == 0 ? angle.quadrant : angle.quadrant + Quarters;
  const auto odd = hn::RebindMask(Tag<V>(), hn::TestBit(bits_of(quadrant), hn::Set(Bits<V>(), 1)));
  return Xor(select(odd, cosine, sine), bit_as_sign<1>(quadrant));
}

/// The largest magnitude that the reductions here take; SLEEF has the rest.
template <class V>
inline constexpr double reduction_limit = by_type<Lane<V>>(0x1p15, 0x1p20);

HWY_INLINE Angle<Doubles> reduce_radians(Doubles x) {
  constexpr auto& parts = fitted::half_pi<double>;
  const Doubles quadrant = mad(x, 2 * std::numbers::inv_pi, shifter<Doubles>);
  const Doubles q = quadrant - shifter<Doubles>;
  const auto second = ordered_sum(nmad(q, parts[0], x), q * -parts[1]);
  const auto third = ordered_sum(second.high, q * -parts[2]);
  return {quadrant, {third.high, nmad(q, parts[3], second.low + third.low)}};
}

/// sin(a + Quarters pi/2), for 0 <= a <= `reduction_limit`.
template <int Quarters>
HWY_INLINE Doubles moderate_sine(Doubles a) {
  return sine_of<Quarters>(reduce_radians(a));
}

/// The same from one polynomial over half a turn. The reduction needs `has_fma`.
template <int Quarters>
HWY_INLINE Floats moderate_sine(Floats a) {
  constexpr auto& pi = fitted::pi<float>;
  constexpr double shift = shifter<Floats>;
  const Floats turn = Quarters == 0 ? mad(a, std::numbers::inv_pi, shift)
                                    : mad(a, std::numbers::inv_pi, 0.5) + shift;
  const Floats n = (turn - shift) - 0.5 * Quarters;
  const Floats r = nmad(n, pi[2], nmad(n, pi[1], nmad(n, pi[0], a)));
  const Floats z = r * r;
  return Xor(mad(r * z, polynomial(z, fitted::sin_half_turn<float>), r), bit_as_sign<0>(turn));
}

/// sin(a + Quarters pi/2), for any a >= 0.
template <int Quarters, Vector V>
HWY_INLINE V sine(V a) {
  const V moderate = moderate_sine<Quarters>(a);
  const auto huge = a > reduction_limit<V>;
  if (HWY_LIKELY(!any(huge))) return moderate;
  return select(huge, Quarters == 0 ? sin_of_huge(a) : cos_of_huge(a), moderate);
}

template <Vector V>
HWY_INLINE V sin(V x) {
  return Xor(sine<0>(fabs(x)), sign_of(x));
}

template <Vector V>
HWY_INLINE V cos(V x) {
  return sine<1>(fabs(x));
}

// Without fused multiply-add, float takes the reduction of double.
template <class T, std::enable_if_t<std::same_as<T, float> && !has_fma, int> = 0>
HWY_INLINE Doubles sin(Wide<T> x) {
  return sin(x.value);
}

template <class T, std::enable_if_t<std::same_as<T, float> && !has_fma, int> = 0>
HWY_INLINE Doubles cos(Wide<T> x) {
  return cos(x.value);
}

template <Vector V>
HWY_INLINE Angle<V> reduce_half_turns(V x) {
  const V within_turn = nmad(rint(x * 0.5), 2, x);
  const V quadrant = mad(within_turn, 2, shifter<V>);
  const V rest = nmad(quadrant - shifter<V>, 0.5, within_turn);
  const auto [high, low] = times_constant(rest, fitted::pi<Lane<V>>);
  // A correction that underflows does more harm than good.
  constexpr double tiny = std::numeric_limits<Lane<V>>::min() * 16;
  return {quadrant, {high, select(fabs(rest) < tiny, 0.0, low)}};
}

// Adding zero makes every zero positive.
template <Vector V>
HWY_INLINE V sinpi(V x) {
  return Xor(sine_of<0>(reduce_half_turns(fabs(x))) + 0.0, sign_of(x));
}

template <Vector V>
HWY_INLINE V cospi(V x) {
  return sine_of<1>(reduce_half_turns(x)) + 0.0;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
