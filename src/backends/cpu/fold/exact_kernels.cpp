#include "backends/cpu/fold/exact_kernels.hpp"

#include <limits>

#include "backends/cpu/isa.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/exact_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using D = hn::ScalableTag<double>;
using V = hn::Vec<D>;
constexpr std::size_t lanes = hn::MaxLanes(D());
/// Vectors to a step.
constexpr int batch = 4;

/// The greatest and least exponent fields of some floats.
template <class T>
class Range {
  using Bits = hwy::MakeUnsigned<T>;
  using Whole = hn::ScalableTag<Bits>;
  // The upper half of a float64 has its exponent, and AVX2 has no 64-bit maximum.
  using Part = hn::ScalableTag<std::conditional_t<HWY_TARGET == HWY_SCALAR, Bits, std::uint32_t>>;
  static constexpr int shift = std::numeric_limits<T>::digits;

 public:
  using Reals = hn::ScalableTag<T>;

  HWY_INLINE Range() : greatest_(hn::Zero(Part())), least_(hn::Not(greatest_)) {}

  /// Taking 1 away turns a zero into the greatest of all.
  HWY_INLINE void add(hn::Vec<Reals> x) {
    widen(unsigned_bits(x), hn::Sub(unsigned_bits(x), hn::Set(Whole(), 1)));
  }
  /// For when `x` may have underflowed to 0.
  HWY_INLINE void add(hn::Vec<Reals> x, hn::Mask<Reals> truly_zero) {
    const auto ones = hn::BitCast(Whole(), hn::VecFromMask(Reals(), truly_zero));
    widen(unsigned_bits(x), hn::Or(unsigned_bits(x), ones));
  }

  HWY_INLINE void write(Extraction& out) const {
    out.greatest = hn::GetLane(hn::MaxOfLanes(Whole(), hn::BitCast(Whole(), greatest_))) >> shift;
    out.least = hn::GetLane(hn::MinOfLanes(Whole(), hn::BitCast(Whole(), least_))) >> shift;
  }

 private:
  static HWY_INLINE hn::Vec<Whole> unsigned_bits(hn::Vec<Reals> x) {
    return hn::Add(hn::BitCast(Whole(), x), hn::BitCast(Whole(), x));
  }
  HWY_INLINE void widen(hn::Vec<Whole> above, hn::Vec<Whole> below) {
    greatest_ = hn::Max(greatest_, hn::BitCast(Part(), above));
    least_ = hn::Min(least_, hn::BitCast(Part(), below));
  }

  hn::Vec<Part> greatest_;
  hn::Vec<Part> least_;
};

/// The counters of one part of the terms. Several chains of them hide the adder's latency.
template <int Levels, int Chains>
class Counters {
 public:
  HWY_INLINE explicit Counters(const std::array<int, most_levels>& exponents) {
#pragma GCC unroll 32
    for (int i = 0; i < Levels * Chains; ++i)
      counters_[i] = hn::BitCast(D(), hn::Set(Signed(), start(exponents[i / Chains])));
  }

  /// Level by level, so that the processor finds independent work close by. It spoils `x`.
  HWY_INLINE void add(V* x) {
#pragma GCC unroll 32
    for (int i = 0; i < Levels * batch; ++i) {
      V& counter = counters_[i / batch * Chains + i % Chains];
      V& term = x[i % batch];
      const V sum = hn::Add(counter, term);
      term = hn::Add(term, hn::Sub(counter, sum));
      counter = sum;
    }
  }

  HWY_INLINE void write(const std::array<int, most_levels>& exponents,
                        std::array<std::int64_t, most_levels>& counts) const {
#pragma GCC unroll 8
    for (int level = 0; level < Levels; ++level) {
      const auto first = hn::Set(Signed(), start(exponents[level]));
      auto all = hn::Zero(Signed());
#pragma GCC unroll 4
      for (int chain = 0; chain < Chains; ++chain)
        all =
            hn::Add(all, hn::Sub(hn::BitCast(Signed(), counters_[level * Chains + chain]), first));
      counts[level] = hn::GetLane(hn::SumOfLanes(Signed(), all));
    }
  }

