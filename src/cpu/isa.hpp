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
#else
#define HWY_COMPILE_ONLY_STATIC
#endif

#include <string_view>

namespace lanefold::cpu {

enum class Isa { baseline, avx2, avx512 };

/// The best instruction set that the processor has and LANEFOLD_ISA allows. Fixed at first use.
Isa active_isa();

std::string_view name(Isa isa);

}  // namespace lanefold::cpu

/// The build of a per-target `function` for the active instruction set. For use under HWY_ONCE.
#if HWY_ARCH_X86
#define LANEFOLD_FOR_ISA(function)                                                   \
  (::lanefold::cpu::active_isa() == ::lanefold::cpu::Isa::avx512 ? &N_AVX3::function \
   : ::lanefold::cpu::active_isa() == ::lanefold::cpu::Isa::avx2 ? &N_AVX2::function \
                                                                 : &HWY_STATIC_DISPATCH(function))
#else
#define LANEFOLD_FOR_ISA(function) (&HWY_STATIC_DISPATCH(function))
#endif
