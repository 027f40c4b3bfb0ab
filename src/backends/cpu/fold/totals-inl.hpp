// Integer terms of one or two operands, and their totals. Included once per instruction set.
#if defined(LANEFOLD_CPU_TOTALS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_TOTALS_INL
#undef LANEFOLD_CPU_TOTALS_INL
#else
#define LANEFOLD_CPU_TOTALS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "backends/cpu/fold/fold_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using scalar::i64;
using scalar::Ops;
using scalar::u64;

/// Integer loops run over blocks of this many elements, one accumulator for each.
template <class T>
constexpr std::size_t block = sizeof(T) == 1 ? 64 : 128 / sizeof(T);

/// An integer of at least 16 bits.
template <class T>
using AtLeast16 =
    std::conditional_t<sizeof(T) == 1,
                       std::conditional_t<std::is_signed_v<T>, scalar::i16, scalar::u16>, T>;

template <Source From, class T>
LF_FN auto term(T a, T b) {
  if constexpr (From == Source::distance) {
    return Ops<T>::abs_diff(a, b);
  } else if constexpr (From == Source::product) {
    return static_cast<hwy::MakeWide<T>>(hwy::MakeWide<T>{a} * b);
  } else if constexpr (From == Source::opposite) {
    return static_cast<hwy::MakeUnsigned<T>>(((a < 0) & (b > 0)) | ((a > 0) & (b < 0)));
  } else {
    return a;
  }
}

/// Calls `take(lane, term)` for the whole blocks, and `take_last(term)` for what is left.
template <Source From, class T, class Take, class TakeLast>
HWY_INLINE void for_each_term(const Input* in, std::size_t n, const Take& take,
                              const TakeLast& take_last) {
  const Input a = in[0];
  const Input b = in[From == Source::plain ? 0 : 1];
  std::size_t i = 0;
  const auto take_block = [&](const T* x, const T* y) __attribute__((always_inline)) {
    for (std::size_t lane = 0; lane < block<T>; ++lane) take(lane, term<From>(x[lane], y[lane]));
  };
  // A block of bytes is so little work that asking whether to prefetch adds a quarter to it.
  if (sizeof(T) == 1 && (a.rate | b.rate) == 0) {
    for (; i + block<T> <= n; i += block<T>) take_block(a.at<T>(i), b.at<T>(i));
  } else {
    for (; i + block<T> <= n; i += block<T>) {
      take_block(From == Source::plain ? a.at<T>(i) : a.fetch<T, block<T>>(i),
                 b.fetch<T, block<T>>(i));
    }
  }
  for (; i < n; ++i) take_last(term<From>(*a.at<T>(i), *b.at<T>(i)));
}

/// Lanes are as wide as the terms. Each has the sum of its terms, which wraps, and the sum of their
/// upper halves, which does not; the lower halves' sum follows from those.
template <Source From, class T>
scalar::lf_total total(const Input* in, std::size_t n) {
  using Term = decltype(term<From>(T{}, T{}));
  using Upper = AtLeast16<Term>;
  using Wrapped = std::make_unsigned_t<Upper>;
  constexpr int half = 4 * sizeof(Upper);
  constexpr bool has_upper = From != Source::opposite && !std::is_same_v<Term, scalar::u8>;
  static_assert(max_tile / block<T> <= u64{1} << half);

  std::array<Wrapped, block<T>> wrapped{};
  std::array<Upper, block<T>> upper{};
  std::conditional_t<sizeof(Upper) == 2, int, i64> lower_sum = 0;
  decltype(lower_sum) upper_sum = 0;
  const auto join = [&](Wrapped all, Upper high) {
    lower_sum += static_cast<Wrapped>(all - (static_cast<Wrapped>(high) << half));
    upper_sum += high;
  };
  for_each_term<From, T>(
      in, n,
      [&](std::size_t lane, Upper x) {
        wrapped[lane] += static_cast<Wrapped>(x);
        if constexpr (has_upper) upper[lane] += x >> half;
      },
      [&](Upper x) { join(x, x >> half); });
  for (std::size_t lane = 0; lane < block<T>; ++lane) join(wrapped[lane], upper[lane]);
  const __int128_t sum = __int128_t{upper_sum} * (i64{1} << half) + lower_sum;
  return {static_cast<u64>(sum), static_cast<u64>(sum >> 64)};
}

/// `total`, where `Vectors` gives that of the whole blocks with instructions that compilers miss.
template <Source From, class T, i64 (*Vectors)(Input a, Input b, std::size_t n)>
scalar::lf_total total_by(const Input* in, std::size_t n) {
  const Input b = in[From == Source::plain ? 0 : 1];
  std::size_t i = n - n % tile_padding;
  i64 sum = Vectors(in[0], b, i);
  for (; i < n; ++i) sum += term<From>(*in[0].at<T>(i), *b.at<T>(i));
  return scalar::lf_total_of(sum, true);
}

