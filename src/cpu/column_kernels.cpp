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

/// Runs `Fold::add` on each state, as vector code.
template <class Fold, class T>
void add_each(Words states, const Input* in, std::size_t n, i64 position) {
  const Input terms = in[0];
  const Input mask = in[1];
  for (std::size_t start = 0; start < n; start += tile_padding) {
    const T* x = terms.fetch<T, tile_padding>(start);
    const u8* keep = mask.at<u8>(start);
    const std::size_t count = std::min(tile_padding, n - start);
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < count; ++i) Fold::add(states, start + i, x[i], keep + i, position);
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
};

struct Squares {
  static HWY_INLINE void add(Words s, std::size_t i, f64 x, const u8*, i64) {
    const f64 size = std::fabs(x);
    const i64 band = i64{size > LF_SQUARES_HUGE} - i64{size < LF_SQUARES_TINY};
    const f64 scaled = x * lf_squares_unit(-band);
    const lf_squares all =
        lf_squares_merge({Sum::get(s, i), s.at<i64>(2)[i]}, lf_squares_of(scaled * scaled, band));
    Sum::put(s, i, all.sum);
    s.at<i64>(2)[i] = all.band;
  }
  static HWY_INLINE f64 factor(Words s, std::size_t i) { return lf_squares_unit(s.at<i64>(2)[i]); }
};

template <bool Masked>
struct Moments {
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
  static HWY_INLINE void add(Words s, std::size_t i, f64 x, const u8* keep, i64) {
    const lf_moments m = get(s, i);
    const f64 weight = Masked ? *keep : 1;
    const f64 centre = m.count == 0 ? x : m.centre;
    const f64 distance = (x - centre) * weight;
    put(s, i, {m.count + weight, centre, m.first + distance, m.second + distance * distance});
  }
  /// A centre that is n elements old loses at most log2(n) bits.
  static void add_and_centre(Words s, const Input* in, std::size_t n, i64 position) {
    add_each<Moments, f64>(s, in, n, position);
    if (position % 16 != 15) return;
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < n; ++i) {
      const lf_moments m = get(s, i);
      put(s, i, lf_moments_about(m, m.centre + m.first / (m.count == 0 ? 1 : m.count)));
    }
  }
  static HWY_INLINE f64 value(Words s, std::size_t i) { return lf_moments_value(get(s, i)); }
};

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

ColumnKernels find_columns(Prim kind, bool masked, DType term) {
  if (kind == Prim::fold_sum) return {2, add_each<Sum, f64>, read_each<Sum::value>};
  if (kind == Prim::fold_squares)
    return {3, add_each<Squares, f64>, read_each<Sum::value>, read_each<Squares::factor>};
  if (kind == Prim::fold_moments) {
    return {4, masked ? Moments<true>::add_and_centre : Moments<false>::add_and_centre,
            read_each<Moments<false>::value>};
  }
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
  return LANEFOLD_FOR_ISA(find_columns)(fold.kind, fold.mask >= 0, term);
}

}  // namespace lanefold::cpu
#endif
