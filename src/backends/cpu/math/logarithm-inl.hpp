// Logarithms and inverse hyperbolic functions.
#if defined(LANEFOLD_CPU_MATH_LOGARITHM_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_LOGARITHM_INL
#undef LANEFOLD_CPU_MATH_LOGARITHM_INL
#else
#define LANEFOLD_CPU_MATH_LOGARITHM_INL
#endif

#include "backends/cpu/math/pair-inl.hpp"
#include "backends/cpu/math/polynomial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

/// |x| = 2^exponent (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). If x is zero, infinite or
/// NaN, `exponent` is the logarithm.
template <class V>
struct LogArgument {
  V exponent;
  V f;
};

template <Vector V>
HWY_INLINE LogArgument<V> reduce_by_octaves(V x) {
  const V m = significand(x);
  const V exponent = logb(x);
  const auto upper = m > std::numbers::sqrt2;
  return {select(upper, exponent + 1, exponent), select(upper, m * 0.5, m) - 1};
}

/// log(1 + f) - f.
HWY_INLINE Floats log_tail(Floats f) { return f * f * polynomial(f, fitted::log<float>); }

HWY_INLINE Doubles log_tail(Doubles f) {
  // log(1 + f) = 2 atanh(s), and 2s = f - h + s h, in which only a small term has the error of s.
  const Doubles s = f / (f + 2);
  const Doubles z = s * s;
  const Doubles h = 0.5 * f * f;
  return hn::MulSub(s, mad(z + z, polynomial(z, fitted::log<double>), h), h);
}

/// exponent log(2) + f + tail.
template <Vector V>
HWY_INLINE V assemble_log(V exponent, V f, V tail) {
  constexpr auto& ln2 = fitted::ln2<Lane<V>>;
  static_assert(ln2[1] > 0, "an infinite exponent must not cancel against itself");
  // In this order the last sum is exact wherever it cancels.
  return mad(exponent, ln2[0], f + mad(exponent, ln2[1], tail));
}

template <Vector V>
HWY_INLINE V log(V x) {
  const auto [exponent, f] = reduce_by_octaves(x);
  return select(x < 0, not_a_number, assemble_log(exponent, f, log_tail(f)));
}

/// log(2^octaves (x.high + x.low)), for finite x.high > 0.
template <Vector V>
HWY_INLINE V log_of_pair(Pair<V> x, V octaves) {
  const auto [exponent, f] = reduce_by_octaves(x.high);
  return assemble_log(exponent + octaves, f, log_tail(f) + x.low / x.high);
}

/// log(x) in double, with the bits that a result of type T needs: 34 of them for float.
template <class T>
HWY_INLINE Doubles log_for(Doubles x) {
  if constexpr (std::same_as<T, double>) {
    return log(x);
  } else {
    const auto [exponent, f] = reduce_by_octaves(x);
    const Doubles s = f / (f + 2);
    const Doubles atanh = mad(s * s * s, polynomial(s * s, fitted::atanh<float>), s);
    return select(x < 0, not_a_number, mad(exponent, std::numbers::ln2, atanh + atanh));
  }
}

/// log(x) for finite x > 0, precise enough that a multiple of it may be the argument of an
/// exponential of type T: to 64 bits for double.
template <class T>
HWY_INLINE Pair<Doubles> precise_log(Doubles x) {
  if constexpr (std::same_as<T, float>) return {log_for<T>(x), splat<Doubles>(0)};

  // log(1 + f) = 2 atanh(s) = 2 (s + s^3 (1/3 + s^2 P(s^2))), with only P in plain double.
  const auto [exponent, f] = reduce_by_octaves(x);
  const auto divisor = ordered_sum(splat<Doubles>(2), f);
  const Doubles inverse = 1 / divisor.high;
  const Doubles s = f * inverse;
  const Doubles s_low = nmad(s, divisor.low, residual(f, s, divisor.high)) * inverse;
  const auto [z, z_low] = exact_product(s, s);
  const auto cube = exact_product(s, z);
  constexpr auto& third = fitted::third<double>;
  const auto series =
      ordered_sum(splat<Doubles>(third[0]), mad(z, polynomial(z, fitted::atanh<double>), third[1]));
  const auto tail = exact_product(cube.high, series.high);
  const Doubles tail_low =
      mad(mad(s, z_low, cube.low), series.high, mad(cube.high, series.low, tail.low));
  const auto atanh = ordered_sum(s, tail.high);
  const Doubles atanh_low = atanh.low + mad(s_low, mad(z, z, z) + 1, tail_low);

  const auto [head, lost] = ordered_sum(exponent * fitted::ln2<double>[0], atanh.high * 2);
  return ordered_sum(head, mad(atanh_low, 2, mad(exponent, fitted::ln2<double>[1], lost)));
}

/// The logarithm to the base in which 2 and e have these logarithms.
template <Vector V>
HWY_INLINE V log_to_base(V x, const std::array<double, 2>& of_two,
                         const std::array<double, 2>& of_e) {
  const auto [exponent, f] = reduce_by_octaves(x);
  const auto linear = times_constant(f, of_e);
  const auto [head, lost] = ordered_sum(exponent * of_two[0], linear.high);
  const V sum = head + mad(log_tail(f), of_e[0], mad(exponent, of_two[1], linear.low + lost));
  return select(x < 0, not_a_number, select(fabs(exponent) < infinity, sum, exponent));
}

template <Vector V>
HWY_INLINE V log2(V x) {
  return log_to_base(x, {1, 0}, fitted::log2_e<Lane<V>>);
}

template <Vector V>
HWY_INLINE V log10(V x) {
  return log_to_base(x, fitted::log10_2<Lane<V>>, fitted::log10_e<Lane<V>>);
}

/// log(2^octaves (1 + x)), for x > -1.
template <Vector V>
HWY_INLINE V log_of_one_plus(V x, V octaves) {
  const auto sum = ordered_sum(at_least(x, 1), at_most(x, 1));
  return select(x < infinity, log_of_pair(sum, octaves), x);
}

template <Vector V>
HWY_INLINE V log1p(V x) {
  const V edge = select(equals(x, -1), -infinity, not_a_number);
  return select(x > -1, copysign(log_of_one_plus(x, splat<V>(0)), x), edge);
}

/// Beyond this, asinh(x) and acosh(x) round as log(2x) does, and x^2 may overflow.
inline constexpr double hyperbola_is_straight = 0x1p28;

template <Vector V>
HWY_INLINE V asinh(V x) {
  const V a = fabs(x);
  const auto huge = a > hyperbola_is_straight;
  const V excess = a + a * a / (1 + hn::Sqrt(mad(a, a, 1)));
  return copysign(log_of_one_plus(select(huge, a - 1, excess), select(huge, 1.0, 0.0)), x);
}

template <Vector V>
HWY_INLINE V acosh(V x) {
  const V t = x - 1;
  const auto huge = x > hyperbola_is_straight;
  const V excess = t + hn::Sqrt(mad(t, t, t + t));
  return select(x < 1, not_a_number,
                log_of_one_plus(select(huge, t, excess), select(huge, 1.0, 0.0)));
}

template <Vector V>
HWY_INLINE V atanh(V x) {
  const V a = fabs(x);
  const V excess = 2 * mad(a, a / (1 - a), a);
  return select(a > 1, not_a_number, copysign(0.5 * log_of_one_plus(excess, splat<V>(0)), x));
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
