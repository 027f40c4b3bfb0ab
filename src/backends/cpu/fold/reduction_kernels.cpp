#include "backends/cpu/fold/reduction_kernels.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/isa.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/reduction_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<double>;
using V = hn::Vec<D>;
constexpr std::size_t lanes = hn::MaxLanes(D());
constexpr double infinity = std::numeric_limits<double>::infinity();

HWY_INLINE V load(const double* x) { return hn::LoadU(D(), x); }
HWY_INLINE V load(const float* x) {
  return hn::PromoteTo(D(), hn::LoadU(hn::Rebind<float, D>(), x));
}
HWY_INLINE V load(const std::uint8_t* x) {
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, D>(), x);
  return hn::PromoteTo(D(), hn::PromoteTo(hn::Rebind<std::int32_t, D>(), bytes));
}

/// Of terms that need no widening: float32 has twice the lanes.
template <class T>
struct Extremes {
  static constexpr hn::ScalableTag<T> d{};

  HWY_INLINE explicit Extremes(T first) : min(hn::Set(d, first)), max(min) {}

  template <std::size_t Count>
  HWY_INLINE void add(const T* x) {
    for (std::size_t k = 0; k < Count; k += 2 * hn::MaxLanes(d)) {
      const auto a = hn::LoadU(d, x + k);
      const auto b = hn::LoadU(d, x + k + hn::MaxLanes(d));
      min = hn::Min(min, hn::Min(a, b));
      max = hn::Max(max, hn::Max(a, b));
    }
  }
  HWY_INLINE void add_rest(const T* x, std::size_t count) {
    for (std::size_t k = 0; k < count; k += hn::MaxLanes(d)) {
      const auto a = hn::IfThenElse(hn::FirstN(d, count - k), hn::LoadU(d, x + k), min);
      min = hn::Min(min, a);
      max = hn::Max(max, a);
    }
  }

  hn::Vec<hn::ScalableTag<T>> min, max;
};

HWY_INLINE double sum_of(V x) { return hn::GetLane(hn::SumOfLanes(D(), x)); }

/// A sum in each lane. If `Compensated`, it is `lf_sum_add_quickly`'s, half on the multipliers.
template <bool Compensated>
struct Running {
  HWY_INLINE Running() : high(hn::Zero(D())), low(high) {}

  HWY_INLINE void add_product(V a, V b) {
    const V before = high;
    high = hn::MulAdd(a, b, before);
    if constexpr (Compensated) low = hn::Add(low, hn::MulAdd(a, b, hn::Sub(before, high)));
  }
  HWY_INLINE void add(V x, V one) {
    if constexpr (Compensated) return add_product(x, one);
    high = hn::Add(high, x);
  }
  HWY_INLINE void merge(const Running& other) {
    const V before = high;
    high = hn::Add(before, other.high);
    if constexpr (Compensated) {
      const V taken = hn::Sub(high, before);
      const V error = hn::Add(hn::Sub(before, hn::Sub(high, taken)), hn::Sub(other.high, taken));
      low = hn::Add(hn::Add(low, other.low), error);
    }
  }
  [[nodiscard]] HWY_INLINE scalar::lf_sum total() const {
    if constexpr (!Compensated) return scalar::lf_sum_of(sum_of(high));
    const hn::RebindToSigned<D> di;
    Running all = *this;
#pragma GCC unroll 4
    for (std::size_t distance = lanes / 2; distance > 0; distance /= 2) {
      const auto across = hn::IndicesFromVec(
          D(), hn::Xor(hn::Iota(di, 0), hn::Set(di, static_cast<std::int64_t>(distance))));
      Running other;
      other.high = hn::TableLookupLanes(all.high, across);
      other.low = hn::TableLookupLanes(all.low, across);
      all.merge(other);
    }
    return {hn::GetLane(all.high), hn::GetLane(all.low)};
  }

  V high, low;
};

/// One vector of accumulators for each measure; those not asked for compile to nothing.
template <class T, Source From, unsigned Measures>
struct Lanes {
  /// Only then does a fused multiply-add give what a product and a sum would.
  static constexpr bool exact_product = From == Source::product && sizeof(T) == 4;
  static constexpr bool has(unsigned wanted) { return (Measures & wanted) != 0; }
  /// A sum of terms that are never negative is NaN only if a term is, and then stands witness.
  static constexpr bool witnessed = has(measure::abs_sum | measure::moments);

