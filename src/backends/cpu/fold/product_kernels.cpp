#include "backends/cpu/fold/product_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/fold/lanes.hpp"
#include "backends/cpu/isa.hpp"
#include "portable/descriptions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fold/product_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using detail::Prim;
using scalar::u64;

using Reals = hn::ScalableTag<double>;
constexpr std::size_t lanes = hn::MaxLanes(Reals());

// Each kind of product has `times(run, x, y)`, which multiplies a vector of runs by factors, or
// gives false and changes nothing. `run` is their first word; each next one is `block_lanes` on.
// The description can still add to such a run, and `normal` makes a state of it.

/// Whether the plain product of each run and factor is as good as a scaled one, given their sizes.
template <class V>
HWY_INLINE bool is_plain(V product, V run, V factor, double limit) {
  const Reals d;
  const auto in_range =
      hn::And(hn::Ge(product, hn::Set(d, 1 / limit)), hn::Le(product, hn::Set(d, limit)));
  if (HWY_LIKELY(hn::AllTrue(d, in_range))) return true;
  const auto has_zero = hn::Or(hn::Eq(run, hn::Zero(d)), hn::Eq(factor, hn::Zero(d)));
  return hn::AllTrue(d, hn::Or(hn::Or(in_range, has_zero), hn::Not(hn::IsFinite(run))));
}

struct RealProduct {
  using Term = double;
  static constexpr Prim kind = Prim::fold_product;
  static constexpr bool paired = false;

  static HWY_INLINE auto normal(scalar::lf_product run) { return lf_long_mul_normal(run); }
  static HWY_INLINE bool times(double* run, const double* x, const double* /*y*/) {
    const Reals d;
    const auto own = hn::LoadU(d, run);
    const auto factor = hn::LoadU(d, x);
    const auto product = hn::Mul(own, factor);
    if (!is_plain(hn::Abs(product), own, factor, 0x1p1000)) return false;
    hn::StoreU(product, d, run);
    return true;
  }
};

struct ComplexProduct {
  using Term = double;
  static constexpr Prim kind = Prim::fold_complex_product;
  static constexpr bool paired = true;

  static HWY_INLINE auto normal(scalar::lf_complex_product run) {
    auto state = scalar::lf_complex_product_of(run.re, run.im);
    state.exponent += run.exponent;
    return state;
  }
  static HWY_INLINE hn::Vec<Reals> size(hn::Vec<Reals> re, hn::Vec<Reals> im) {
    return hn::Add(hn::Abs(re), hn::Abs(im));
  }
  static HWY_INLINE bool times(double* run, const double* x, const double* y) {
    const Reals d;
    const auto own_re = hn::LoadU(d, run);
    const auto own_im = hn::LoadU(d, run + block_lanes);
    const auto by_re = hn::LoadU(d, x);
    const auto by_im = hn::LoadU(d, y);
    const auto re = hn::Sub(hn::Mul(own_re, by_re), hn::Mul(own_im, by_im));
    const auto im = hn::Add(hn::Mul(own_re, by_im), hn::Mul(own_im, by_re));
    // A narrow range leaves room for a part that is far smaller than the other.
    if (!is_plain(size(re, im), size(own_re, own_im), size(by_re, by_im), 0x1p100)) return false;
    hn::StoreU(re, d, run);
    hn::StoreU(im, d, run + block_lanes);
    return true;
  }
};

template <class T>
struct WholeProduct {
  using Term = T;
  using Words = hn::ScalableTag<u64>;
  using V = hn::Vec<Words>;
  static constexpr Prim kind = Prim::fold_whole_product;
  static constexpr bool paired = false;

  static HWY_INLINE auto normal(scalar::lf_whole_product run) {
    if (run.size == 0) run.is_past = 0;
    return run;
  }
  /// Of the lower 32 bits of each.
  static HWY_INLINE V times_halves(V a, V b) {
#if HWY_TARGET == HWY_SCALAR
    return hn::Set(Words(), (hn::GetLane(a) & 0xffffffff) * (hn::GetLane(b) & 0xffffffff));
#else
    const hn::ScalableTag<scalar::u32> halves;
    return hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, b));
#endif
  }
  static HWY_INLINE auto is_zero(V x) { return hn::Eq(x, hn::Zero(Words())); }
  static HWY_INLINE auto is_short(V x) { return is_zero(hn::ShiftRight<32>(x)); }

  static HWY_INLINE bool times(T* words, const T* x, const T* /*y*/) {
    const Words d;
    auto* run = reinterpret_cast<u64*>(words);
    const V one = hn::Set(d, 1);
    const V given = hn::LoadU(d, reinterpret_cast<const u64*>(x));
    const V negative = std::is_signed_v<T> ? hn::ShiftRight<63>(given) : hn::Zero(d);
    const V factor = hn::Add(hn::Xor(given, hn::Sub(hn::Zero(d), negative)), negative);
    // After at most 64 factors other than 1, only a 0 can change a run's size.
    if (!hn::AllTrue(d, hn::Eq(factor, one)) && !times_size(run, factor)) return false;
    hn::StoreU(hn::Xor(hn::LoadU(d, run + block_lanes), negative), d, run + block_lanes);
    return true;
  }

  static HWY_INLINE bool times_size(u64* run, V given) {
    const Words d;
    const V one = hn::Set(d, 1);
    const V size = hn::LoadU(d, run);
    const V is_past = hn::LoadU(d, run + 2 * block_lanes);
    const auto stays = hn::Or(is_zero(size), hn::AndNot(is_zero(given), hn::Eq(is_past, one)));
    if (hn::AllTrue(d, stays)) return true;
    const V factor = hn::IfThenElse(stays, one, given);
    if (!hn::AllTrue(d, is_short(factor))) return false;
    const V low = times_halves(size, factor);
    const V high = times_halves(hn::ShiftRight<32>(size), factor);
    const auto fits = is_short(hn::Add(high, hn::ShiftRight<32>(low)));
    hn::StoreU(hn::IfThenElse(fits, hn::Add(low, hn::ShiftLeft<32>(high)), one), d, run);
    hn::StoreU(hn::IfThenElse(fits, is_past, one), d, run + 2 * block_lanes);
    return true;
  }
};

