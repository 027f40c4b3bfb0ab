// Two or three float operations in one kernel, each rounded as it would be alone.
#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/interpreter/fused_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/interpreter/map-inl.hpp"

namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Prim;

template <class T>
struct Fused {
  using Ops = scalar::Ops<T>;

  template <auto Outer, auto First>
  LF_FN T of_both(T a, T b) {
    return Outer(First(a, b));
  }
  template <auto Outer, auto First, bool Right>
  LF_FN T after_unary(T a, T b) {
    return Right ? Outer(a, First(b)) : Outer(First(a), b);
  }
  template <auto Outer, auto First, bool Right>
  LF_FN T after_binary(T a, T b, T c) {
    return Right ? Outer(a, First(b, c)) : Outer(First(a, b), c);
  }
  template <auto Outer>
  LF_FN T of_products(T a, T b, T c, T d) {
    return Outer(a * b, c * d);
  }
  template <auto Test>
  LF_FN T chosen(T a, T b, T c, T d) {
    return Ops::where(Test(a, b), c, d);
  }

  /// `make.operator()<function>()` for a sum, a difference or a product; or null.
  template <class Make>
  static MapKernel with_arithmetic(std::optional<Prim> prim, const Make& make) {
    if (prim == Prim::add) return make.template operator()<Ops::add>();
    if (prim == Prim::sub) return make.template operator()<Ops::sub>();
    return prim == Prim::mul ? make.template operator()<Ops::mul>() : nullptr;
  }

  template <auto Outer, bool Right>
  static MapKernel after(std::optional<Prim> inner) {
    if (inner == Prim::abs) return mapped<&after_unary<Outer, Ops::abs, Right>>;
    if (inner == Prim::negate) return mapped<&after_unary<Outer, Ops::negate, Right>>;
    return with_arithmetic(
        inner, []<auto First>() { return mapped<&after_binary<Outer, First, Right>>; });
  }

  template <auto Outer>
  static MapKernel binary(const Inner& inner) {
    if (!inner[1]) return after<Outer, false>(inner[0]);
    if (!inner[0]) return after<Outer, true>(inner[1]);
    return inner[0] == Prim::mul && inner[1] == Prim::mul ? mapped<&of_products<Outer>> : nullptr;
  }

  static MapKernel find(Prim outer, const Inner& inner) {
    if (outer == Prim::where && !inner[1] && !inner[2]) {
      if (inner[0] == Prim::lt) return mapped<&chosen<Ops::lt>>;
      return inner[0] == Prim::lte ? mapped<&chosen<Ops::lte>> : nullptr;
    }
    if (outer == Prim::abs)
      return with_arithmetic(
          inner[0], []<auto First>() { return mapped<&of_both<Ops::abs, First>>; });
    if (outer == Prim::div) return binary<Ops::div>(inner);
    return with_arithmetic(
        outer, [&inner]<auto Outer>() { return binary<Outer>(inner); });
  }
};

MapKernel find_fused(Prim outer, const Inner& inner, DType type) {
  if (type == DType::float32) return Fused<float>::find(outer, inner);
  return type == DType::float64 ? Fused<double>::find(outer, inner) : nullptr;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_fused_kernel(detail::Prim outer, const Inner& inner, DType type) {
  return LANEFOLD_FOR_ISA(find_fused)(outer, inner, type);
}

}  // namespace lanefold::cpu
#endif
