#include "cpu/column_kernels.hpp"

#include <algorithm>

#include "cpu/isa.hpp"
#include "cpu/real_types.hpp"
#include "fold/host.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/column_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Prim;
using namespace scalar;

/// Runs `Fold::add` on each state, as vector code. `B` is the type of the other operand. A block
/// with an element that `is_rare` goes to `add_rare` instead.
template <class Fold, class T, class B = u8>
void add_each(Words states, const Input* in, std::size_t n, i64 position) {
  const Input terms = in[0];
  const Input others = in[1];
  for (std::size_t start = 0; start < n; start += tile_padding) {
    const T* x = terms.fetch<T, tile_padding>(start);
    const bool streams = sizeof(B) > 1 && others.data != terms.data;
    const B* y = streams ? others.fetch<B, tile_padding>(start) : others.at<B>(start);
    const std::size_t count = std::min(tile_padding, n - start);
    if constexpr (requires { &Fold::is_rare; }) {
      u64 rare = 0;
      for (std::size_t i = 0; i < count; ++i)
        rare |= u64{Fold::is_rare(states, start + i, x[i], y + i)};
      if (rare != 0) {
        LANEFOLD_INDEPENDENT
        for (std::size_t i = 0; i < count; ++i) Fold::add_rare(states, start + i, x[i], y + i);
        continue;
      }
    }
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < count; ++i) Fold::add(states, start + i, x[i], y + i, position);
  }
}

template <auto Read>
void read_each(Words states, std::size_t n, void* out) {
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < n; ++i)
    static_cast<decltype(Read(states, i))*>(out)[i] = Read(states, i);
}

struct Sum {
  static HWY_INLINE lf_sum get(Words s, std::size_t i) {
    return {s.at<f64>(0)[i], s.at<f64>(1)[i]};
  }
  static HWY_INLINE void put(Words s, std::size_t i, lf_sum sum) {
    s.at<f64>(0)[i] = sum.high;
    s.at<f64>(1)[i] = sum.low;
  }
  static HWY_INLINE void add(Words s, std::size_t i, f64 x, const u8*, i64) {
    put(s, i, lf_sum_add(get(s, i), x));
  }
  static HWY_INLINE f64 value(Words s, std::size_t i) { return lf_sum_value(get(s, i)); }
  static HWY_INLINE f64 residue(Words s, std::size_t i) { return lf_sum_residue(get(s, i)); }
};

template <Source From>
struct ScaledSum {
  static HWY_INLINE Words huge(Words s) { return {s.at<u64>(2), s.pitch}; }
  static HWY_INLINE lf_scaled_sum get(Words s, std::size_t i) {
    return {Sum::get(s, i), Sum::get(huge(s), i)};
  }
  static HWY_INLINE f64 term(f64 x, const f64* y) {
    return From == Source::plain ? x : From == Source::product ? x * *y : std::fabs(x - *y);
  }
  static HWY_INLINE bool is_rare(Words, std::size_t, f64 x, const f64* y) {
    return !lf_is_ordinary(term(x, y));
  }
  static HWY_INLINE void add(Words s, std::size_t i, f64 x, const f64* y, i64) {
    Sum::add(s, i, term(x, y), nullptr, 0);
  }
  static HWY_INLINE void add_rare(Words s, std::size_t i, f64 x, const f64* y) {
    const bool rare = is_rare(s, i, x, y);
    const f64 scaled = From == Source::difference
                           ? lf_huge_distance(x, *y)
                           : lf_huge_product(x, From == Source::plain ? 1 : *y);
    Sum::add(s, i, rare ? 0 : term(x, y), nullptr, 0);
    Sum::add(huge(s), i, rare ? scaled : 0, nullptr, 0);
  }
  static HWY_INLINE f64 value(Words s, std::size_t i) { return lf_scaled_sum_value(get(s, i)); }
  static HWY_INLINE f64 residue(Words s, std::size_t i) { return lf_scaled_sum_residue(get(s, i)); }
  static HWY_INLINE f64 factor(Words s, std::size_t i) { return lf_scaled_sum_factor(get(s, i)); }
  static ColumnKernels kernels() {
    using Reader = ScaledSum<Source::plain>;
    return {4, add_each<ScaledSum, f64, f64>, read_each<Reader::value>, read_each<Reader::residue>,
            read_each<Reader::factor>};
  }
};

template <std::size_t BandWord>
HWY_INLINE f64 unit_of(Words s, std::size_t i) {
  return lf_band_unit(s.at<i64>(BandWord)[i]);
}

template <bool Subtracts>
struct Squares {
  static HWY_INLINE void add(Words s, std::size_t i, f64 x, const f64* y, i64) {
    const lf_squares all = lf_squares_merge({Sum::get(s, i), s.at<i64>(2)[i]},
                                            lf_squares_of_difference(x, Subtracts ? *y : 0));
    Sum::put(s, i, all.sum);
    s.at<i64>(2)[i] = all.band;
  }
  static ColumnKernels kernels() {
    return {3, add_each<Squares, f64, f64>, read_each<Sum::value>, read_each<Sum::residue>,
            read_each<unit_of<2>>};
  }
};

template <bool Masked>
struct Moments {
  static constexpr std::size_t words = 4;