  HWY_INLINE explicit Lanes(const FloatReduction& reduction)
      : factor(hn::Set(D(), reduction.factor)),
        centre(hn::Set(D(), reduction.centre)),
        relative(hn::Set(D(), reduction.relative)) {
    abs_max = count = first = second = nan = hn::Zero(D());
  }

  /// In a `Partial` vector, only the lanes of `valid` count.
  template <bool Partial>
  HWY_INLINE void add(V a, V b, hn::Mask<D> valid) {
    if constexpr (Partial) {
      a = hn::IfThenElseZero(valid, a);
      b = hn::IfThenElseZero(valid, b);
    }
    const V term = From == Source::difference ? hn::Sub(a, b)
                   : From == Source::product  ? hn::Mul(a, b)
                                              : a;
    V size = hn::Abs(term);
    if constexpr (has(measure::sum)) {
      if constexpr (exact_product) {
        sum.add_product(a, b);
      } else if constexpr (has(measure::moments) && HWY_NATIVE_FMA) {
        // Moments keep Zen's adders busy, so beside them a product with 1 takes the sum elsewhere.
        sum.add_product(term, factor);
      } else {
        sum.add(term, factor);
      }
    }
    if constexpr (has(measure::abs_sum)) abs_sum.add(size, factor);
    if constexpr (has(measure::squares | measure::scaled_squares)) {
      const V scaled = has(measure::squares) ? term : hn::Mul(term, factor);
      squares.add_product(scaled, scaled);
    }
    if constexpr (has(measure::abs_max)) abs_max = hn::Max(abs_max, size);
    if constexpr (has(measure::moments)) {
      V offset = hn::Sub(term, centre);
      if constexpr (Partial) offset = hn::IfThenElseZero(valid, offset);
      if constexpr (From == Source::masked) {
        offset = hn::Mul(offset, b);
        count = hn::Add(count, b);
      }
      first = hn::Add(first, offset);
      second = hn::MulAdd(offset, offset, second);
    }
    if constexpr (has(measure::relative)) {
      const V larger = hn::Max(hn::Abs(a), hn::Abs(b));
      // Few ratios pass the largest so far, and a fused multiply-add tells which without a
      // division.
      if (!witnessed || !HWY_NATIVE_FMA ||
          HWY_UNLIKELY(
              !hn::AllFalse(D(), hn::Gt(hn::NegMulAdd(relative, larger, size), hn::Zero(D()))))) {
        size = hn::Div(size, hn::Max(larger, hn::Set(D(), 0x1p-200)));
        relative = hn::Max(relative, witnessed ? hn::MaxOfLanes(D(), size) : size);
      }
    }
    if constexpr (has(measure::abs_max | measure::relative) && !witnessed) nan = hn::Add(nan, size);
  }

  HWY_INLINE void merge(const Lanes& other) {
    sum.merge(other.sum);
    abs_sum.merge(other.abs_sum);
    squares.merge(other.squares);
    abs_max = hn::Max(abs_max, other.abs_max);
    count = hn::Add(count, other.count);
    first = hn::Add(first, other.first);
    second = hn::Add(second, other.second);
    relative = hn::Max(relative, other.relative);
    nan = hn::Add(nan, other.nan);
  }

  Running<sizeof(T) == 8> sum, abs_sum, squares;
  V factor, centre, relative, abs_max, count, first, second, nan;
};

HWY_INLINE double max_of(V x) { return hn::GetLane(hn::MaxOfLanes(D(), x)); }

