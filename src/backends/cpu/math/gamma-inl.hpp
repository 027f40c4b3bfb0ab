// The gamma function and its logarithm.
#if defined(LANEFOLD_CPU_MATH_GAMMA_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_GAMMA_INL
#undef LANEFOLD_CPU_MATH_GAMMA_INL
#else
#define LANEFOLD_CPU_MATH_GAMMA_INL
#endif

#include "backends/cpu/math/circular-inl.hpp"
#include "backends/cpu/math/exponential-inl.hpp"
#include "backends/cpu/math/logarithm-inl.hpp"
#include "backends/cpu/math/piece_coefficients.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

inline constexpr double stirling_start = 8;

/// lgamma(a) for a >= `stirling_start`, precise enough to be the argument of an exponential. The
/// parts are not meaningful if it overflows.
template <class T>
HWY_INLINE Pair<Doubles> stirling(Doubles a) {
  // (a - 1/2) (log(a) - 1) + offset + series
  const auto logarithm = precise_log<T>(a);
  const auto factor = ordered_sum(a, splat<Doubles>(-0.5));
  const auto product = exact_product(factor.high, logarithm.high - 1);
  const Doubles inverse = 1 / a;
  const Doubles series = mad(inverse, polynomial(inverse * inverse, fitted::stirling<T>),
                             fitted::stirling_offset<double>[0]);
  const Doubles low =
      mad(factor.high, logarithm.low, mad(factor.low, logarithm.high - 1, product.low));
  return ordered_sum(product.high, low + series);
}

/// 1 / gamma(1 + f) - 1, for |f| <= 1/2.
template <class T>
HWY_INLINE Doubles reciprocal_gamma_tail(Doubles f) {
  return f * polynomial(f, fitted::rgamma<T>);
}

/// a sin(pi a) / pi, which is -1 / (gamma(a) gamma(-a)).
HWY_INLINE Pair<Doubles> reflection(Doubles a) {
  const auto product = exact_product(a, sinpi(a));
  const auto [high, low] = times_constant(product.high, fitted::inverse_pi<double>);
  return {high, mad(product.low, std::numbers::inv_pi, low)};
}

HWY_INLINE Mask<Doubles> is_negative_whole(Doubles x) { return And(x < 0, hn::Eq(x, rint(x))); }

template <class T>
HWY_INLINE Doubles lgamma(Wide<T> argument) {
  const Doubles x = argument.value;
  const Doubles a = fabs(x);
  const auto near = a < 0.5;
  const auto reflected = x <= -0.5;

  Pair<Doubles> positive{piecewise(a, fitted::lgamma_pieces<T>), splat<Doubles>(0)};
  if (const auto far = a >= stirling_start; any(far)) {
    const auto [high, low] = stirling<T>(a);
    positive = {select(far, select(high < infinity, high, infinity), positive.high),
                select(far, low, 0.0)};
  }
  Doubles result = positive.high;
  if (any(Or(near, reflected))) {
    // Both cases need the logarithm of a reciprocal of gammas.
    Pair<Doubles> reciprocal = ordered_sum(x, x * reciprocal_gamma_tail<T>(x));
    if (any(reflected)) {
      const auto [high, low] = reflection(a);
      reciprocal = {select(near, reciprocal.high, high), select(near, reciprocal.low, low)};
    }
    const Doubles logarithm = negated(log_of_pair(reciprocal, splat<Doubles>(0)));
    result = select(near, logarithm,
                    select(reflected, (logarithm - positive.high) - positive.low, result));
  }
  return select(Or(equals(x, 0), is_negative_whole(x)), infinity, result + 0.0);  // no -0
}

/// gamma(x) for |x| < `stirling_start`, by the recurrence from gamma(1 + f). Every factor is exact.
template <class T>
HWY_INLINE Doubles gamma_by_recurrence(Doubles x) {
  const Doubles n = rint(x);
  const Doubles f = x - n;
  const auto upwards = n > 0;
  // Upwards the factors are f + 1, ..., x - 1; downwards the divisors are x, x + 1, ..., f.
  const Doubles count = select(upwards, n - 1, 1 - n);
  Doubles factor = select(upwards, f + 1, x);
  Doubles product = splat<Doubles>(1);
  for (int step = 0; any(count > double(step)); ++step) {
    product = select(count > double(step), product * factor, product);
    factor = factor + 1;
  }
  const Doubles divisor = select(upwards, 1.0, product);
  const Doubles scaled = mad(divisor, reciprocal_gamma_tail<T>(f), divisor);
  return select(upwards, product, 1.0) / copysign(scaled, divisor);
}

template <class T>
HWY_INLINE Doubles tgamma(Wide<T> argument) {
  const Doubles x = argument.value;
  const Doubles a = fabs(x);
  const auto far = a >= stirling_start;
  Doubles result = gamma_by_recurrence<T>(select(far, 1.0, x));
  if (any(far)) {
    constexpr double out_of_range = 200;
    auto [value, exponent] = scaled_exp_for<T>(stirling<T>(at_most(a, out_of_range)));
    if (any(x < 0)) {
      value = select(x < 0, -1 / (reflection(a).high * value), value);
      exponent = select(x < 0, negated(exponent), exponent);
    }
    result = select(far, scale(value, exponent), result);
  }
  return select(is_negative_whole(x), not_a_number, result);
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
