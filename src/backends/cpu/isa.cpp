#include "backends/cpu/isa.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>

#include "lanefold/base/error.hpp"

namespace lanefold::cpu {
namespace {

Isa best_supported() {
#if HWY_ARCH_X86
  const auto targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) return Isa::avx512;
  if ((targets & HWY_AVX2) != 0) return Isa::avx2;
#endif
  return Isa::baseline;
}

Isa best_allowed() {
  const char* cap = std::getenv("LANEFOLD_ISA");
  if (cap == nullptr || *cap == '\0') return Isa::avx512;
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (name(isa) == cap) return isa;
  }
  throw Error(ErrorCode::invalid_argument,
              "LANEFOLD_ISA is \"" + std::string(cap) + "\"; use baseline, avx2 or avx512");
}

}  // namespace

Isa active_isa() {
  // The guard of a static variable could be held during a fork.
  static constinit std::atomic<int> chosen = -1;
  if (chosen < 0) chosen = static_cast<int>(std::min(best_supported(), best_allowed()));
  return static_cast<Isa>(chosen.load());
}

std::string_view name(Isa isa) {
  if (isa == Isa::baseline) return "baseline";
  return isa == Isa::avx2 ? "avx2" : "avx512";
}

}  // namespace lanefold::cpu