template <class T, Source From, unsigned Measures>
void run_reduction(const Input* in, std::size_t n, FloatReduction& reduction) {
  using Sums = Lanes<T, From, Measures>;
  using B = std::conditional_t<From == Source::masked, std::uint8_t, T>;
  // One measure alone needs more chains to hide the adder's latency.
  constexpr std::size_t chains = std::has_single_bit(Measures) ? 4 : 2;
  const Input a = in[0];
  const Input b = in[From == Source::plain ? 0 : 1];
  const auto all = hn::FirstN(D(), lanes);
  Sums s0(reduction), s1(reduction), s2(reduction), s3(reduction);
  constexpr bool bounds = Sums::has(measure::min | measure::max);
  static_assert(!bounds || From == Source::plain);
  Extremes<T> extremes(*a.at<T>(0));
  std::size_t i = 0;
  for (; i + 4 * lanes <= n; i += 4 * lanes) {
    const T* x = a.fetch<T, 4 * lanes>(i);
    const B* y = From == Source::plain ? b.at<B>(i) : b.fetch<B, 4 * lanes>(i);
    s0.template add<false>(load(x), load(y), all);
    s1.template add<false>(load(x + lanes), load(y + lanes), all);
    (chains > 2 ? s2 : s0).template add<false>(load(x + 2 * lanes), load(y + 2 * lanes), all);
    (chains > 2 ? s3 : s1).template add<false>(load(x + 3 * lanes), load(y + 3 * lanes), all);
    if constexpr (bounds) extremes.template add<4 * lanes>(x);
  }
  if constexpr (bounds) extremes.add_rest(a.at<T>(i), n - i);
  for (; i < n; i += lanes) {
    s0.template add<true>(load(a.at<T>(i)), load(b.at<B>(i)), hn::FirstN(D(), n - i));
  }
  s0.merge(s1);
  if constexpr (chains > 2) {
    s2.merge(s3);
    s0.merge(s2);
  }

  if constexpr (Sums::has(measure::sum)) reduction.sum = s0.sum.total();
  if constexpr (Sums::has(measure::abs_sum)) reduction.abs_sum = s0.abs_sum.total();
  if constexpr (Sums::has(measure::squares | measure::scaled_squares))
    reduction.squares = s0.squares.total();
  if constexpr (Sums::has(measure::moments)) {
    reduction.count = From == Source::masked ? sum_of(s0.count) : static_cast<double>(n);
    reduction.first = sum_of(s0.first);
    reduction.second = sum_of(s0.second);
  }
  if constexpr (!Sums::has(measure::min | measure::max | measure::abs_max | measure::relative))
    return;

  const double witness = Sums::has(measure::abs_sum)   ? reduction.abs_sum.high
                         : Sums::has(measure::moments) ? reduction.second
                                                       : sum_of(s0.nan);
  const bool nan = std::isnan(witness);
  if constexpr (bounds) {
    reduction.min = nan ? witness : hn::GetLane(hn::MinOfLanes(extremes.d, extremes.min));
    reduction.max = nan ? witness : hn::GetLane(hn::MaxOfLanes(extremes.d, extremes.max));
  }
  if constexpr (Sums::has(measure::abs_max)) reduction.abs_max = nan ? witness : max_of(s0.abs_max);
  if constexpr (Sums::has(measure::relative)) {
    // The relative error of a pair is NaN just when their difference is not finite.
    if (!(witness < infinity)) reduction.relative = std::numeric_limits<double>::quiet_NaN();
    if (!std::isnan(reduction.relative)) reduction.relative = max_of(s0.relative);
  }
}

template <class T, Source From, unsigned Measures>
constexpr ReductionKernel kernel{From, Measures, run_reduction<T, From, Measures>};

constexpr unsigned spread = measure::sum | measure::min | measure::max | measure::moments;
constexpr unsigned errors = measure::abs_sum | measure::squares | measure::abs_max;

template <class T, class... More>
constexpr auto kernels_and(More... more) {
  return std::array{more...,
                    kernel<T, Source::plain, spread | measure::squares>,
                    kernel<T, Source::plain, spread>,
                    kernel<T, Source::difference, errors>,
                    kernel<T, Source::plain, measure::sum>,
                    kernel<T, Source::plain, measure::abs_sum>,
                    kernel<T, Source::plain, measure::squares>,
                    kernel<T, Source::plain, measure::abs_max>,
                    kernel<T, Source::plain, measure::moments>,
                    kernel<T, Source::masked, measure::moments>,
                    kernel<T, Source::product, measure::sum>,
                    kernel<T, Source::difference, measure::abs_sum>,
                    kernel<T, Source::difference, measure::squares>,
                    kernel<T, Source::difference, measure::abs_max>};
}

std::span<const ReductionKernel> reductions(DType type) {
  static constexpr auto single =
      kernels_and<float>(kernel<float, Source::difference, errors | measure::relative>,
                         kernel<float, Source::difference, measure::relative>);
  static constexpr auto twice =
      kernels_and<double>(kernel<double, Source::plain, measure::scaled_squares>,
                          kernel<double, Source::difference, measure::scaled_squares>);
  if (type == DType::float32) return single;
  return twice;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

std::span<const ReductionKernel> reduction_kernels(DType type) {
  return LANEFOLD_FOR_ISA(reductions)(type);
}

}  // namespace lanefold::cpu
#endif
