// Turns a shared scalar function into a kernel. Included once per instruction set.
#if defined(LANEFOLD_CPU_MAP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_MAP_INL
#undef LANEFOLD_CPU_MAP_INL
#else
#define LANEFOLD_CPU_MAP_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/real_types.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <auto Function, class = decltype(Function)>
struct Mapped;

/// Blocks of a fixed length, which the compiler turns into whole vectors with no tail.
template <auto Function, class Result, class... Args>
struct Mapped<Function, Result (*)(Args...)> {
  static constexpr std::size_t block = std::min(
      tile_padding, std::max<std::size_t>(128, 4 * hn::MaxLanes(hn::ScalableTag<scalar::u8>())) /
                        std::min({sizeof(Result), sizeof(Args)...}));

  static HWY_INLINE void run_block(Result* out, const Args*... in) {
    LANEFOLD_INDEPENDENT
    for (std::size_t lane = 0; lane < block; ++lane) out[lane] = Function(in[lane]...);
  }

  template <std::size_t... I>
  static HWY_INLINE void run_blocks(Result* out, const Input* in, std::size_t n,
                                    std::index_sequence<I...> /*indices*/) {
    // A scalar was just stored alone, and a vector load of it would stall.
    if (n == 1) {
      *out = Function(*in[I].template at<Args>(0)...);
      return;
    }
    // The prefetches stay in memory, as four operands' would not fit in the registers.
    const bool prefetches = (in[I].rate | ...) != 0;
    std::tuple from{in[I].template at<Args>(0)...};
    const std::array steps{block & in[I].index_mask...};
    for (std::size_t i = 0; i < n; i += block) {
      if (prefetches) (in[I].prefetch_for(i, block), ...);
      run_block(out + i, std::get<I>(from)...);
      ((std::get<I>(from) += steps[I]), ...);
    }
  }

  static void run(void* out, const Input* in, std::size_t n) {
    run_blocks(static_cast<Result*>(out), in, n, std::index_sequence_for<Args...>{});
  }
};

template <auto Function>
inline constexpr MapKernel mapped = &Mapped<Function>::run;

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
