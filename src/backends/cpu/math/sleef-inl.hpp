// The functions that come from SLEEF.
//
// Only its deterministic variants (finz_ with fused multiply-add, cinz_ without) keep lanes
// independent. sleef.h hides the symbols of instruction sets that the compiler's flags do not
// enable, so they are declared here.
#if defined(LANEFOLD_CPU_MATH_SLEEF_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MATH_SLEEF_INL
#undef LANEFOLD_CPU_MATH_SLEEF_INL
#else
#define LANEFOLD_CPU_MATH_SLEEF_INL
#endif

#include "backends/cpu/math/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE::math {

#if HWY_TARGET == HWY_AVX3
#define LANEFOLD_SLEEF_FLOAT(name, ulp) Sleef_finz_##name##f16_##ulp##avx512f
#define LANEFOLD_SLEEF_DOUBLE(name, ulp) Sleef_finz_##name##d8_##ulp##avx512f
#elif HWY_TARGET == HWY_AVX2
#define LANEFOLD_SLEEF_FLOAT(name, ulp) Sleef_finz_##name##f8_##ulp##avx2
#define LANEFOLD_SLEEF_DOUBLE(name, ulp) Sleef_finz_##name##d4_##ulp##avx2
#elif HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#define LANEFOLD_SLEEF_FLOAT(name, ulp) Sleef_cinz_##name##f4_##ulp##sse2
#define LANEFOLD_SLEEF_DOUBLE(name, ulp) Sleef_cinz_##name##d2_##ulp##sse2
#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#define LANEFOLD_SLEEF_FLOAT(name, ulp) Sleef_finz_##name##f4_##ulp##advsimd
#define LANEFOLD_SLEEF_DOUBLE(name, ulp) Sleef_finz_##name##d2_##ulp##advsimd
#else
#define LANEFOLD_SLEEF_FLOAT(name, ulp) Sleef_cinz_##name##f1_##ulp##purec
#define LANEFOLD_SLEEF_DOUBLE(name, ulp) Sleef_cinz_##name##d1_##ulp##purec
#define LANEFOLD_SLEEF_BY_LANE
#endif

#ifdef LANEFOLD_SLEEF_BY_LANE

using RawFloats = float;
using RawDoubles = double;

template <Vector V, class Function, class... Others>
HWY_INLINE V call_sleef(Function function, V x, Others... others) {
  for (std::size_t lane = 0; lane < hn::Lanes(Tag<V>()); ++lane) {
    x = hn::InsertLane(x, lane,
                       function(hn::ExtractLane(x, lane), hn::ExtractLane(others, lane)...));
  }
  return x;
}

#else

using RawFloats = decltype(Floats::raw);
using RawDoubles = decltype(Doubles::raw);

template <Vector V, class Function, class... Others>
HWY_INLINE V call_sleef(Function function, V x, Others... others) {
  return V{function(x.raw, others.raw...)};
}

#endif

// `function` is defined as SLEEF's `name`, whose error is at most a tenth of each `u` number, in
// ULP.
#define LANEFOLD_SLEEF_UNARY(function, name, float_ulp, double_ulp)          \
  extern "C" RawFloats LANEFOLD_SLEEF_FLOAT(name, float_ulp)(RawFloats);     \
  extern "C" RawDoubles LANEFOLD_SLEEF_DOUBLE(name, double_ulp)(RawDoubles); \
  HWY_INLINE Floats function(Floats x) {                                     \
    return call_sleef(LANEFOLD_SLEEF_FLOAT(name, float_ulp), x);             \
  }                                                                          \
  HWY_INLINE Doubles function(Doubles x) {                                   \
    return call_sleef(LANEFOLD_SLEEF_DOUBLE(name, double_ulp), x);           \
  }

LANEFOLD_SLEEF_UNARY(acos, acos, u10, u10)
LANEFOLD_SLEEF_UNARY(asin, asin, u10, u10)
LANEFOLD_SLEEF_UNARY(atan, atan, u10, u10)
LANEFOLD_SLEEF_UNARY(tan, tan, u35, u10)
LANEFOLD_SLEEF_UNARY(cos_of_huge, cos, u10, u10)
LANEFOLD_SLEEF_UNARY(sin_of_huge, sin, u10, u10)

extern "C" RawFloats LANEFOLD_SLEEF_FLOAT(atan2, u10)(RawFloats, RawFloats);
extern "C" RawDoubles LANEFOLD_SLEEF_DOUBLE(atan2, u10)(RawDoubles, RawDoubles);
HWY_INLINE Floats atan2(Floats y, Floats x) {
  return call_sleef(LANEFOLD_SLEEF_FLOAT(atan2, u10), y, x);
}
HWY_INLINE Doubles atan2(Doubles y, Doubles x) {
  return call_sleef(LANEFOLD_SLEEF_DOUBLE(atan2, u10), y, x);
}

#undef LANEFOLD_SLEEF_UNARY
#undef LANEFOLD_SLEEF_BY_LANE
#undef LANEFOLD_SLEEF_DOUBLE
#undef LANEFOLD_SLEEF_FLOAT

}  // namespace lanefold::cpu::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
