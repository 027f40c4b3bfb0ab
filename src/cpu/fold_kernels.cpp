#include "cpu/fold_kernels.hpp"

#include <array>

#include "cpu/isa.hpp"
#include "cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/fold_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using scalar::i64;
using scalar::Ops;
using scalar::u64;

/// Integer loops run over blocks of this many elements, one accumulator for each.
template <class T>
constexpr std::size_t block = sizeof(T) == 1 ? 64 : 128 / sizeof(T);

/// The sum of `Term(x)`, whose type must hold the sum of a lane's share of a tile.
template <class T, auto Term>
HWY_INLINE i64 add_up(const Input& in, std::size_t n) {
  std::array<decltype(Term(T{})), block<T>> sums{};
  std::size_t i = 0;
  for (; i + block<T> <= n; i += block<T>) {
    const T* x = in.fetch<T, block<T>>(i);
    for (std::size_t lane = 0; lane < block<T>; ++lane) sums[lane] += Term(x[lane]);
  }
  std::conditional_t<sizeof(T) <= 2, int, i64> sum = 0;
  for (const auto part : sums) sum += part;
  for (; i < n; ++i) sum += Term(*in.at<T>(i));
  return sum;
}

template <class T>
LF_FN auto widened(T x) {
  static_assert(max_tile / block<T> * 255 <= 0x7fff || sizeof(T) > 1);
  return static_cast<hwy::MakeSigned<hwy::MakeWide<T>>>(x);
}
template <class T>
LF_FN i64 lower_half(T x) {
  return static_cast<scalar::u32>(x);
}
template <class T>
LF_FN i64 upper_half(T x) {
  return static_cast<i64>(x >> 32);
}

template <class T>
scalar::lf_total total(const Input& in, std::size_t n) {
  if constexpr (sizeof(T) < 8) {
    return scalar::lf_total_of(add_up<T, widened<T>>(in, n), true);
  } else {
    const i64 upper = add_up<T, upper_half<T>>(in, n);
    return lf_total_merge(scalar::lf_total_of(add_up<T, lower_half<T>>(in, n), true),
                          {static_cast<u64>(upper) << 32, static_cast<u64>(upper >> 32)});
  }
}

template <class T, bool Largest>
u64 integer_extreme(const Input& in, std::size_t n) {
  constexpr auto better = Largest ? Ops<T>::maximum : Ops<T>::minimum;
  T best = *in.at<T>(0);
  std::array<T, block<T>> bests;
  bests.fill(best);
  std::size_t i = 0;
  for (; i + block<T> <= n; i += block<T>) {
    const T* x = in.fetch<T, block<T>>(i);
    for (std::size_t lane = 0; lane < block<T>; ++lane) bests[lane] = better(bests[lane], x[lane]);
  }
  for (const T part : bests) best = better(best, part);
  for (; i < n; ++i) best = better(best, *in.at<T>(i));
  return Ops<T>::to_key(best, Largest);
}

template <bool Largest, class V>
HWY_INLINE V better_of(V a, V b) {
  return Largest ? hn::Max(a, b) : hn::Min(a, b);
}

template <class T, bool Largest>
u64 real_extreme(const Input& in, std::size_t n) {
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
    nan =
        hn::Or(nan, hn::Or(hn::Or(hn::IsNaN(a), hn::IsNaN(b)), hn::Or(hn::IsNaN(c), hn::IsNaN(e))));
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
  for (std::size_t i = 0;; i += hn::Lanes(d)) {
    const auto x = hn::LoadU(d, in.at<T>(i));
    auto found = hn::Eq(x, wanted);
    if constexpr (std::is_floating_point_v<T>) found = hn::Or(found, hn::IsNaN(x));
    if (!hn::AllFalse(d, found)) return i + static_cast<std::size_t>(hn::FindFirstTrue(d, found));
  }
}

template <class T>
FoldKernels kernels() {
  if constexpr (std::is_integral_v<T>) {
    return {total<T>, integer_extreme<T, false>, integer_extreme<T, true>, search<T>};
  } else {
    return {nullptr, real_extreme<T, false>, real_extreme<T, true>, search<T>};
  }
}

FoldKernels find_folds(DType type) {
  return with_real_type(type, []<class T>(T) { return kernels<T>(); });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

FoldKernels find_fold_kernels(DType type) { return LANEFOLD_FOR_ISA(find_folds)(type); }

}  // namespace lanefold::cpu
#endif
