// Exponentials and hyperbolic functions.
#if defined(LANEFOLD_CPU_MATH_EXPONENTIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_EXPONENTIAL_INL
#undef LANEFOLD_CPU_MATH_EXPONENTIAL_INL
#else
#define LANEFOLD_CPU_MATH_EXPONENTIAL_INL
#endif

#include "backends/cpu/math/pair-inl.hpp"
#include "backends/cpu/math/polynomial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

/// Beyond this, exp(x) is zero or infinite by a wide margin, and `scale` still takes the exponent.
template <class V>
inline constexpr double exp_limit = by_type<Lane<V>>(150.0, 1000.0);

/// value 2^exponent. Factors applied before the scaling neither overflow nor underflow.
template <class V>
struct Scaled {
  V value;
  V exponent;
};

/// `scale` of an x from 0 to 2. Results of zero are common, and a product that underflows takes up
/// to twenty times as long as another, so those start from 0.
template <Vector V>
HWY_INLINE V scale_down(V x, V n) {
  return scale(hn::IfThenZeroElse(n < by_type<Lane<V>>(-151.0, -1076.0), x), n);
}

/// x = n log(2) + r, with |r| <= log(2) / 2.
template <class V>
struct ExpArgument {
  V n;
  Pair<V> r;
};

/// Needs |x| <= `exp_limit`.
template <Vector V>
HWY_INLINE ExpArgument<V> reduce_by_ln2(V x) {
  constexpr auto& ln2 = fitted::ln2<Lane<V>>;
  const V n = nearest_whole(x, std::numbers::log2e);
  const V head = nmad(n, ln2[0], x);
  const V r = nmad(n, ln2[1], head);
  return {n, {r, nmad(n, ln2[1], head - r)}};
}

/// exp(r) for |r| <= log(2) / 2.
template <Vector V>
HWY_INLINE V exp_near_zero(V r) {
  const V p = polynomial(r, fitted::exp<Lane<V>>);
  if constexpr (std::same_as<V, Floats>) {
    return mad(mad(p, r, 1), r, 1);  // an operation fewer, for a quarter of an ULP
  } else {
    return mad(r * r, p, r) + 1;
  }
}

/// exp(x.high + x.low), for |x.high| <= `exp_limit`.
template <Vector V>
HWY_INLINE Scaled<V> scaled_exp(Pair<V> x) {
  const auto [n, r] = reduce_by_ln2(x.high);
  const V low = r.low + x.low;
  const V tail = r.high * r.high * polynomial(r.high, fitted::exp<Lane<V>>);
  const auto [head, lost] = ordered_sum(splat<V>(1), r.high);
  return {head + (mad(low, head + tail, lost) + tail), n};
}

/// The same in double, with the bits that a result of type T needs.
template <class T>
HWY_INLINE Scaled<Doubles> scaled_exp_for(Pair<Doubles> x) {
  if constexpr (std::same_as<T, double>) return scaled_exp(x);
  const Doubles n = nearest_whole(x.high, std::numbers::log2e);
  const Doubles r = nmad(n, std::numbers::ln2, x.high);
  return {mad(r * r, polynomial(r, fitted::exp<float>), r + 1), n};
}

template <Vector V>
HWY_INLINE V exp(V x) {
  const auto [n, r] = reduce_by_ln2(clamp(x, -exp_limit<V>, exp_limit<V>));
  return scale_down(exp_near_zero(r.high), n);
}

/// `exp` of each, where the result is a normal number: n is just added to its exponent. The vectors
/// take each step together, since a long chain of steps fills the processor's queues before the
/// next can start.
template <Vector V, std::size_t Count>
HWY_INLINE void normal_exp_of_several(std::array<V, Count>& all) {
  std::array<V, Count> shifted{};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Count; ++i) shifted[i] = mad(all[i], std::numbers::log2e, shifter<V>);
#pragma GCC unroll 4
  for (V& x : all) x = reduce_by_ln2(x).r.high;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Count; ++i) {
    const auto exponent = hn::ShiftLeft<fraction_bits<V>>(bits_of(shifted[i]));
    all[i] = hn::BitCast(Tag<V>(), bits_of(exp_near_zero(all[i])) + exponent);
  }
}

