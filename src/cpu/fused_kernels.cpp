// Two float operations in one kernel, each rounded as it would be alone.
#include "cpu/isa.hpp"
#include "cpu/map_kernels.hpp"
#include "cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fused_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/map-inl.hpp"

namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Prim;

template <class T, auto Outer, auto Inner>
LF_FN T fused(T a, T b, T c) {
  return Outer(Inner(a, b), c);
}

template <class T>
LF_FN T taken_from(T a, T b) {
  return scalar::Ops<T>::sub(b, a);
}

template <class T, auto Outer>
MapKernel with_inner(Prim inner) {
  using Ops = scalar::Ops<T>;
  switch (inner) {
    case Prim::add: return mapped<&fused<T, Outer, Ops::add>>;
    case Prim::sub: return mapped<&fused<T, Outer, Ops::sub>>;
    case Prim::mul: return mapped<&fused<T, Outer, Ops::mul>>;
    default: return nullptr;
  }
}

template <class T>
MapKernel with_outer(Prim outer, Prim inner, bool second) {
  using Ops = scalar::Ops<T>;
  switch (outer) {
    case Prim::add: return with_inner<T, Ops::add>(inner);
    case Prim::sub:
      return second ? with_inner<T, taken_from<T>>(inner) : with_inner<T, Ops::sub>(inner);
    case Prim::mul: return with_inner<T, Ops::mul>(inner);
    default: return nullptr;
  }
}

MapKernel find_fused(Prim outer, Prim inner, bool second, DType type) {
  if (type == DType::float32) return with_outer<float>(outer, inner, second);
  return type == DType::float64 ? with_outer<double>(outer, inner, second) : nullptr;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_fused_kernel(detail::Prim outer, detail::Prim inner, bool second, DType type) {
  return LANEFOLD_FOR_ISA(find_fused)(outer, inner, second, type);
}

}  // namespace lanefold::cpu
#endif
