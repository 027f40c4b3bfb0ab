// The vocabulary in which the math functions are written: Highway vectors that mix with plain
// numbers, and the few operations whose best form depends on the instruction set.
//
// Like every -inl.hpp file here, this is compiled once for each Highway target.
#if defined(LANEFOLD_CPU_MATH_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_VECTOR_INL
#undef LANEFOLD_CPU_MATH_VECTOR_INL
#else
#define LANEFOLD_CPU_MATH_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <limits>
#include <numbers>

#include "backends/cpu/math/by_type.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;
using hn::And;
using hn::Not;
using hn::Or;
using hn::Xor;

using Floats = hn::Vec<hn::ScalableTag<float>>;
using Doubles = hn::Vec<hn::ScalableTag<double>>;

template <class V>
concept Vector = std::same_as<V, Floats> || std::same_as<V, Doubles>;
template <class V>
using Lane = hn::TFromV<V>;
template <class V>
using Tag = hn::ScalableTag<Lane<V>>;
template <class V>
using Mask = hn::Mask<Tag<V>>;
template <class V>
using Bits = hn::RebindToUnsigned<Tag<V>>;

/// The argument of a function that computes in double whatever the type `T` of its elements, which
/// then sets only how many terms are used.
template <class T>
struct Wide {
  Doubles value;
};

inline constexpr bool is_emulated = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;
/// Whether `mad` rounds once. These targets also have instructions that round to whole numbers.
inline constexpr bool has_fma =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || (HWY_ARCH_ARM_A64 != 0 && !is_emulated);

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class V>
inline constexpr int fraction_bits = std::numeric_limits<Lane<V>>::digits - 1;
template <class V>
inline constexpr int exponent_bias = std::numeric_limits<Lane<V>>::max_exponent - 1;
/// From here on, every value is a whole number.
template <class V>
inline constexpr double first_whole = by_type<Lane<V>>(0x1p23, 0x1p52);
/// Adding this rounds a small number to a whole one, and leaves that in the low bits of the sum.
template <class V>
inline constexpr double shifter = 1.5 * first_whole<V>;

template <Vector V>
HWY_INLINE V splat(double value) {
  return hn::Set(Tag<V>(), static_cast<Lane<V>>(value));
}
template <Vector V>
HWY_INLINE V splat(V value) {
  return value;
}

#define LANEFOLD_MIXED_OPERATOR(symbol)            \
  template <Vector V>                              \
  HWY_INLINE auto operator symbol(V a, double b) { \
    return a symbol splat<V>(b);                   \
  }                                                \
  template <Vector V>                              \
  HWY_INLINE auto operator symbol(double a, V b) { \
    return splat<V>(a) symbol b;                   \
  }
LANEFOLD_MIXED_OPERATOR(+)
LANEFOLD_MIXED_OPERATOR(-)
LANEFOLD_MIXED_OPERATOR(*)
LANEFOLD_MIXED_OPERATOR(/)
LANEFOLD_MIXED_OPERATOR(<)
LANEFOLD_MIXED_OPERATOR(<=)
LANEFOLD_MIXED_OPERATOR(>)
LANEFOLD_MIXED_OPERATOR(>=)
#undef LANEFOLD_MIXED_OPERATOR

template <Vector V>
HWY_INLINE Mask<V> equals(V a, double b) {
  return hn::Eq(a, splat<V>(b));
}

template <Vector V>
HWY_INLINE V negated(V x) {
  return Xor(x, splat<V>(-0.0));
}

/// a b + c, rounded once where `has_fma` and twice elsewhere.
template <Vector V, class B, class C>
HWY_INLINE V mad(V a, B b, C c) {
  return hn::MulAdd(a, splat<V>(b), splat<V>(c));
}

/// c - a b, rounded as `mad` is.
template <Vector V, class B, class C>
HWY_INLINE V nmad(V a, B b, C c) {
  return hn::NegMulAdd(a, splat<V>(b), splat<V>(c));
}

/// `yes` where the mask is set and `no` elsewhere. Either may be a plain number.
template <class M, class Yes, class No>
HWY_INLINE auto select(M mask, Yes yes, No no) {
  using V = std::conditional_t<std::same_as<M, Mask<Floats>>, Floats, Doubles>;
  return hn::IfThenElse(mask, splat<V>(yes), splat<V>(no));
}

/// Whether any lane is set. It may only be used to skip work whose result no lane would select, so
/// that a lane's result never depends on its neighbours.
HWY_INLINE bool any(Mask<Floats> mask) { return !hn::AllFalse(Tag<Floats>(), mask); }
HWY_INLINE bool any(Mask<Doubles> mask) { return !hn::AllFalse(Tag<Doubles>(), mask); }

