#include "backends/cpu/run/move_kernels.hpp"

#include <cstring>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "ir/fail.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/run/move_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// With steps that are constants, the loop becomes vector code.
template <class T>
HWY_INLINE void move_by(T* HWY_RESTRICT to, std::int64_t to_step, const T* HWY_RESTRICT from,
                        std::int64_t from_step, std::size_t n) {
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(n); ++i)
    to[i * to_step] = from[i * from_step];
}

template <class T>
void move(void* to, std::int64_t to_step, const void* from, std::int64_t from_step, std::size_t n) {
  auto* target = static_cast<T*>(to);
  const auto* source = static_cast<const T*>(from);
  if (to_step == 1) {
    switch (from_step) {
      case 1: std::memmove(to, from, n * sizeof(T)); return;
      case 0: return move_by(target, 1, source, 0, n);
      case 2: return move_by(target, 1, source, 2, n);
      case 3: return move_by(target, 1, source, 3, n);
      case 4: return move_by(target, 1, source, 4, n);
      case -1: return move_by(target, 1, source, -1, n);
      default: break;  // of a number
    }
  }
  move_by(target, to_step, source, from_step, n);
}

template <class T>
void interleave(void* to, std::int64_t step, const void* re, const void* im, std::size_t n) {
  auto* HWY_RESTRICT target = static_cast<T*>(to);
  if (step != 1) {
    move<T>(target, 2 * step, re, 1, n);
    return move<T>(target + 1, 2 * step, im, 1, n);
  }
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < n; ++i) {
    target[2 * i] = static_cast<const T*>(re)[i];
    target[2 * i + 1] = static_cast<const T*>(im)[i];
  }
}

template <class D>
HWY_INLINE bool stream_if_aligned(D d, void* to, const void* from, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | bytes) % hn::Lanes(d) != 0) return false;
  for (std::size_t i = 0; i < bytes; i += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, static_cast<const scalar::u8*>(from) + i), d,
               static_cast<scalar::u8*>(to) + i);
  }
  return true;
}

void stream(void* to, const void* from, std::size_t bytes) {
  if (HWY_TARGET != HWY_SCALAR &&
      (stream_if_aligned(hn::ScalableTag<scalar::u8>(), to, from, bytes) ||
       stream_if_aligned(hn::CappedTag<scalar::u8, 16>(), to, from, bytes))) {
    return;
  }
  std::memcpy(to, from, bytes);
}

template <class T>
MoveKernels kernels() {
  return {move<T>, interleave<T>, stream};
}

MoveKernels find_moves(std::size_t bytes) {
  switch (bytes) {
    case 1: return kernels<scalar::u8>();
    case 2: return kernels<scalar::u16>();
    case 4: return kernels<scalar::u32>();
    case 8: return kernels<scalar::u64>();
    case sizeof(scalar::wide): return {move<scalar::wide>, nullptr, stream};
    default: detail::impossible("elements of ", bytes, " bytes");  // of a number
  }
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

MoveKernels find_move_kernels(std::size_t bytes) { return LANEFOLD_FOR_ISA(find_moves)(bytes); }

void finish_streaming() { hwy::FlushStream(); }

}  // namespace lanefold::cpu
#endif
