#include "backends/cpu/fold/fold_kernels.hpp"

#include <array>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/fold_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fold/totals-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

template <Source From, class T, bool Largest>
u64 integer_extreme(const Input* in, std::size_t n) {
  using Term = decltype(term<From>(T{}, T{}));
  constexpr auto better = Largest ? Ops<Term>::maximum : Ops<Term>::minimum;
  Term best = Largest ? std::numeric_limits<Term>::min() : std::numeric_limits<Term>::max();
  std::array<Term, block<T>> bests;
  bests.fill(best);
  for_each_term<From, T>(
      in, n, [&](std::size_t lane, Term x) { bests[lane] = better(bests[lane], x); },
      [&](Term x) { best = better(best, x); });
  for (const Term part : bests) best = better(best, part);
  return Ops<Term>::to_key(best, Largest);
}

template <bool Largest, class V>
HWY_INLINE V better_of(V a, V b) {
  return Largest ? hn::Max(a, b) : hn::Min(a, b);
}

template <class V>
HWY_INLINE auto either_is_nan(V a, V b) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return decltype(hn::IsNaN(a)){_mm512_cmp_ps_mask(a.raw, b.raw, _CMP_UNORD_Q)};
  } else {
    return decltype(hn::IsNaN(a)){_mm512_cmp_pd_mask(a.raw, b.raw, _CMP_UNORD_Q)};
  }
#elif HWY_TARGET == HWY_AVX2
  if constexpr (sizeof(hn::TFromV<V>) == 4) {
    return decltype(hn::IsNaN(a)){_mm256_cmp_ps(a.raw, b.raw, _CMP_UNORD_Q)};
  } else {
    return decltype(hn::IsNaN(a)){_mm256_cmp_pd(a.raw, b.raw, _CMP_UNORD_Q)};
  }
#else
  return hn::Or(hn::IsNaN(a), hn::IsNaN(b));
#endif
}

template <class T, bool Largest>
u64 real_extreme(const Input* operands, std::size_t n) {
  const Input in = operands[0];
  const hn::ScalableTag<T> d;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  auto even = hn::Set(d, *in.at<T>(0));
  auto odd = even;
  auto nan = hn::IsNaN(even);
  std::size_t i = 0;
  for (; i + 4 * lanes <= n; i += 4 * lanes) {
    const T* x = in.fetch<T, 4 * lanes>(i);
    const auto a = hn::LoadU(d, x);
    const auto b = hn::LoadU(d, x + lanes);
    const auto c = hn::LoadU(d, x + 2 * lanes);
    const auto e = hn::LoadU(d, x + 3 * lanes);
    even = better_of<Largest>(even, better_of<Largest>(a, b));
    odd = better_of<Largest>(odd, better_of<Largest>(c, e));
    nan = hn::Or(nan, hn::Or(either_is_nan(a, b), either_is_nan(c, e)));
  }
  for (; i < n; i += lanes) {
    const auto x = hn::IfThenElse(hn::FirstN(d, n - i), hn::LoadU(d, in.at<T>(i)), even);
    even = better_of<Largest>(even, x);
    nan = hn::Or(nan, hn::IsNaN(x));
  }
  if (!hn::AllFalse(d, nan)) return ~u64{0};
  even = better_of<Largest>(even, odd);
  return Ops<T>::to_key(hn::GetLane(Largest ? hn::MaxOfLanes(d, even) : hn::MinOfLanes(d, even)),
                        Largest);
}

template <class T>
std::size_t search(const Input& in, std::size_t /*n*/, u64 key, bool largest) {
  const hn::ScalableTag<T> d;
  const auto wanted = hn::Set(d, Ops<T>::from_key(key, largest));
  const bool nan = std::is_floating_point_v<T> && key == ~u64{0};
  std::size_t i = 0;
  // Blocks without it take one branch each.
  for (; !nan; i += tile_padding) {
    const T* x = in.at<T>(i);
    auto found = hn::Eq(hn::LoadU(d, x), wanted);
#pragma GCC unroll 8
    for (std::size_t k = hn::MaxLanes(d); k < tile_padding; k += hn::MaxLanes(d))
      found = hn::Or(found, hn::Eq(hn::LoadU(d, x + k), wanted));
    if (!hn::AllFalse(d, found)) break;
  }
  for (;; i += hn::Lanes(d)) {
    const auto x = hn::LoadU(d, in.at<T>(i));
    const auto found = nan ? hn::Not(hn::Eq(x, x)) : hn::Eq(x, wanted);
    if (!hn::AllFalse(d, found)) return i + static_cast<std::size_t>(hn::FindFirstTrue(d, found));
  }
}

template <class T>
bool all_finite(const Input& in, std::size_t n) {
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  // It is 0 for a finite x, and otherwise NaN.
  const auto probe = [bits](auto x) { return hn::BitCast(bits, hn::Sub(x, x)); };
  auto seen = hn::Zero(bits);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d))
    seen = hn::Or(seen, probe(hn::LoadU(d, in.at<T>(i))));
  if (i < n)
    seen = hn::Or(seen, probe(hn::IfThenElseZero(hn::FirstN(d, n - i), hn::LoadU(d, in.at<T>(i)))));
  return hn::AllTrue(bits, hn::Eq(seen, hn::Zero(bits)));
}

template <class T>
FoldKernels kernels(Source source) {
  using enum Source;
  if (source == opposite) {
    if constexpr (std::is_signed_v<T>) return {best_total<opposite, T>()};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {nullptr, real_extreme<T, false>, real_extreme<T, true>, search<T>, all_finite<T>};
  } else if (source == product) {
    if constexpr (sizeof(T) < 8) return {best_total<product, T>()};
  } else if (source == distance) {
    return {best_total<distance, T>(), nullptr, integer_extreme<distance, T, true>};
  } else {
    return {best_total<plain, T>(), integer_extreme<plain, T, false>,
            integer_extreme<plain, T, true>, search<T>};
  }
  return {};
}

FoldKernels find_folds(Source source, DType operand) {
  return with_real_type(operand, [source]<class T>(T) { return kernels<T>(source); });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

FoldKernels find_fold_kernels(Source source, DType operand) {
  return LANEFOLD_FOR_ISA(find_folds)(source, operand);
}

}  // namespace lanefold::cpu
#endif