template <class D>
HWY_INLINE i64 sum_of(D d, hn::Vec<D> x) {
  return static_cast<i64>(hn::GetLane(hn::SumOfLanes(d, x)));
}

/// Of a plain source or a distance.
template <Source From, class T>
i64 add_bytes(Input a, Input b, std::size_t n) {
  const hn::ScalableTag<scalar::u8> d;
  const hn::Repartition<u64, decltype(d)> wide;
  constexpr i64 bias = std::is_signed_v<T> ? 128 : 0;
  const auto flip = hn::Set(d, bias);
  auto sums = hn::Zero(wide);
  for (std::size_t i = 0; i < n; i += hn::Lanes(d)) {
    auto x = hn::Xor(hn::LoadU(d, a.fetch<scalar::u8>(i)), flip);
    if constexpr (From == Source::distance) {
      const auto y = hn::Xor(hn::LoadU(d, b.fetch<scalar::u8>(i)), flip);
      x = hn::Sub(hn::Max(x, y), hn::Min(x, y));
    }
    sums = hn::Add(sums, hn::SumsOf8(x));
  }
  return sum_of(wide, sums) - (From == Source::plain ? bias * static_cast<i64>(n) : 0);
}

/// Of integers that int16 holds, whose products come added in pairs.
template <class T>
i64 add_products(Input a, Input b, std::size_t n) {
  const hn::ScalableTag<scalar::i16> d;
  const hn::Repartition<scalar::i32, decltype(d)> wide;
  const hn::Rebind<T, decltype(d)> given;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  auto wrapped = hn::Zero(wide);
  auto upper = wrapped;
  for (std::size_t i = 0; i < n; i += tile_padding) {
    const T* x = a.fetch<T, tile_padding>(i);
    const T* y = b.fetch<T, tile_padding>(i);
    for (std::size_t k = 0; k < tile_padding; k += lanes) {
      auto other = hn::Zero(wide);
      if constexpr (sizeof(T) == 1) {
        wrapped = hn::ReorderWidenMulAccumulate(wide, hn::PromoteTo(d, hn::LoadU(given, x + k)),
                                                hn::PromoteTo(d, hn::LoadU(given, y + k)), wrapped,
                                                other);
        wrapped = hn::Add(wrapped, other);
      } else {
        // A pair can come to 2^31, so each is taken less 1.
        auto pairs = hn::ReorderWidenMulAccumulate(wide, hn::LoadU(d, x + k), hn::LoadU(d, y + k),
                                                   hn::Set(wide, -1), other);
        pairs = hn::Add(pairs, other);
        wrapped = hn::Add(wrapped, pairs);
        upper = hn::Add(upper, hn::ShiftRight<16>(pairs));
      }
    }
  }
  static_assert(max_tile * 255 * 255 < 1U << 31);
  if constexpr (sizeof(T) == 1) return sum_of(wide, wrapped);
  return sum_of(wide, upper) * 0x10000 + sum_of(wide, hn::Sub(wrapped, hn::ShiftLeft<16>(upper))) +
         static_cast<i64>(n / 2);
}

template <class T>
i64 count_opposite(Input a, Input b, std::size_t n) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> whole;
  const auto infinity = hn::Set(d, std::numeric_limits<T>::infinity());
  auto counts = hn::Zero(whole);
  for (std::size_t i = 0; i < n; i += tile_padding) {
    const T* x = a.fetch<T, tile_padding>(i);
    const T* y = b.fetch<T, tile_padding>(i);
    for (std::size_t k = 0; k < tile_padding; k += hn::Lanes(d)) {
      // This product cannot underflow, and is NaN if a factor is zero.
      const auto signs = hn::Mul(hn::LoadU(d, x + k), hn::Mul(hn::LoadU(d, y + k), infinity));
      counts = hn::Sub(counts, hn::BitCast(whole, hn::VecFromMask(d, hn::Lt(signs, hn::Zero(d)))));
    }
  }
  return sum_of(whole, counts);
}

template <Source From, class T>
constexpr TotalKernel best_total() {
  if constexpr (HWY_TARGET != HWY_SCALAR) {
    if constexpr (std::is_floating_point_v<T>) {
      return total_by<From, T, count_opposite<T>>;
    } else if constexpr (From == Source::product) {
      if constexpr (sizeof(T) == 1 || std::is_same_v<T, scalar::i16>)
        return total_by<From, T, add_products<T>>;
    } else if constexpr (From != Source::opposite && sizeof(T) == 1) {
      return total_by<From, T, add_bytes<From, T>>;
    }
  }
  return total<From, T>;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
