#include "backends/cpu/interpreter/map_kernels.hpp"

#include "backends/cpu/isa.hpp"
#include "backends/cpu/math/math.hpp"
#include "backends/cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/interpreter/map_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/interpreter/map-inl.hpp"

namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Prim;
using detail::ScalarPrim;

HWY_BEFORE_NAMESPACE();
/// Vectors can divide these as float64, where no quotient rounds up to a whole number.
HWY_INLINE std::uint32_t div_whole_by_floats(std::uint32_t a, std::uint32_t b) {
  const double quotient = static_cast<double>(a) / static_cast<double>(b == 0 ? 1 : b);
  return b == 0 ? 0 : static_cast<std::uint32_t>(quotient);
}
HWY_AFTER_NAMESPACE();

#define LANEFOLD_CASE(name, Type, has_it)                          \
  case ScalarPrim::name:                                           \
    if constexpr (has_it) return mapped<&scalar::Ops<Type>::name>; \
    break;

/// Null for a type that the primitive does not take.
template <class T>
MapKernel find_for(Prim prim) {
  constexpr bool whole = std::is_integral_v<T>;
  using Bits = Signless<T>;
  switch (static_cast<ScalarPrim>(prim)) {
    LANEFOLD_CASE(add, Bits, true)
    LANEFOLD_CASE(sub, Bits, true)
    LANEFOLD_CASE(mul, Bits, true)
    LANEFOLD_CASE(negate, Bits, true)
    LANEFOLD_CASE(eq, Bits, true)
    LANEFOLD_CASE(ne, Bits, true)
    case ScalarPrim::mostly:
      LANEFOLD_CASE(where, Bits, true)
      LANEFOLD_CASE(from_key, T, true)
      LANEFOLD_CASE(minimum, T, true)
      LANEFOLD_CASE(maximum, T, true)
      LANEFOLD_CASE(lt, T, true)
      LANEFOLD_CASE(lte, T, true)
      LANEFOLD_CASE(abs, T, std::is_signed_v<T>)
      LANEFOLD_CASE(bitwise_and, Bits, whole)
      LANEFOLD_CASE(bitwise_or, Bits, whole)
      LANEFOLD_CASE(bitwise_xor, Bits, whole)
      LANEFOLD_CASE(left_shift, Bits, whole)
      LANEFOLD_CASE(right_shift, T, whole)
      LANEFOLD_CASE(abs_diff, T, whole)
      LANEFOLD_CASE(div_whole, T, std::is_unsigned_v<T> && sizeof(T) == 8)
      LANEFOLD_CASE(pow_whole, T, std::is_unsigned_v<T> && sizeof(T) == 8)
      LANEFOLD_CASE(div, T, !whole)
      LANEFOLD_CASE(fma, T, !whole)
      LANEFOLD_CASE(signbit, T, !whole)
      LANEFOLD_CASE(ratio, T, !whole)
    case ScalarPrim::bits_of:
      return sizeof(T) == 8 ? mapped<&scalar::lf_bits_of_f64> : mapped<&scalar::lf_bits_of_f32>;
    case ScalarPrim::mul_high: return mapped<&scalar::lf_mul_high>;
  }
  return nullptr;
}
#undef LANEFOLD_CASE

MapKernel find(Prim prim, DType type) {
  if (prim == Prim::div_whole && type == DType::uint32) return mapped<&div_whole_by_floats>;
  return with_real_type(type, [prim]<class T>(T) { return find_for<T>(prim); });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_map_kernel(detail::Prim prim, DType result, DType operand) {
  using detail::Category;
  if (result == detail::wide_type) return find_wide_kernel(prim, result);
  switch (category(prim)) {
    case Category::scalar: {
      const bool by_result = chooses(prim) || prim == detail::Prim::from_key;
      if (const MapKernel kernel = LANEFOLD_FOR_ISA(find)(prim, by_result ? result : operand))
        return kernel;
      break;
    }
    case Category::math: return find_math_kernel(op_of(prim), result);
    case Category::cast: return find_cast_kernel(prim, result, operand);
    case Category::wide: return find_wide_kernel(prim, result);
    case Category::memory: return find_memory_kernel(prim, result, operand);
    case Category::planned:
    case Category::leaf:
    case Category::state:
    case Category::sink:
    case Category::result: break;
  }
  detail::impossible(prim_name(prim), " of ", operand);
}

}  // namespace lanefold::cpu
#endif
