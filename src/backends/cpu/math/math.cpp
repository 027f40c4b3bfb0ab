// The loops around the math functions, and their table.
//
// The families are headers of one translation unit because Highway's own headers take seconds to
// compile for each.
#include "backends/cpu/math/math.hpp"

#include <string>

#include "backends/cpu/isa.hpp"
#include "lanefold/base/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/math/math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/math/bessel-inl.hpp"
#include "backends/cpu/math/circular-inl.hpp"
#include "backends/cpu/math/error_function-inl.hpp"
#include "backends/cpu/math/exact-inl.hpp"
#include "backends/cpu/math/exponential-inl.hpp"
#include "backends/cpu/math/gamma-inl.hpp"
#include "backends/cpu/math/logarithm-inl.hpp"
#include "backends/cpu/math/power-inl.hpp"
#include "backends/cpu/math/root-inl.hpp"
#include "backends/cpu/math/sleef-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace math {

/// `apply` calls the function with the operation's name, if there is one for these arguments.
template <Op>
struct Function;

#define LANEFOLD_OPERATION(name, arity, rule, summary)             \
  template <>                                                      \
  struct Function<Op::name> {                                      \
    template <class... V>                                          \
    static HWY_INLINE auto apply(V... x) -> decltype(name(x...)) { \
      return name(x...);                                           \
    }                                                              \
  };
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION

template <class T>
HWY_INLINE Wide<T> load_wide(const T* from) {
  const auto values = hn::LoadU(hn::Rebind<T, Tag<Doubles>>(), from);
  if constexpr (std::same_as<T, double>) {
    return {values};
  } else {
    return {hn::PromoteTo(Tag<Doubles>(), values)};
  }
}

template <class T>
HWY_INLINE void store_wide(Doubles values, T* to) {
  constexpr hn::Rebind<T, Tag<Doubles>> d;
  if constexpr (std::same_as<T, double>) {
    hn::StoreU(values, d, to);
  } else if constexpr (is_emulated) {
    // Highway's emulated conversion turns infinities into the largest finite value.
    for (std::size_t i = 0; i < hn::Lanes(d); ++i)
      to[i] = static_cast<T>(hn::ExtractLane(values, i));
  } else {
    hn::StoreU(hn::DemoteTo(d, values), d, to);
  }
}

/// `F` of the second of two vectors. Square roots are correctly rounded whichever way they are
/// taken, so the divider takes this one while the multipliers work on the first.
template <class F, class... V>
HWY_INLINE auto beside(V... x) {
  if constexpr (std::same_as<F, Function<Op::sqrt>>) {
    return hn::Sqrt(x...);
  } else {
    return F::apply(x...);
  }
}

/// The inputs are copies, so that the compiler knows that the stores leave them alone.
template <class F, class T, class... Inputs>
HWY_INLINE void map_inputs(T* out, std::size_t n, const Inputs... in) {
  if constexpr (requires { F::apply(load_wide(in.template at<T>(0))...); }) {
    for (std::size_t i = 0; i < n; i += hn::Lanes(Tag<Doubles>())) {
      store_wide(F::apply(load_wide(in.template fetch<T>(i))...), out + i);
    }
  } else {
    // Two vectors at a time gain 15 to 20% on float exp, sin and log with AVX-512; four, little
    // more.
    constexpr hn::ScalableTag<T> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    static_assert(tile_padding % (2 * lanes) == 0);
    for (std::size_t i = 0; i < n; i += 2 * lanes) {
      const auto first = F::apply(hn::LoadU(d, in.template fetch<T, 2 * lanes>(i))...);
      const auto second = beside<F>(hn::LoadU(d, in.template at<T>(i) + lanes)...);
      hn::StoreU(first, d, out + i);
      hn::StoreU(second, d, out + i + lanes);
    }
  }
}

template <class T>
HWY_INLINE void map_exp(T* out, std::size_t n, const Input in) {
  constexpr hn::ScalableTag<T> d;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  static_assert(tile_padding % (4 * lanes) == 0);
  for (std::size_t i = 0; i < n; i += 4 * lanes) {
    const T* from = in.fetch<T, 4 * lanes>(i);
    std::array all{hn::LoadU(d, from), hn::LoadU(d, from + lanes), hn::LoadU(d, from + 2 * lanes),
                   hn::LoadU(d, from + 3 * lanes)};
    exp_of_several(all);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < all.size(); ++k) hn::StoreU(all[k], d, out + i + k * lanes);
  }
}

template <Op Operation, class T>
void map(void* out, const Input* in, std::size_t n) {
  if constexpr (Operation == Op::exp && (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)) {
    map_exp(static_cast<T*>(out), n, in[0]);
  } else if constexpr (arity(Operation) == 1) {
    map_inputs<Function<Operation>>(static_cast<T*>(out), n, in[0]);
  } else {
    map_inputs<Function<Operation>>(static_cast<T*>(out), n, in[0], in[1]);
  }
}

template <Op Operation, class T>
constexpr MapKernel kernel_if_math() {
  if constexpr (detail::info(Operation).rule == detail::OpRule::math) {
    return &map<Operation, T>;
  } else {
    return nullptr;
  }
}

template <class T>
constexpr std::array<MapKernel, all_ops.size()> kernels{
#define LANEFOLD_OPERATION(name, arity, rule, summary) kernel_if_math<Op::name, T>(),
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION
};

}  // namespace math

MapKernel math_kernel_or_null(Op op, DType type) {
  const auto row = static_cast<std::size_t>(op);
  if (type == DType::float32) return math::kernels<float>[row];
  return type == DType::float64 ? math::kernels<double>[row] : nullptr;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_math_kernel(Op op, DType type) {
  const MapKernel kernel = LANEFOLD_FOR_ISA(math_kernel_or_null)(op, type);
  if (kernel == nullptr) {
    throw Error(ErrorCode::type, "there is no math kernel for " + std::string(lanefold::name(op)) +
                                     " on " + std::string(lanefold::name(type)));
  }
  return kernel;
}

}  // namespace lanefold::cpu
#endif
