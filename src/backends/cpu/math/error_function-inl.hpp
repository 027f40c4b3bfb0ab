// The error function, the normal distribution, and their inverses.
#if defined(LANEFOLD_CPU_MATH_ERROR_FUNCTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_ERROR_FUNCTION_INL
#undef LANEFOLD_CPU_MATH_ERROR_FUNCTION_INL
#else
#define LANEFOLD_CPU_MATH_ERROR_FUNCTION_INL
#endif

#include "backends/cpu/math/exponential-inl.hpp"
#include "backends/cpu/math/logarithm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

template <Vector V>
HWY_INLINE V erf(V x) {
  const V a = at_most(fabs(x), by_type<Lane<V>>(4.0, 6.0));
  const V near = mad(a, polynomial(a * a, fitted::erf<Lane<V>>), a);
  const auto [n, r] = reduce_by_ln2(polynomial(a - 1, fitted::log_erfc<Lane<V>>));
  const V far = nmad(exp_near_zero(r.high), power_of_two(n), 1);
  return Or(select(a >= 1, far, near), sign_of(x));
}

/// erfcx(a), for finite a >= 0.
template <Vector V>
HWY_INLINE V positive_erfcx(V a) {
  const V p = polynomial(mad(a / (a + 3), 2, -1), fitted::erfcx<Lane<V>>);
  // (1 + p) / (1 + 2a), corrected by its residual so that neither sum's rounding counts.
  const auto divisor = exact_sum(a, splat<V>(0.5));
  const V inverse = 0.5 / divisor.high;
  const V guess = mad(inverse, p, inverse);
  const V error =
      nmad(guess, divisor.low, mad(p, 0.5, residual(splat<V>(0.5), guess, divisor.high)));
  return mad(error + error, inverse, guess);
}

/// exp(factor a^2), for a factor that is a power of two and a product within `exp_limit`.
template <Vector V>
HWY_INLINE Scaled<V> gaussian(V a, double factor) {
  return scaled_exp(exact_product(a * factor, a));
}

/// Beyond this, erfc(x) is zero and erfcx(-x) is infinite.
template <class V>
inline constexpr double erfc_limit = by_type<Lane<V>>(11.0, 28.0);

template <Vector V>
HWY_INLINE V erfc(V x) {
  const V a = at_most(fabs(x), erfc_limit<V>);
  const auto [value, exponent] = gaussian(a, -1);
  const V tail = scale_down(value * positive_erfcx(a), exponent);
  return select(x < 0, 2 - tail, tail);
}

template <Vector V>
HWY_INLINE V erfcx(V x) {
  const V a = fabs(x);
  const V positive = select(equals(a, infinity), 0.0, positive_erfcx(a));
  if (!any(x < 0)) return positive;
  const auto [value, exponent] = gaussian(at_most(a, erfc_limit<V>), 1);
  return select(x < 0, scale(value, exponent + 1) - positive, positive);
}

template <Vector V>
HWY_INLINE V normcdf(V x) {
  // The scaled argument is rounded, which only erfcx can bear.
  const V a = at_most(fabs(x), std::numbers::sqrt2 * erfc_limit<V>);
  const auto [value, exponent] = gaussian(a, -0.5);
  const V tail = scale_down(value * positive_erfcx(a * (std::numbers::sqrt2 / 2)), exponent - 1);
  return select(x > 0, 1 - tail, tail);
}

/// erfinv(x), given also 1 - x^2 to full relative precision.
template <class T>
HWY_INLINE Doubles inverse_erf(Doubles x, Doubles one_minus_square) {
  const Doubles w = negated(log_for<T>(one_minus_square));
  Doubles quotient = polynomial(w - 2, fitted::erfinv<T>);
  if (const auto far = w > 4; any(far)) {
    const Doubles root = hn::Sqrt(w);
    const Doubles v = 1 / hn::Sqrt(root);
    Doubles p = polynomial(v - 9.0 / 16, fitted::erfinv_tail<T>);
    if (any(w > 36)) p = select(w > 36, polynomial(v - 5.0 / 16, fitted::erfinv_far_tail<T>), p);
    quotient = select(far, select(w < infinity, mad(root, p, root), w), quotient);
  }
  return x * quotient;
}

template <class T>
HWY_INLINE Doubles erfinv(Wide<T> argument) {
  const Doubles x = argument.value;
  return inverse_erf<T>(x, (1 - x) * (1 + x));
}

template <class T>
HWY_INLINE Doubles erfcinv(Wide<T> argument) {
  const Doubles y = argument.value;
  return inverse_erf<T>(1 - y, y * (2 - y));
}

template <class T>
HWY_INLINE Doubles normcdfinv(Wide<T> argument) {
  const Doubles y = argument.value * 2;
  return inverse_erf<T>(y - 1, y * (2 - y)) * std::numbers::sqrt2;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
