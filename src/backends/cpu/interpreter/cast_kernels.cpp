#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "ir/narrow_floats.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/interpreter/cast_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/interpreter/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

template <DType Type>
constexpr MapKernel widen = mapped<detail::conversions_of<Type>().widen>;
template <DType Type>
constexpr MapKernel narrow = mapped<detail::conversions_of<Type>().narrow>;

// On other targets Highway's float16 conversions spoil infinities.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
constexpr hn::ScalableTag<float> singles;
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;

/// Calls `convert(to, from)` for each vector.
template <class To, class From, class Convert>
HWY_INLINE void convert_all(void* out, const Input in, std::size_t n, const Convert& convert) {
  for (std::size_t i = 0; i < n; i += tile_padding) {
    const From* from = in.fetch<From, tile_padding>(i);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < tile_padding; k += hn::MaxLanes(singles))
      convert(static_cast<To*>(out) + i + k, from + k);
  }
}

void widen_f16(void* out, const Input* in, std::size_t n) {
  convert_all<float, hwy::float16_t>(out, in[0], n, [](auto* to, const auto* from) HWY_ATTR {
    hn::StoreU(hn::PromoteTo(singles, hn::LoadU(halves, from)), singles, to);
  });
}

void narrow_f16(void* out, const Input* in, std::size_t n) {
  convert_all<hwy::float16_t, float>(out, in[0], n, [](auto* to, const auto* from) HWY_ATTR {
    const auto x = hn::LoadU(singles, from);
    const auto nan = hn::Set(singles, std::numeric_limits<float>::quiet_NaN());
    // The instruction would keep a NaN's payload, which other targets drop.
    hn::StoreU(hn::DemoteTo(halves, hn::IfThenElse(hn::IsNaN(x), hn::CopySignToAbs(nan, x), x)),
               halves, to);
  });
}

template <>
inline constexpr MapKernel widen<DType::float16> = widen_f16;
template <>
inline constexpr MapKernel narrow<DType::float16> = narrow_f16;
#endif

template <class To, class From>
LF_FN To plain_cast(From x) {
  return static_cast<To>(x);
}

template <class To, class From>
MapKernel cast_kernel() {
  if constexpr (std::is_floating_point_v<To>) {
    return mapped<&plain_cast<To, From>>;
  } else if constexpr (std::is_same_v<From, float>) {
    return mapped<&scalar::Ops<To>::from_f32>;
  } else if constexpr (std::is_same_v<From, double>) {
    return mapped<&scalar::Ops<To>::from_f64>;
  } else {
    // Only widening depends on a sign, and only on the operand's.
    using Source = std::conditional_t<(sizeof(To) > sizeof(From)), From, Signless<From>>;
    return mapped<&plain_cast<Signless<To>, Source>>;
  }
}

MapKernel find_cast(detail::Prim prim, DType result, DType operand) {
  if (prim == detail::Prim::round_to_odd) return mapped<&scalar::lf_round_to_odd>;
  if (detail::is_narrow_float(operand))
    return detail::with_narrow_float<MapKernel>(operand, []<DType Type>() { return widen<Type>; });
  if (detail::is_narrow_float(result))
    return detail::with_narrow_float<MapKernel>(result, []<DType Type>() { return narrow<Type>; });
  return with_real_type(result, [operand]<class To>(To) {
    return with_real_type(operand, []<class From>(From) { return cast_kernel<To, From>(); });
  });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_cast_kernel(detail::Prim prim, DType result, DType operand) {
  return LANEFOLD_FOR_ISA(find_cast)(prim, result, operand);
}

}  // namespace lanefold::cpu
#endif