 private:
  using Signed = hn::RebindToSigned<D>;

  /// The bits of 1.5 2^52 units, which each further unit raises by 1.
  static HWY_INLINE std::int64_t start(int exponent) {
    return std::int64_t{2 * (exponent + 1075) + 1} << 51;
  }

  V counters_[Levels * Chains + 1];
};

HWY_INLINE V load_wide(const double* x) { return hn::LoadU(D(), x); }
HWY_INLINE V load_wide(const float* x) {
  return hn::PromoteTo(D(), hn::LoadU(hn::Rebind<float, D>(), x));
}

template <class T, bool Products>
struct Extractor {
  static constexpr bool two_parts = Products && sizeof(T) == 8;
  using Measured = Range<std::conditional_t<Products, double, T>>;

  static constexpr int chains(int levels) {
    const int counters = two_parts ? 2 * levels : levels;
    return counters <= 2 ? 4 : counters <= 4 ? 2 : 1;
  }

  template <int Levels>
  static void run(const Input* in, std::size_t n, Extraction& out) {
    const Input a = in[0];
    const Input b = in[Products ? 1 : 0];
    Measured range;
    Counters<Levels, chains(Levels)> terms(out.exponents[0]);
    Counters<int{two_parts} * Levels, chains(Levels)> errors(out.exponents[1]);
    for (std::size_t i = 0; i < n; i += batch * lanes) {
      const T* x = a.fetch<T, batch * lanes>(i);
      const T* y = Products ? b.fetch<T, batch * lanes>(i) : x;
      if constexpr (!Products) {
        const typename Measured::Reals reals;
#pragma GCC unroll 4
        for (std::size_t j = 0; j < batch * lanes; j += hn::MaxLanes(reals))
          range.add(hn::LoadU(reals, x + j));
      }
      V rounded[batch];
      V rest[batch];
#pragma GCC unroll 4
      for (int j = 0; j < batch; ++j) {
        const V p = load_wide(x + j * lanes);
        const V q = load_wide(y + j * lanes);
        rounded[j] = Products ? hn::Mul(p, q) : p;
        if constexpr (two_parts) {
          rest[j] = hn::MulSub(p, q, rounded[j]);
          range.add(rounded[j], hn::Or(hn::Eq(p, hn::Zero(D())), hn::Eq(q, hn::Zero(D()))));
        } else if constexpr (Products) {
          range.add(rounded[j]);
        }
      }
      terms.add(rounded);
      errors.add(rest);
    }
    range.write(out);
    terms.write(out.exponents[0], out.counts[0]);
    errors.write(out.exponents[1], out.counts[1]);
  }

  template <int... Levels>
  static constexpr std::array ladder{ExactKernel{Levels, chains(Levels) * lanes, run<Levels>}...};

  static std::span<const ExactKernel> kernels() {
    if constexpr (two_parts && !HWY_NATIVE_FMA) {
      return ladder<0>;
    } else if constexpr (sizeof(T) == 4 && !Products) {
      return ladder<0, 1, 2, 4, most_levels>;
    } else {
      return ladder<0, 2, 3, 5, most_levels>;
    }
  }
};

}  // namespace

std::span<const ExactKernel> find_exact(ExactTerms terms) {
  switch (terms) {
    case ExactTerms::float32: return Extractor<float, false>::kernels();
    case ExactTerms::float64: return Extractor<double, false>::kernels();
    case ExactTerms::float32_products: return Extractor<float, true>::kernels();
    case ExactTerms::float64_products: break;
  }
  return Extractor<double, true>::kernels();
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

std::span<const ExactKernel> exact_kernels(ExactTerms terms) {
  return LANEFOLD_FOR_ISA(find_exact)(terms);
}

}  // namespace lanefold::cpu
#endif
