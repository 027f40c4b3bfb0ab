#include "backends/cpu/fold/float_tiles.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace lanefold::cpu {
namespace {

using namespace scalar;

/// Sums of squares between these have no term that overflowed, or that underflowed and matters.
constexpr double least_squares = 0x1p-800;
constexpr double most_squares = 0x1p800;

/// Another measure of a tile of float64.
FloatReduction measured(const FloatTile& tile, Source source, unsigned what,
                        FloatReduction reduction = {}) {
  std::ranges::find_if(reduction_kernels(DType::float64), [=](const ReductionKernel& kernel) {
    return kernel.source == source && kernel.measures == what;
  })->run(tile.in, tile.n, reduction);
  return reduction;
}

double element(const Input& operand, std::size_t i) { return *operand.at<double>(i); }

/// Takes the moments again, about their mean, while the centre is far from it.
lf_moments centred_moments(const FloatTile& tile) {
  FloatReduction reduction = tile.reduction;
  for (int tries = 0;; ++tries) {
    const lf_moments moments{reduction.count, reduction.centre, reduction.first, reduction.second};
    if (tries == 2 || !lf_moments_off_centre(moments)) return moments;
    reduction.centre += reduction.first / reduction.count;
    if (!std::isfinite(reduction.centre)) return moments;
    tile.kernel.run(tile.in, tile.n, reduction);
  }
}

void add_moments(lf_moments& state, const lf_moments& tile) {
  if (state.centre != tile.centre) {
    state = lf_moments_merge(state, tile);
    return;
  }
  state.count += tile.count;
  state.first += tile.first;
  state.second += tile.second;
}

/// Of a tile whose largest magnitude is in `band`: the moments of a scaled copy, piece by piece.
lf_scaled_moments moments_in_band(const FloatTile& tile, i64 band) {
  constexpr std::size_t piece = 4 * tile_padding;
  std::array<double, piece> scaled{};
  lf_moments all = lf_moments_start();
  for (std::size_t start = 0; start < tile.n; start += piece) {
    const std::size_t n = std::min(piece, tile.n - start);
    for (std::size_t i = 0; i < n; ++i)
      scaled[i] = element(tile.in[0], start + i) * lf_band_unit(-band);
    const std::array in{Input::of_tile(scaled.data()),
                        Input{tile.in[1].at<u8>(start), tile.in[1].index_mask}};
    FloatReduction reduction;
    tile.kernel.run(in.data(), n, reduction);
    all = lf_moments_merge(all, centred_moments({tile.kernel, tile.type, in.data(), n, reduction}));
  }
  return lf_scaled_moments_of(all, band);
}

}  // namespace

lf_sum FloatTile::sum(unsigned what) const {
  return what == measure::sum       ? reduction.sum
         : what == measure::abs_sum ? reduction.abs_sum
                                    : reduction.squares;
}

void FloatTile::add_to(lf_scaled_sum& state, const detail::Fold& fold, unsigned what) const {
  const lf_sum whole = sum(what);
  if (type == DType::float32 || lf_is_ordinary(std::fabs(whole.high) + std::fabs(whole.low))) {
    state.ordinary = lf_sum_merge(state.ordinary, whole);
    return;
  }
  // Nothing that follows a NaN changes the sum.
  for (std::size_t i = 0; i < n && !std::isnan(state.huge.high); ++i) {
    const double a = element(in[0], i);
    const double b = element(in[1], i);
    double term = kernel.source == Source::difference ? a - b
                  : kernel.source == Source::product  ? a * b
                                                      : a;
    if (what != measure::sum) term = what == measure::abs_sum ? std::fabs(term) : term * term;
    if (lf_is_ordinary(term)) {
      state.ordinary = lf_sum_add(state.ordinary, term);
      continue;
    }
    // A term that the expression forms overflows as it would alone.
    const double huge = fold.second < 0 ? lf_huge_product(term, 1) : lf_huge_distance(a, b);
    state.huge = lf_sum_add(state.huge, huge);
  }
}

void FloatTile::add_to(lf_dot& state) const {
  const double size = std::fabs(reduction.sum.high) + std::fabs(reduction.sum.low);
  const auto is_zero = [this](std::size_t operand) {
    return measured({kernel, type, in + operand, n, reduction}, Source::plain, measure::abs_max)
               .abs_max == 0;
  };
  if (type == DType::float32 ||
      (lf_is_ordinary(size) &&
       (size > least_squares || lf_dot_is_large(state) || is_zero(0) || is_zero(1)))) {
    state.sum.ordinary = lf_sum_merge(state.sum.ordinary, reduction.sum);
    return;
  }
  lf_dot own = lf_dot_start();
  for (std::size_t i = 0; i < n && !std::isnan(own.sum.huge.high + state.sum.huge.high); ++i)
    own = lf_dot_with(own, element(in[0], i), element(in[1], i), false);
  state = lf_dot_merge(state, own);
}

void FloatTile::add_to(lf_squares& state, const detail::Fold& fold) const {
  lf_sum squares = reduction.squares;
  const int band = squares.high > most_squares ? 1 : squares.high < least_squares ? -1 : 0;
  if (band != 0)
    squares =
        measured(*this, kernel.source, measure::scaled_squares, {.factor = lf_band_unit(-band)})
            .squares;
  if (fold.second < 0 || !std::isinf(squares.high)) {
    state = lf_squares_merge(state, lf_squares_of(squares, band));
    return;
  }
  for (std::size_t i = 0; i < n; ++i)
    state = lf_squares_merge(state, lf_squares_of_difference(element(in[0], i), element(in[1], i)));
}

void FloatTile::add_to(lf_moments& state) const { add_moments(state, centred_moments(*this)); }

void FloatTile::add_to(lf_scaled_moments& state) const {
  // The centre is 0 unless the state is in band 0, beside which tiny elements need no care.
  const bool is_ordinary = lf_scaled_moments_band(state) == 0;
  const bool in_range = reduction.second < most_squares && lf_band_of(reduction.centre) <= 0 &&
                        (is_ordinary || reduction.second > least_squares);
  if (type == DType::float64 && !in_range) {
    const double largest = measured(*this, Source::plain, measure::abs_max).abs_max;
    if (const i64 band = lf_band_of(largest); band != 0) {
      state = lf_scaled_moments_merge(
          state, largest == 0 ? lf_scaled_moments_of({reduction.count, 0, 0, 0}, band)
                              : moments_in_band(*this, band));
      return;
    }
  }
  if (is_ordinary) return add_to(state.moments);
  state = lf_scaled_moments_merge(state, lf_scaled_moments_of(centred_moments(*this), 0));
}

}  // namespace lanefold::cpu