  static HWY_INLINE lf_moments get(Words s, std::size_t i) {
    return {s.at<f64>(0)[i], s.at<f64>(1)[i], s.at<f64>(2)[i], s.at<f64>(3)[i]};
  }
  static HWY_INLINE void put(Words s, std::size_t i, lf_moments m) {
    s.at<f64>(0)[i] = m.count;
    s.at<f64>(1)[i] = m.centre;
    s.at<f64>(2)[i] = m.first;
    s.at<f64>(3)[i] = m.second;
  }
  /// The first element that is kept is the first centre.
  static HWY_INLINE lf_moments with(lf_moments m, f64 x, const u8* keep) {
    const f64 weight = Masked ? *keep : 1;
    const f64 centre = m.count == 0 ? x : m.centre;
    const f64 distance = (x - centre) * weight;
    return {m.count + weight, centre, m.first + distance, m.second + distance * distance};
  }
  static HWY_INLINE void add(Words s, std::size_t i, f64 x, const u8* keep, i64) {
    put(s, i, with(get(s, i), x, keep));
  }
  static HWY_INLINE f64 value(Words s, std::size_t i) { return lf_moments_value(get(s, i)); }
};

template <bool Masked>
struct ScaledMoments {
  using Plain = Moments<Masked>;
  static constexpr std::size_t words = Plain::words + 1;

  static HWY_INLINE i64& band(Words s, std::size_t i) { return s.at<i64>(Plain::words)[i]; }
  static HWY_INLINE bool is_rare(Words s, std::size_t i, f64 x, const u8*) {
    return (band(s, i) != 0) | (lf_band_of(x) > 0);
  }
  static constexpr auto add = Plain::add;
  static HWY_INLINE void add_rare(Words s, std::size_t i, f64 x, const u8* keep) {
    const lf_scaled_moments m =
        lf_scaled_moments_raised({Plain::get(s, i), band(s, i)}, lf_band_of(x));
    Plain::put(s, i, Plain::with(m.moments, x * lf_band_unit(-m.band), keep));
    band(s, i) = m.band;
  }
};

/// A centre that is n elements old loses at most log2(n) bits.
template <class Fold>
void add_and_centre(Words s, const Input* in, std::size_t n, i64 position) {
  add_each<Fold, f64>(s, in, n, position);
  if (position % 16 != 15) return;
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < n; ++i) {
    const lf_moments m = Moments<false>::get(s, i);
    Moments<false>::put(s, i,
                        lf_moments_about(m, m.centre + m.first / (m.count == 0 ? 1 : m.count)));
  }
}

template <template <bool> class Fold>
ColumnKernels moment_kernels(bool masked) {
  return {Fold<false>::words, masked ? add_and_centre<Fold<true>> : add_and_centre<Fold<false>>,
          read_each<Moments<false>::value>, nullptr, read_each<unit_of<Moments<false>::words>>};
}

struct Total {
  template <class T>
  static HWY_INLINE void add(Words s, std::size_t i, T x, const u8*, i64) {
    const lf_total all = lf_total_merge({s.at<u64>(0)[i], s.at<u64>(1)[i]},
                                        lf_total_of(static_cast<u64>(x), std::is_signed_v<T>));
    s.at<u64>(0)[i] = all.low;
    s.at<u64>(1)[i] = all.high;
  }
  static HWY_INLINE wide value(Words s, std::size_t i) {
    return lf_wide(s.at<u64>(0)[i], s.at<u64>(1)[i]);
  }
};

template <class T, bool Largest>
struct Extreme {
  static HWY_INLINE void add(Words s, std::size_t i, T x, const u8*, i64 position) {
    const u64 key = Ops<T>::to_key(x, Largest);
    const lf_extreme best{s.at<u64>(0)[i], s.at<i64>(1)[i]};
    s.at<i64>(1)[i] = ((key > best.key) | (best.index < 0)) ? position : best.index;
    s.at<u64>(0)[i] = key > best.key ? key : best.key;
  }
  static HWY_INLINE T value(Words s, std::size_t i) {
    return Ops<T>::from_key(s.at<u64>(0)[i], Largest);
  }
  static ColumnKernels kernels() { return {2, add_each<Extreme, T>, read_each<value>}; }
};

ColumnKernels find_columns(const detail::Fold& fold, DType term) {
  const Prim kind = fold.kind;
  const bool binary = fold.second >= 0;
  if (kind == Prim::fold_sum)
    return {2, add_each<Sum, f64>, read_each<Sum::value>, read_each<Sum::residue>};
  if (kind == Prim::fold_scaled_sum)
    return binary ? ScaledSum<Source::product>::kernels() : ScaledSum<Source::plain>::kernels();
  if (kind == Prim::fold_distances) return ScaledSum<Source::difference>::kernels();
  if (kind == Prim::fold_squares)
    return binary ? Squares<true>::kernels() : Squares<false>::kernels();
  if (kind == Prim::fold_moments) return moment_kernels<Moments>(fold.mask >= 0);
  if (kind == Prim::fold_scaled_moments) return moment_kernels<ScaledMoments>(fold.mask >= 0);
  return with_real_type(term, [kind]<class T>(T) -> ColumnKernels {
    if constexpr (std::is_integral_v<T>) {
      if (kind == Prim::fold_total) return {2, add_each<Total, T>, read_each<Total::value>};
    }
    return kind == Prim::fold_max ? Extreme<T, true>::kernels() : Extreme<T, false>::kernels();
  });
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

ColumnKernels find_column_kernels(const detail::Fold& fold, DType term) {
  return LANEFOLD_FOR_ISA(find_columns)(fold, term);
}

}  // namespace lanefold::cpu
#endif
