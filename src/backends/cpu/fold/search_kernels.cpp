#include "backends/cpu/fold/search_kernels.hpp"

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/search_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
std::size_t search(const Input& in, std::uint64_t key, bool largest) {
  const hn::ScalableTag<T> d;
  const auto wanted = hn::Set(d, scalar::Ops<T>::from_key(key, largest));
  std::size_t i = 0;
  // Blocks without it take one branch each.
  for (;; i += tile_padding) {
    const T* x = in.at<T>(i);
    auto found = hn::Eq(hn::LoadU(d, x), wanted);
#pragma GCC unroll 8
    for (std::size_t k = hn::MaxLanes(d); k < tile_padding; k += hn::MaxLanes(d))
      found = hn::Or(found, hn::Eq(hn::LoadU(d, x + k), wanted));
    if (!hn::AllFalse(d, found)) break;
  }
  for (;; i += hn::Lanes(d)) {
    const auto found = hn::Eq(hn::LoadU(d, in.at<T>(i)), wanted);
    if (!hn::AllFalse(d, found)) return i + static_cast<std::size_t>(hn::FindFirstTrue(d, found));
  }
}

SearchKernel find_search(DType type) {
  return with_real_type(type, []<class T>(T) -> SearchKernel { return search<T>; });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

SearchKernel find_search_kernel(DType type) { return LANEFOLD_FOR_ISA(find_search)(type); }

}  // namespace lanefold::cpu
#endif
