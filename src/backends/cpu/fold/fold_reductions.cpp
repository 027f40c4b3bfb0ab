// A tile's reductions as fold states.
#include "backends/cpu/fold/fold_reductions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/real_types.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;
using namespace scalar;
using Tile = FoldReductions::Tile;

constexpr u64 key_of_nan = ~u64{0};

lf_sum sum_of(const jit::Reduced& found) {
  return {found.real(), std::bit_cast<double>(found.second)};
}

/// Whether every element of one of the factors is 0 or -0.
bool is_all_zero(const FoldRecipe& recipe, const Tile& tile) {
  return std::ranges::any_of(
      recipe.bits, [&tile](int bits) { return bits >= 0 && tile.found[bits].first << 1 == 0; });
}

lf_moments moments_of(const FoldRecipe& recipe, const Tile& tile) {
  const std::size_t count = recipe.count < 0 ? tile.n : tile.found[recipe.count].first;
  return {recipe.kind == Prim::fold_weighted ? tile.found[recipe.count].real()
                                             : static_cast<double>(count),
          tile.centres[recipe.centre], tile.found[recipe.main].real(),
          tile.found[recipe.second].real()};
}

/// Whether no term that matters has left float64's range, and the state needs no scaling.
bool is_ordinary(const lf_moments& weighted) {
  return weighted.count > 0x1p-150 && weighted.count < 0x1p150 && weighted.second > 0x1p-500 &&
         weighted.second < 0x1p500 && lf_band_of(weighted.centre) <= 0;
}

/// A value near the mean so far, in plain units; or 0.
double centre_of(Prim kind, const FoldState& state) {
  if (kind == Prim::fold_weighted)
    return lf_weighted_band(state.weighted) == 0 ? state.weighted.centre + state.weighted.offset
                                                 : 0;
  if (kind == Prim::fold_moments) return state.moments.centre;
  return lf_scaled_moments_band(state.scaled_moments) == 0 ? state.scaled_moments.moments.centre
                                                           : 0;
}

void add_weighted(lf_weighted& state, const lf_moments& more) {
  state = lf_weighted_merge(state, {more.count, more.centre, more.first / more.count,
                                    lf_moments_value(more) / more.count, lf_weighted_bands(0, 0)});
}

/// Whether the state counts in plain units, and so may lend its centre.
bool is_unscaled(const FoldRecipe& recipe, const FoldState& state) {
  return recipe.kind == Prim::fold_moments || lf_scaled_moments_band(state.scaled_moments) == 0;
}

void add_moments(const FoldRecipe& recipe, FoldState& state, const Tile& tile) {
  const lf_moments more = moments_of(recipe, tile);
  lf_moments& own =
      recipe.kind == Prim::fold_moments ? state.moments : state.scaled_moments.moments;
  if (!is_unscaled(recipe, state)) {
    state.scaled_moments = lf_scaled_moments_merge(
        state.scaled_moments, lf_scaled_moments_of(more, is_all_zero(recipe, tile) ? -1 : 0));
  } else if (own.centre != more.centre) {
    own = lf_moments_merge(own, more);
  } else {
    own = {own.count + more.count, own.centre, own.first + more.first, own.second + more.second};
  }
}

/// Whether no element of the tile with this key replaces the extreme. Tiles come in any order.
bool withstands(const lf_extreme& state, u64 key, const Tile& tile) {
  return state.index >= 0 && (key < state.key || (key == state.key && state.index <= tile.first));
}

void add_extreme(const FoldRecipe& recipe, lf_extreme& state, const Tile& tile) {
  const bool largest = recipe.kind == Prim::fold_max;
  u64 bits = tile.found[recipe.main].first;
  if (recipe.type == DType::bool_) bits = (largest ? bits > 0 : bits == tile.n) ? 1 : 0;
  const u64 key = with_real_type(recipe.type, [=]<class T>(T best) {
    std::memcpy(&best, &bits, sizeof best);
    return Ops<T>::to_key(best, largest);
  });
  if (withstands(state, key, tile)) return;
  const u64 sought = recipe.searches_masks ? Ops<u64>::to_key(-bits, largest) : key;
  const std::size_t at =
      recipe.searched < 0 ? 0 : recipe.search(tile.values[recipe.searched], sought, largest);
  state = {key, tile.first + static_cast<i64>(at)};
}

}  // namespace

bool FoldReductions::covers(std::size_t fold) const {
  return std::ranges::count(recipes_, fold, &FoldRecipe::fold) > 0;
}

bool FoldReductions::may_fail() const {
  return std::ranges::any_of(recipes_, [](const FoldRecipe& recipe) {
    return is_scaled(recipe.kind) || recipe.kind == Prim::fold_weighted || recipe.witness >= 0;
  });
}