template <class Product>
struct Multiplier {
  using T = typename Product::Term;
  using Fold = scalar::Fold<Product::kind>;
  using State = typename Fold::State;  // and also a run
  static constexpr std::size_t block_bytes = block_lanes * sizeof(State);

  static HWY_INLINE State normal(std::byte* block, std::size_t lane) {
    return Product::normal(load_lane<State, block_lanes>(block, lane));
  }

  HWY_NOINLINE static void add_singly(std::byte* block, std::size_t first, std::size_t n,
                                      const T* x, const T* y) {
    for (std::size_t i = 0; i < n; ++i) {
      auto run = load_lane<State, block_lanes>(block, first + i);
      scalar::Adding<Product::kind, T, Product::paired>::add(&run, 0, x[i],
                                                             Product::paired ? y[i] : 0, false);
      store_lane<block_lanes>(block, first + i, run);
    }
  }

  static HWY_INLINE void add_some(std::byte* block, std::size_t first, std::size_t n, const T* x,
                                  const T* y) {
    std::size_t i = 0;
#pragma GCC unroll 4
    for (; i + lanes <= n; i += lanes) {
      if (HWY_UNLIKELY(!Product::times(reinterpret_cast<T*>(block) + first + i, x + i, y + i)))
        add_singly(block, first + i, lanes, x + i, y + i);
    }
    if (i < n) add_singly(block, first + i, n - i, x + i, y + i);
  }

  static void add(Lanes runs, const Input* in, int /*slot*/) {
    const Input x = in[0];
    const Input y = in[Product::paired ? 1 : 0];
    for (std::size_t done = 0, n = 0; done < runs.count; done += n) {
      const std::size_t lane = runs.first + done;
      n = std::min(block_lanes - lane % block_lanes, runs.count - done);
      add_some(runs.blocks + lane / block_lanes * block_bytes, lane % block_lanes, n,
               x.fetch<T, block_lanes>(done), y.at<T>(done));
    }
  }

  static void settle(Lanes runs, std::byte* states) {
    for (std::size_t lane = runs.first; lane < runs.first + runs.count; ++lane) {
      const std::size_t block = lane / block_lanes * block_bytes;
      store_lane<block_lanes>(states + block, lane % block_lanes,
                              normal(runs.blocks + block, lane % block_lanes));
    }
  }

  /// `Width` lanes take the elements in turn.
  template <std::size_t Width>
  static HWY_INLINE State product_of(const Input x, const Input y, std::size_t n) {
    alignas(64) std::array<std::byte, block_bytes> block;
    for (std::size_t lane = 0; lane < Width; ++lane)
      store_lane<block_lanes>(block.data(), lane, Fold::start());
    std::size_t i = 0;
    for (; i + Width <= n; i += Width)
      add_some(block.data(), 0, Width, x.fetch<T, Width>(i), y.at<T>(i));
    add_some(block.data(), 0, n - i, x.at<T>(i), y.at<T>(i));
    std::array<State, Width> all;
    for (std::size_t lane = 0; lane < Width; ++lane) all[lane] = normal(block.data(), lane);
    for (std::size_t half = Width / 2; half > 0; half /= 2) {
      for (std::size_t lane = 0; lane < half; ++lane)
        all[lane] = Fold::merge(all[lane], all[lane + half]);
    }
    return all[0];
  }

  /// More lanes would wait less for each other, but each costs a merge.
  static void add_tile(FoldState& whole, const Input* in, std::int64_t /*first*/, std::size_t n) {
    State state;
    std::memcpy(&state, &whole, sizeof state);
    const Input& y = in[Product::paired ? 1 : 0];
    state = Fold::merge(state, n < 512 ? product_of<8>(in[0], y, n) : product_of<16>(in[0], y, n));
    std::memcpy(&whole, &state, sizeof state);
  }

  static ColumnKernels replacing(ColumnKernels kernels) {
    kernels.add = add;
    kernels.settle = settle;
    kernels.add_tile = add_tile;
    return kernels;
  }
};

}  // namespace

ColumnKernels replace_products(ColumnKernels kernels, const detail::Fold& fold, DType term) {
  if (fold.kind == Prim::fold_product) return Multiplier<RealProduct>::replacing(kernels);
  if (fold.kind == Prim::fold_complex_product && fold.second >= 0)
    return Multiplier<ComplexProduct>::replacing(kernels);
  if (fold.kind != Prim::fold_whole_product) return kernels;
  return term == DType::int64 ? Multiplier<WholeProduct<scalar::i64>>::replacing(kernels)
                              : Multiplier<WholeProduct<u64>>::replacing(kernels);
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

ColumnKernels with_vector_products(ColumnKernels kernels, const detail::Fold& fold, DType term) {
  return LANEFOLD_FOR_ISA(replace_products)(kernels, fold, term);
}

}  // namespace lanefold::cpu
#endif
