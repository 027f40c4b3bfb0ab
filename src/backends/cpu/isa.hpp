// The instruction sets that kernels are compiled for, and the choice among them at run time.
//
// Include this before any Highway header.
#pragma once

// Three x86 targets keep the build short: the compiler's baseline, AVX2 and AVX-512.
#include <hwy/detect_compiler_arch.h>
#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_BASELINE_CHOICES))
#define HWY_BASELINE_CHOICES (HWY_EMU128 | HWY_SCALAR | LANEFOLD_HWY_SSE2)
#define LANEFOLD_HWY_SSE2 (1LL << 14)  // Highway before 1.0.4 has no name for it
#elif !defined(HWY_COMPILE_ONLY_STATIC)
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <string_view>
#include <type_traits>

namespace lanefold::cpu {

enum class Isa { baseline, avx2, avx512 };

/// The best instruction set that the processor has and LANEFOLD_ISA allows. Fixed at first use.
Isa active_isa();

std::string_view name(Isa isa);

/// The best of a function's builds that may run. One that the compiler's flags leave out is null.
template <class Function>
Function for_isa(Function baseline, std::type_identity_t<Function> avx2,
                 std::type_identity_t<Function> avx512) {
  const Isa isa = active_isa();
  if (avx512 != nullptr && isa >= Isa::avx512) return avx512;
  return avx2 != nullptr && isa >= Isa::avx2 ? avx2 : baseline;
}

}  // namespace lanefold::cpu

/// The build of a per-target `function` for the active instruction set. For use under HWY_ONCE.
#define LANEFOLD_FOR_ISA(function)                                                    \
  ::lanefold::cpu::for_isa(&HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                           HWY_CHOOSE_AVX3(function))
