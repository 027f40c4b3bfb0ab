// Square and cube roots, and their relatives.
#if defined(LANEFOLD_CPU_MATH_ROOT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_ROOT_INL
#undef LANEFOLD_CPU_MATH_ROOT_INL
#else
#define LANEFOLD_CPU_MATH_ROOT_INL
#endif

#include "backends/cpu/math/exact-inl.hpp"
#include "backends/cpu/math/polynomial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

#if HWY_TARGET == HWY_AVX3

// The divider takes as long per element at this width as at any other, so these avoid it.

/// 1 / sqrt(x) to 14 bits; exact for zeros and infinity.
HWY_INLINE Floats estimate_rsqrt(Floats x) { return {_mm512_maskz_rsqrt14_ps(0xffff, x.raw)}; }
HWY_INLINE Doubles estimate_rsqrt(Doubles x) { return {_mm512_maskz_rsqrt14_pd(0xff, x.raw)}; }

/// 1 / sqrt(x) to 14 bits for float and 39 for double.
template <Vector V>
HWY_INLINE V approximate_rsqrt(V x) {
  const V y = estimate_rsqrt(x);
  if constexpr (std::same_as<V, Floats>) return y;
  const V error = nmad(x * y, y, 1);
  return mad(y * error, mad(error, 0.375, 0.5), y);
}

template <Vector V>
HWY_INLINE V sqrt(V x) {
  // sqrt(x) = g + (x - g^2) / (sqrt(x) + g), and the two slopes bracket that reciprocal. If both
  // give the same sum, it is the correctly rounded root.
  constexpr double margin = by_type<Lane<V>>(0x1.1p-15, 0x1p-36);
  const V y = approximate_rsqrt(x);
  const V low_slope = y * (0.5 - margin);
  const V high_slope = y * (0.5 + margin);
  const V rough = x * y;
  const V g = mad(residual(x, rough, rough), low_slope, rough);
  const V error = residual(x, g, g);
  const V root = mad(error, low_slope, g);
  const auto no_underflow = x > by_type<Lane<V>>(0x1p-100, 0x1p-900);
  const auto proven = And(no_underflow, hn::Eq(root, mad(error, high_slope, g)));
  return HWY_LIKELY(hn::AllTrue(Tag<V>(), proven)) ? root : hn::Sqrt(x);
}

template <Vector V>
HWY_INLINE V rsqrt(V x) {
  const V y = approximate_rsqrt(x);
  const V refined = mad(y * 0.5, nmad(x * y, y, 1), y);
  return select(hn::IsNaN(refined), estimate_rsqrt(x), refined);
}

#else

template <Vector V>
HWY_INLINE V sqrt(V x) {
  return hn::Sqrt(x);
}

/// The two roundings together stay below 1.5 ULP, so the result is within 1 of the nearest value.
template <Vector V>
HWY_INLINE V rsqrt(V x) {
  return 1 / sqrt(x);
}

#endif

template <Vector V>
HWY_INLINE V hypot(V x, V y) {
  constexpr double large = by_type<Lane<V>>(0x1p50, 0x1p450);
  constexpr double shift = by_type<Lane<V>>(0x1p90, 0x1p600);
  const V size = fabs(x) + fabs(y);
  const V down = select(size > large, 1 / shift, select(size < 1 / large, shift, 1.0));
  const V up = select(size > large, shift, select(size < 1 / large, 1 / shift, 1.0));
  const V a = x * down;
  const V b = y * down;
  const auto infinite = Or(equals(fabs(x), infinity), equals(fabs(y), infinity));
  return select(infinite, infinity, hn::Sqrt(mad(a, a, b * b)) * up);
}

/// |x| = 8^octaves t with t in [1, 8), and 1 / cbrt(t) to more than half the precision.
template <class V>
struct CubeRootStart {
  V octaves;
  V t;
  V inverse_root;
};

template <Vector V>
HWY_INLINE CubeRootStart<V> start_cube_root(V x) {
  const V exponent = logb(x);
  const V m = significand(x);
  const V octaves = nearest_whole(exponent - 1, 1.0 / 3);
  const V extra = nmad(octaves, 3, exponent);
  const V t = m * power_of_two(extra);
  constexpr double rcbrt2 = 0.7937005259840998;
  const V step = select(extra > 1, rcbrt2 * rcbrt2, select(extra > 0, rcbrt2, 1.0));
  V y = polynomial(m, fitted::rcbrt<Lane<V>>) * step;
  if constexpr (std::same_as<V, Doubles>) y = mad(y * (1.0 / 3), nmad(t * y, y * y, 1), y);
  return {octaves, t, y};
}

template <Vector V>
HWY_INLINE Mask<V> is_finite_and_nonzero(V x) {
  return And(fabs(x) > 0, fabs(x) < infinity);
}

template <Vector V>
HWY_INLINE V cbrt(V x) {
  const auto [octaves, t, y] = start_cube_root(x);
  const V guess = t * (y * y);
  const auto square = exact_product(guess, guess);
  const V error = nmad(guess, square.low, residual(t, guess, square.high));
  const V root = mad(error, y * y * (1.0 / 3), guess) * power_of_two(octaves);
  return select(is_finite_and_nonzero(x), copysign(root, x), x);
}

template <Vector V>
HWY_INLINE V rcbrt(V x) {
  const auto [octaves, t, y] = start_cube_root(x);
  const auto square = exact_product(y, y);
  const V error = nmad(t * y, square.low, residual(splat<V>(1), t * y, square.high));
  const V root = mad(error, y * (1.0 / 3), y) * power_of_two(negated(octaves));
  const V special = select(equals(x, 0), infinity, select(hn::IsNaN(x), x, 0.0));
  return copysign(select(is_finite_and_nonzero(x), root, special), x);
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
