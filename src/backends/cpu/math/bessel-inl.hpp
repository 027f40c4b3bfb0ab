// Bessel functions of orders 0 and 1.
//
// Below 8 the error is relative, even beside the zeros. From there on it is relative to the
// amplitude.
#if defined(LANEFOLD_CPU_MATH_BESSEL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_BESSEL_INL
#undef LANEFOLD_CPU_MATH_BESSEL_INL
#else
#define LANEFOLD_CPU_MATH_BESSEL_INL
#endif

#include "backends/cpu/math/circular-inl.hpp"
#include "backends/cpu/math/logarithm-inl.hpp"
#include "backends/cpu/math/piece_coefficients.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

enum class BesselKind { first, second };

/// The first of two tables for order 0 and the second for order 1.
template <int Order, class Zero, class One>
constexpr const auto& by_order(const Zero& zero, const One& one) {
  if constexpr (Order == 0) {
    return zero;
  } else {
    return one;
  }
}

/// For 0 <= a < 1/2.
template <class T, BesselKind Kind, int Order>
HWY_INLINE Doubles bessel_near_zero(Doubles a) {
  const Doubles z = a * a;
  const Doubles power = Order == 0 ? splat<Doubles>(1) : a;
  const Doubles j = power * polynomial(z, by_order<Order>(fitted::j0_near<T>, fitted::j1_near<T>));
  if constexpr (Kind == BesselKind::first) {
    return j;
  } else {
    constexpr double two_over_pi = 2 * std::numbers::inv_pi;
    const Doubles regular =
        power * polynomial(z, by_order<Order>(fitted::y0_near<T>, fitted::y1_near<T>));
    const Doubles sum = mad(j * two_over_pi, log_for<T>(a), regular);
    return Order == 0 ? sum : select(equals(a, 0), -infinity, sum - two_over_pi / a);
  }
}

/// For a >= 8, by Hankel's form. The phase a - (2 Order + 1) pi/4 is never formed, as it would
/// round.
template <class T, BesselKind Kind, int Order>
HWY_INLINE Doubles bessel_far(Doubles a) {
  const Doubles inverse = 1 / a;
  const Doubles z = inverse * inverse;
  const Doubles p = polynomial(z, by_order<Order>(fitted::hankel_p0<T>, fitted::hankel_p1<T>));
  const Doubles q =
      inverse * polynomial(z, by_order<Order>(fitted::hankel_q0<T>, fitted::hankel_q1<T>));
  const Doubles s = sine<0>(a);
  const Doubles c = sine<1>(a);
  // The cosine and the sine of the phase, times sqrt(2).
  const Doubles along = Order == 0 ? s + c : s - c;
  const Doubles across = Order == 0 ? s - c : negated(s + c);
  const Doubles wave =
      Kind == BesselKind::first ? nmad(q, across, p * along) : mad(q, along, p * across);
  return select(a < infinity, wave / hn::Sqrt(a), 0.0);
}

/// For a >= 0.
template <class T, BesselKind Kind, int Order, std::size_t N>
HWY_INLINE Doubles bessel(Doubles a, const std::array<double, N>& pieces) {
  const auto near = a < 0.5;
  const auto middle = And(a >= 0.5, a < 8);
  const auto far = a >= 8;
  Doubles result = a;
  if (any(near)) result = select(near, bessel_near_zero<T, Kind, Order>(a), result);
  if (any(middle)) result = select(middle, piecewise(a, pieces), result);
  if (any(far)) result = select(far, bessel_far<T, Kind, Order>(a), result);
  return result;
}

HWY_INLINE Doubles nan_if_negative(Doubles x) { return select(x < 0, not_a_number, fabs(x)); }

template <class T>
HWY_INLINE Doubles j0(Wide<T> x) {
  return bessel<T, BesselKind::first, 0>(fabs(x.value), fitted::j0_pieces<T>);
}

template <class T>
HWY_INLINE Doubles j1(Wide<T> x) {
  return Xor(bessel<T, BesselKind::first, 1>(fabs(x.value), fitted::j1_pieces<T>),
             sign_of(x.value));
}

template <class T>
HWY_INLINE Doubles y0(Wide<T> x) {
  return bessel<T, BesselKind::second, 0>(nan_if_negative(x.value), fitted::y0_pieces<T>);
}

template <class T>
HWY_INLINE Doubles y1(Wide<T> x) {
  return bessel<T, BesselKind::second, 1>(nan_if_negative(x.value), fitted::y1_pieces<T>);
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
