// Powers. SLEEF's are slower, and overflow too early.
#if defined(LANEFOLD_CPU_MATH_POWER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_POWER_INL
#undef LANEFOLD_CPU_MATH_POWER_INL
#else
#define LANEFOLD_CPU_MATH_POWER_INL
#endif

#include "backends/cpu/math/exact-inl.hpp"
#include "backends/cpu/math/exponential-inl.hpp"
#include "backends/cpu/math/logarithm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

/// a^y, for finite a > 0 and finite y.
template <class T>
HWY_INLINE Doubles positive_power(Doubles a, Doubles y) {
  constexpr double limit = exp_limit<Doubles>;
  const auto logarithm = precise_log<T>(a);
  const auto [high, low] = exact_product(y, logarithm.high);
  const Doubles correction = select(fabs(high) < limit, mad(y, logarithm.low, low), 0.0);
  const auto [value, exponent] = scaled_exp_for<T>({clamp(high, -limit, limit), correction});
  return scale_down(value, exponent);
}

template <class T>
HWY_INLINE Doubles pow(Wide<T> base, Wide<T> exponent) {
  const Doubles x = base.value;
  const Doubles y = exponent.value;
  const Doubles a = fabs(x);
  Doubles result = positive_power<T>(a, y);
  const auto finite = And(a < infinity, fabs(y) < infinity);
  if (!any(Not(And(finite, x > 0)))) return result;

  const Doubles growth = (a - 1) * y;
  const Doubles limit = select(hn::IsNaN(growth), growth, select(Xor(a < 1, y < 0), 0.0, infinity));
  result = select(And(finite, a > 0), result, limit);
  result = select(Or(Or(equals(y, 0), equals(x, 1)), And(equals(a, 1), equals(fabs(y), infinity))),
                  1.0, result);

  const auto whole = hn::Eq(y, rint(y));
  const auto odd = And(whole, Not(hn::Eq(y * 0.5, rint(y * 0.5))));
  const auto undefined = And(And(finite, x < 0), Not(whole));
  return select(undefined, not_a_number, select(odd, copysign(result, x), result));
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