template <Vector V>
HWY_INLINE auto bits_of(V x) {
  return hn::BitCast(Bits<V>(), x);
}

template <Vector V>
HWY_INLINE V sign_of(V x) {
  return And(x, splat<V>(-0.0));
}

template <Vector V>
HWY_INLINE V fabs(V x) {
  return hn::AndNot(splat<V>(-0.0), x);
}

template <Vector V>
HWY_INLINE V copysign(V magnitude, V sign) {
  return Or(fabs(magnitude), sign_of(sign));
}

/// The smaller of the two; NaN if `x` is.
template <Vector V, class Limit>
HWY_INLINE V at_most(V x, Limit limit) {
  if constexpr (HWY_ARCH_X86 != 0 && !is_emulated) {
    return hn::Min(splat<V>(limit), x);  // x86 gives the second operand if either is NaN
  } else {
    return select(x > limit, limit, x);
  }
}

/// The larger of the two; NaN if `x` is.
template <Vector V, class Limit>
HWY_INLINE V at_least(V x, Limit limit) {
  if constexpr (HWY_ARCH_X86 != 0 && !is_emulated) {
    return hn::Max(splat<V>(limit), x);
  } else {
    return select(x < limit, limit, x);
  }
}

template <Vector V>
HWY_INLINE V clamp(V x, double low, double high) {
  return at_most(at_least(x, low), high);
}

/// The whole number nearest to `x factor`, which must be far below `first_whole`.
template <Vector V>
HWY_INLINE V nearest_whole(V x, double factor) {
  return mad(x, factor, shifter<V>) - shifter<V>;
}

/// Bit `Bit` of the whole number that was added to `shifter`, as a sign.
template <int Bit, Vector V>
HWY_INLINE V bit_as_sign(V shifted) {
  const V moved =
      hn::BitCast(Tag<V>(), hn::ShiftLeft<8 * sizeof(Lane<V>) - 1 - Bit>(bits_of(shifted)));
  return Bit == 0 ? moved : sign_of(moved);
}

/// 2^n, for whole n that give a normal number.
template <Vector V>
HWY_INLINE V power_of_two(V n) {
  const V biased = n + (shifter<V> + exponent_bias<V>);
  return hn::BitCast(Tag<V>(), hn::ShiftLeft<fraction_bits<V>>(bits_of(biased)));
}

#if HWY_TARGET == HWY_AVX3

// The masked forms, with every lane set, do not trip GCC 12's warning about their idle operand.
HWY_INLINE Floats scale(Floats x, Floats n) {
  return {_mm512_maskz_scalef_ps(0xffff, x.raw, n.raw)};
}
HWY_INLINE Doubles scale(Doubles x, Doubles n) {
  return {_mm512_maskz_scalef_pd(0xff, x.raw, n.raw)};
}
HWY_INLINE Floats logb(Floats x) { return {_mm512_maskz_getexp_ps(0xffff, x.raw)}; }
HWY_INLINE Doubles logb(Doubles x) { return {_mm512_maskz_getexp_pd(0xff, x.raw)}; }
HWY_INLINE Floats significand(Floats x) {
  return {_mm512_maskz_getmant_ps(0xffff, x.raw, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero)};
}
HWY_INLINE Doubles significand(Doubles x) {
  return {_mm512_maskz_getmant_pd(0xff, x.raw, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero)};
}

#else

/// x 2^n, for whole n up to twice the range of exponents. It rounds once if x is not far from 1.
template <Vector V>
HWY_INLINE V scale(V x, V n) {
  const V half = nearest_whole(n, 0.5);
  return x * power_of_two(half) * power_of_two(n - half);
}

template <Vector V>
HWY_INLINE Mask<V> is_below_normal(V magnitude) {
  return magnitude < std::numeric_limits<Lane<V>>::min();
}

/// C's `logb`.
template <Vector V>
HWY_INLINE V logb(V x) {
  const V a = fabs(x);
  const auto tiny = is_below_normal(a);
  const auto field = hn::ShiftRight<fraction_bits<V>>(bits_of(select(tiny, a * first_whole<V>, a)));
  const V biased = Or(hn::BitCast(Tag<V>(), field), splat<V>(first_whole<V>));
  constexpr double bias = first_whole<V> + exponent_bias<V>;
  const V exponent = biased - select(tiny, bias + fraction_bits<V>, bias);
  return select(a < infinity, select(equals(a, 0), -infinity, exponent), a);
}

/// |x| / 2^logb(x), in [1, 2); 1 for zeros and infinities.
template <Vector V>
HWY_INLINE V significand(V x) {
  const V a = fabs(x);
  const V normal = select(is_below_normal(a), a * first_whole<V>, a);
  return Or(hn::AndNot(splat<V>(infinity), normal), splat<V>(1));
}

#endif

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
