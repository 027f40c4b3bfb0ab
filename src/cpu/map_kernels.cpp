#include "cpu/map_kernels.hpp"

#include "cpu/isa.hpp"
#include "cpu/math/math.hpp"
#include "cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/map_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/map-inl.hpp"

namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Prim;

#define LANEFOLD_CASE(Type, name) \
  case Prim::name: return mapped<&scalar::Ops<Type>::name>;

template <class T>
MapKernel find_for(Prim prim) {
  switch (prim) {
    LANEFOLD_CASE(Signless<T>, add)
    LANEFOLD_CASE(Signless<T>, sub)
    LANEFOLD_CASE(Signless<T>, mul)
    LANEFOLD_CASE(Signless<T>, negate)
    LANEFOLD_CASE(Signless<T>, eq)
    LANEFOLD_CASE(Signless<T>, ne)
    case Prim::mostly:
      LANEFOLD_CASE(Signless<T>, where)
      LANEFOLD_CASE(T, minimum)
      LANEFOLD_CASE(T, maximum)
      LANEFOLD_CASE(T, lt)
      LANEFOLD_CASE(T, lte)
    default: break;
  }
  if constexpr (std::is_signed_v<T>) {
    if (prim == Prim::abs) return mapped<&scalar::Ops<T>::abs>;
  }
  if constexpr (std::is_unsigned_v<T> && sizeof(T) >= 4) {
    if (prim == Prim::div_whole) return mapped<&scalar::Ops<T>::div_whole>;
    if (prim == Prim::pow_whole) return mapped<&scalar::Ops<scalar::u64>::pow_whole>;
  }
  if constexpr (std::is_integral_v<T>) {
    switch (prim) {
      LANEFOLD_CASE(Signless<T>, bitwise_and)
      LANEFOLD_CASE(Signless<T>, bitwise_or)
      LANEFOLD_CASE(Signless<T>, bitwise_xor)
      LANEFOLD_CASE(Signless<T>, left_shift)
      LANEFOLD_CASE(T, right_shift)
      LANEFOLD_CASE(T, abs_diff)
      default: return mapped<&scalar::lf_mul_high>;
    }
  } else {
    switch (prim) {
      LANEFOLD_CASE(T, div)
      LANEFOLD_CASE(T, fma)
      LANEFOLD_CASE(T, signbit)
      default: return mapped<&scalar::Ops<T>::ratio>;
    }
  }
}
#undef LANEFOLD_CASE

MapKernel find(Prim prim, DType type) {
  return with_real_type(type, [prim]<class T>(T) { return find_for<T>(prim); });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_map_kernel(detail::Prim prim, DType result, DType operand) {
  using detail::Prim;
  if (result == detail::wide_type || prim == Prim::limb || prim == Prim::quotient ||
      prim == Prim::root) {
    return find_wide_kernel(prim, result);
  }
  if (prim == Prim::cast || prim == Prim::round_to_odd)
    return find_cast_kernel(prim, result, operand);
  if (is_math(prim)) return find_math_kernel(op_of(prim), result);
  return LANEFOLD_FOR_ISA(find)(prim, chooses(prim) ? result : operand);
}

}  // namespace lanefold::cpu
#endif