void FoldReductions::choose_centres(const FoldState* states, double* centres) const {
  for (const FoldRecipe& recipe : recipes_) {
    if (recipe.centre < 0) continue;
    const double centre = centre_of(recipe.kind, states[recipe.fold]);
    centres[recipe.centre] = std::isfinite(centre) ? centre : 0;
  }
}

bool FoldReductions::holds(const FoldState* states, const Tile& tile) const {
  return std::ranges::all_of(
             finite_, [&](int sum) { return std::isfinite(tile.found[sum].real(types_[sum])); }) &&
         std::ranges::all_of(recipes_, [&](const FoldRecipe& recipe) {
           return holds(recipe, states[recipe.fold], tile);
         });
}

/// Nothing that follows a NaN changes a state's results, so it takes any tile.
bool FoldReductions::holds(const FoldRecipe& recipe, const FoldState& state,
                           const Tile& tile) const {
  if (recipe.witness >= 0) {
    return !std::isnan(tile.found[recipe.witness].real(types_[recipe.witness])) ||
           withstands(state.max, key_of_nan, tile);
  }
  if (recipe.kind == Prim::fold_weighted) return is_ordinary(moments_of(recipe, tile));
  if (!is_scaled(recipe.kind)) return true;
  if (recipe.kind == Prim::fold_scaled_moments) {
    const lf_moments moments = moments_of(recipe, tile);
    return (moments.second < most_squares && lf_band_of(moments.centre) <= 0 &&
            (is_unscaled(recipe, state) || moments.second > least_squares ||
             is_all_zero(recipe, tile))) ||
           std::isnan(state.scaled_moments.moments.second);
  }
  const lf_sum sum = sum_of(tile.found[recipe.main]);
  const double size = std::fabs(sum.high) + std::fabs(sum.low);
  if (recipe.kind == Prim::fold_squares) {
    return (size < most_squares && (size > least_squares || is_all_zero(recipe, tile))) ||
           std::isnan(state.squares.sum.high);
  }
  if (recipe.kind != Prim::fold_dot)
    return lf_is_ordinary(size) || std::isnan(state.scaled_sum.huge.high);
  return (lf_is_ordinary(size) &&
          (size > least_squares || lf_dot_is_large(state.dot) || is_all_zero(recipe, tile))) ||
         std::isnan(state.dot.sum.huge.high);
}

bool FoldReductions::recentre(const Tile& tile) const {
  bool moved = false;
  for (const FoldRecipe& recipe : recipes_) {
    if (recipe.centre < 0) continue;
    const lf_moments moments = moments_of(recipe, tile);
    if (!lf_moments_off_centre(moments)) continue;
    const double mean = moments.centre + moments.first / moments.count;
    if (!std::isfinite(mean)) continue;
    tile.centres[recipe.centre] = mean;
    moved = true;
  }
  return moved;
}

/// An earlier element of little weight may have left the centre any distance away.
bool FoldReductions::still_holds(const Tile& tile) const {
  return std::ranges::all_of(recipes_, [&tile](const FoldRecipe& recipe) {
    return recipe.kind != Prim::fold_weighted || (is_ordinary(moments_of(recipe, tile)) &&
                                                  !lf_moments_off_centre(moments_of(recipe, tile)));
  });
}

void FoldReductions::add(FoldState* states, const Tile& tile) const {
  for (const FoldRecipe& recipe : recipes_) {
    FoldState& state = states[recipe.fold];
    if (recipe.counts_all) state.total = lf_total_merge(state.total, {tile.n, 0});
    if (recipe.main < 0) continue;
    const jit::Reduced& found = tile.found[recipe.main];
    if (recipe.kind == Prim::fold_total) {
      const __int128_t total = found.total();
      state.total =
          lf_total_merge(state.total, {static_cast<u64>(total), static_cast<u64>(total >> 64)});
    } else if (is_extreme(recipe.kind)) {
      add_extreme(recipe, state.max, tile);
    } else if (recipe.kind == Prim::fold_weighted) {
      add_weighted(state.weighted, moments_of(recipe, tile));
    } else if (recipe.centre >= 0) {
      add_moments(recipe, state, tile);
    } else if (recipe.kind == Prim::fold_squares) {
      state.squares = lf_squares_merge(state.squares, lf_squares_of(sum_of(found), 0));
    } else {
      lf_sum& sum = recipe.kind == Prim::fold_sum   ? state.sum
                    : recipe.kind == Prim::fold_dot ? state.dot.sum.ordinary
                                                    : state.scaled_sum.ordinary;
      sum = lf_sum_merge(sum, sum_of(found));
    }
  }
}

}  // namespace lanefold::cpu
