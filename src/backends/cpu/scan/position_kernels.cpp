#include "backends/cpu/scan/position_kernels.hpp"

#include <cstring>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "backends/cpu/scan/kept_lanes.hpp"
#include "planner/axes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/scan/position_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Eight [[gnu::vector_size(16)]] = std::uint16_t;

/// A bit for each of 64 bools.
HWY_INLINE std::uint64_t bits_of(const std::uint8_t* flags) {
  const hn::CappedTag<std::uint8_t, 64> d;
  std::uint64_t all = 0;
  for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
    std::uint64_t some = 0;
    hn::StoreMaskBits(d, hn::Ne(hn::LoadU(d, flags + i), hn::Zero(d)),
                      reinterpret_cast<std::uint8_t*>(&some));
    all |= some << i;
  }
  return all;
}

std::size_t find(std::uint16_t* out, const Input& given, std::uint16_t first, std::size_t n) {
  static_assert(tile_padding == 64);
  const Input keep = given;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < n; i += 64) {
    std::uint64_t bits = bits_of(keep.fetch<std::uint8_t, 64>(i));
    if (n - i < 64) bits &= (std::uint64_t{1} << (n - i)) - 1;
    if (bits == 0) continue;
    Eight start = Eight{} + static_cast<std::uint16_t>(first + i);
#pragma GCC unroll 8
    for (int byte = 0; byte < 8; ++byte, bits >>= 8, start += 8) {
      Eight offsets;
      std::memcpy(&offsets, kept_lanes<std::uint16_t>[bits & 0xff].data(), sizeof offsets);
      offsets += start;
      std::memcpy(out + kept, &offsets, sizeof offsets);
      kept += hwy::PopCount(bits & 0xff);
    }
  }
  return kept;
}

void widen(std::int64_t* out, const std::uint16_t* offsets, std::int64_t first, std::size_t n) {
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < n; ++i) out[i] = first + offsets[i];
}

}  // namespace

PositionKernels position_kernels() { return {find, widen}; }

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

bool takes_positions(const detail::Pass& pass, const detail::Target& target) {
  if (!pass.prefix->selects || pass.segment_rank > 0 || target.values[1] >= 0) return false;
  const detail::Instruction& value = pass.body.code[target.values[0]];
  return value.prim == detail::Prim::iota && !value.lagging &&
         is_contiguous(pass, pass.body.operands[value.immediate]);
}

PositionKernels find_position_kernels() { return LANEFOLD_FOR_ISA(position_kernels)(); }

}  // namespace lanefold::cpu
#endif