/// `exp` of each, with the same bits. With AVX2 this is 1.7 times as fast, unless a result is
/// subnormal, infinite or NaN. Results of zero are common, because a mask makes arguments -inf.
template <Vector V, std::size_t Count>
HWY_INLINE void exp_of_several(std::array<V, Count>& all) {
  const auto holds_for_all = [&all](const auto& test) HWY_ATTR {
    auto holds = test(all[0]);
#pragma GCC unroll 4
    for (std::size_t i = 1; i < Count; ++i) holds = And(holds, test(all[i]));
    return hn::AllTrue(Tag<V>(), holds);
  };
  const auto is_normal = [](V x) HWY_ATTR { return fabs(x) < by_type<Lane<V>>(86.0, 700.0); };
  const auto vanishes = [](V x) HWY_ATTR { return x < by_type<Lane<V>>(-105.0, -746.0); };
  if (holds_for_all(is_normal)) [[likely]]
    return normal_exp_of_several(all);
  if (!holds_for_all([&](V x) HWY_ATTR { return Or(is_normal(x), vanishes(x)); })) {
#pragma GCC unroll 4
    for (V& x : all) x = exp(x);
    return;
  }
  const std::array<V, Count> given = all;
  normal_exp_of_several(all);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Count; ++i) all[i] = hn::IfThenZeroElse(vanishes(given[i]), all[i]);
}

template <Vector V>
HWY_INLINE V exp2(V x) {
  const V bounded = clamp(x, -1.5 * exp_limit<V>, 1.5 * exp_limit<V>);
  const V n = nearest_whole(bounded, 1);
  return scale_down(exp_near_zero((bounded - n) * std::numbers::ln2), n);
}

template <Vector V>
HWY_INLINE V exp10(V x) {
  const V bounded = clamp(x, -0.4 * exp_limit<V>, 0.4 * exp_limit<V>);
  const auto [value, exponent] = scaled_exp(times_constant(bounded, fitted::ln10<Lane<V>>));
  return scale_down(value, exponent);
}

template <Vector V>
HWY_INLINE V expm1(V x) {
  // 2^n ((1 - 2^-n) + r + tail), with the first two terms added exactly.
  const auto [n, r] = reduce_by_ln2(clamp(x, -40, exp_limit<V>));
  const V p = polynomial(r.high, fitted::expm1<Lane<V>>);
  const V tail = mad(r.high * r.high, p, mad(r.low, r.high, r.low));
  const auto [head, lost] = ordered_sum(1 - power_of_two(negated(at_most(n, 64))), r.high);
  return copysign(scale(head + (lost + tail), n), x);
}

/// (exp(a) + Sign exp(-a)) / 2 for a >= 0. The even and odd parts of exp(r) serve both terms.
template <int Sign, Vector V>
HWY_INLINE V half_sum_of_exponentials(V a) {
  const auto [n, r] = reduce_by_ln2(at_most(a, exp_limit<V>));
  const V z = r.high * r.high;
  const V even_tail = z * polynomial(z, fitted::cosh<Lane<V>>);
  const V odd_tail = mad(z * r.high, polynomial(z, fitted::sinh<Lane<V>>), r.low);
  const V ratio = power_of_two(at_most(n, 32) * -2) * Sign;
  const auto [even_weight, lost] = ordered_sum(splat<V>(1), ratio);
  const V odd_weight = 1 - ratio;
  const V tails = mad(odd_weight, odd_tail, mad(even_weight, even_tail, lost));
  return scale(even_weight + mad(odd_weight, r.high, tails), n - 1);
}

template <Vector V>
HWY_INLINE V cosh(V x) {
  return half_sum_of_exponentials<1>(fabs(x));
}

template <Vector V>
HWY_INLINE V sinh(V x) {
  return copysign(half_sum_of_exponentials<-1>(fabs(x)), x);
}

template <Vector V>
HWY_INLINE V tanh(V x) {
  const V a = at_most(fabs(x), 20);
  const V z = a * a;
  const V near = mad(a * z, polynomial(z, fitted::tanh<Lane<V>>), a);
  const auto [n, r] = reduce_by_ln2(a + a);
  const V far = 1 - 2 / mad(exp_near_zero(r.high), power_of_two(n), 1);
  return Or(select(a >= 0.75, far, near), sign_of(x));
}

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
