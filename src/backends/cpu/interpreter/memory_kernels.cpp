// Prim::fetch and Prim::checked. They touch no padding, whose offsets are arbitrary.
#include <atomic>
#include <cstring>
#include <type_traits>

#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "ir/faults.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/interpreter/memory_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/interpreter/small_tables-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

template <class T>
T* address_in(const Input& operand) {
  T* address = nullptr;
  std::memcpy(static_cast<void*>(&address), operand.data, sizeof(std::uint64_t));
  return address;
}

/// Plain loads, which are as fast as x86's gather instructions, and on some processors far faster.
template <class Offset, class Bits>
HWY_INLINE void fetch_block(Bits* to, const Input* in, std::size_t first, std::size_t count) {
  const auto* table = address_in<const Bits>(in[1]);
  const auto* offsets = in[0].at<Offset>(first);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) to[i] = table[offsets[i]];
}

template <class Bits>
[[gnu::cold]] HWY_NOINLINE void refuse(Bits* values, std::size_t count, Bits bound,
                                       const Input& to) {
  auto& report = *address_in<detail::FaultReport>(to);
  for (std::size_t i = 0; i < count; ++i) {
    if (values[i] < bound) continue;
    std::int64_t none = 0;
    if (std::atomic_ref(report.bound)
            .compare_exchange_strong(none, static_cast<std::int64_t>(bound)))
      report.value = static_cast<std::make_signed_t<Bits>>(values[i]);
    values[i] = 0;
  }
}

template <class Bits>
HWY_INLINE void check_block(Bits* to, const Input* in, std::size_t first, std::size_t count) {
  const Bits bound = *in[1].at<Bits>(0);
  const auto* values = in[0].at<Bits>(first);
  // The sign of either says that a value is outside, which takes no comparison of vectors.
  Bits signs = 0;
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < count; ++i) {
    signs |= values[i] | (bound - 1 - values[i]);
    to[i] = values[i];
  }
  if (static_cast<std::make_signed_t<Bits>>(signs) < 0) refuse(to, count, bound, in[2]);
}

template <class Bits, auto Block>
HWY_INLINE void in_blocks(void* out, const Input* in, std::size_t first, std::size_t n) {
  for (; first + tile_padding <= n; first += tile_padding) {
    in[0].prefetch_for(first, tile_padding);
    in[1].prefetch_for(first, tile_padding);
    Block(static_cast<Bits*>(out) + first, in, first, tile_padding);
  }
  Block(static_cast<Bits*>(out) + first, in, first, n - first);
}

template <class Offset, class Bits>
void fetch(void* out, const Input* in, std::size_t n) {
  const std::size_t done =
      look_up_in_vectors<Offset>(static_cast<Bits*>(out), address_in<const Bits>(in[1]), in, n);
  in_blocks<Bits, fetch_block<Offset, Bits>>(out, in, done, n);
}

template <class Bits>
void check(void* out, const Input* in, std::size_t n) {
  in_blocks<Bits, check_block<Bits>>(out, in, 0, n);
}

template <class Offset>
MapKernel find_for(detail::Prim prim, std::size_t size) {
  using Bits = std::make_unsigned_t<Offset>;
  if (prim == detail::Prim::checked) return check<Bits>;
  return size == 1   ? fetch<Offset, std::uint8_t>
         : size == 2 ? fetch<Offset, std::uint16_t>
         : size == 4 ? fetch<Offset, std::uint32_t>
                     : fetch<Offset, std::uint64_t>;
}

}  // namespace

MapKernel find_for_memory(detail::Prim prim, DType result, DType operand) {
  return operand == DType::int32 ? find_for<std::int32_t>(prim, itemsize(result))
                                 : find_for<std::int64_t>(prim, itemsize(result));
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

MapKernel find_memory_kernel(detail::Prim prim, DType result, DType operand) {
  return LANEFOLD_FOR_ISA(find_for_memory)(prim, result, operand);
}

}  // namespace lanefold::cpu
#endif
