#include "backends/cpu/windows/sum_kernels.hpp"

#include <array>
#include <cmath>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "portable/descriptions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/windows/sum_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::CappedTag<double, 4>;
using V = hn::Vec<D>;

template <class T>
void widen(double* out, const Input& given, std::size_t n) {
  const Input terms = given;
  for (std::size_t done = 0; done < n; done += tile_padding) {
    const T* block = terms.fetch<T, tile_padding>(done);
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < tile_padding; ++i) out[done + i] = block[i];
  }
}

bool has_huge(const double* terms, std::size_t n) {
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const bool is_finite = std::fabs(terms[i]) < HUGE_VAL;
    found |= is_finite != scalar::lf_is_ordinary(terms[i]) ? ~std::uint64_t{0} : 0;
  }
  return found != 0;
}

/// Calls `put(place, sum)` with the running sums of `count` vectors that are `Step` apart. Four
/// are added before the carry is, which shortens both the wait for it and the chain of roundings.
template <std::ptrdiff_t Step, class Put>
HWY_INLINE void scan(const double* from, std::ptrdiff_t place, std::size_t count, const Put& put) {
  const D d;
  V carry = hn::Zero(d);
  for (; count >= 4; count -= 4) {
    const V before = carry;
    V own = hn::LoadU(d, from + place);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, place += Step) {
      if (i > 0) own = hn::Add(own, hn::LoadU(d, from + place));
      carry = hn::Add(before, own);
      put(place, carry);
    }
  }
  for (; count > 0; --count, place += Step) {
    carry = hn::Add(carry, hn::LoadU(d, from + place));
    put(place, carry);
  }
}

/// `Extra` is the remainder of the width by 4.
template <std::size_t Extra>
void slide(double* sums, const double* terms, double* fours, std::size_t n, std::size_t width) {
  const D d;
  const std::size_t block = summed_block(width);
  const auto add_fours = [=](std::size_t first) HWY_ATTR {
    for (std::size_t i = first; i < first + block; i += hn::Lanes(d)) {
      const V low = hn::Add(hn::LoadU(d, terms + i), hn::LoadU(d, terms + i + 1));
      const V high = hn::Add(hn::LoadU(d, terms + i + 2), hn::LoadU(d, terms + i + 3));
      hn::StoreU(hn::Add(low, high), d, fours + i);
    }
  };
  const auto put_suffix = [=](std::ptrdiff_t place, V sum) HWY_ATTR {
    for (std::size_t i = 0; i != Extra; ++i)
      sum = hn::Add(sum, hn::LoadU(d, terms + place + block + i));
    hn::StoreU(sum, d, sums + place);
  };
  const auto add_prefix = [=](std::ptrdiff_t place, V sum) HWY_ATTR {
    hn::StoreU(hn::Add(hn::LoadU(d, sums + place + 4), sum), d, sums + place + 4);
  };
  add_fours(0);
  for (std::size_t first = 0; first < n; first += block) {
    add_fours(first + block);
    for (std::size_t lane = first; lane < first + 4; lane += hn::Lanes(d)) {
      scan<-4>(fours, static_cast<std::ptrdiff_t>(lane + block - 4), block / 4, put_suffix);
      scan<4>(fours + block, static_cast<std::ptrdiff_t>(lane), block / 4 - 1, add_prefix);
    }
  }
}

}  // namespace

SumKernels find_sums(DType term, std::size_t width) {
  constexpr std::array slides{slide<0>, slide<1>, slide<2>, slide<3>};
  return {term == DType::float32 ? widen<float> : widen<double>, has_huge, slides[width % 4]};
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

SumKernels find_sum_kernels(DType term, std::size_t width) {
  return LANEFOLD_FOR_ISA(find_sums)(term, width);
}

}  // namespace lanefold::cpu
#endif
