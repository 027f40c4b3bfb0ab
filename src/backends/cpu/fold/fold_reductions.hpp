// The common folds as a compiled loop's reductions. These are right for elements of ordinary size,
// and show when a tile has others. Such a tile, and any other fold, is left to the description.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/fold/search_kernels.hpp"
#include "backends/cpu/fold/state_kernels.hpp"
#include "backends/cpu/jit/loop.hpp"
#include "backends/cpu/run/steps.hpp"

namespace lanefold::cpu {

/// Sums of squares between these have no term that overflowed, or that underflowed and matters.
inline constexpr double least_squares = 0x1p-800;
inline constexpr double most_squares = 0x1p800;

/// Whether the value is a cast of one that float32 holds.
inline bool is_from_single(const std::vector<detail::Instruction>& code, int value) {
  if (code[value].prim != detail::Prim::cast) return false;
  const DType from = code[code[value].args[0]].type;
  return from == DType::float32 || itemsize(from) < sizeof(float);
}

/// The reduction for a Prim::fold_sum of `x` times `y`, or of `x` alone if `y` is -1.
jit::Reduction modest_sum(const std::vector<detail::Instruction>& code, int x, int y);

/// How one fold follows from reductions. Each member that is an index may be -1.
struct FoldRecipe {
  std::size_t fold;
  detail::Prim kind;
  int main = -1;            ///< the sum, the total or the extreme; of moments, the first
  bool counts_all = false;  ///< of a total with no `main`: whether each term is 1, or else 0
  int second = -1;          ///< the second moment
  int count = -1;           ///< of the elements that a mask keeps; or the sum of their weights
  int centre = -1;          ///< of moments: a parameter
  /// A sum of the extreme's terms, or of their magnitudes, and so NaN if one is.
  int witness = -1;
  std::array<int, 2> bits{-1, -1};  ///< of each factor of a sum's terms: to know that all are 0
  int searched = -1;                ///< the tile in which an extreme's position is found
  bool searches_masks = false;      ///< whether that tile has all bits set for true
  DType type{};                     ///< of an extreme's terms
  SearchKernel search = nullptr;
};

class FoldReductions {
 public:
  FoldReductions() = default;
  /// Adds the terms to the pass's body, and the rest to `purpose`. A tile will count only if the
  /// values in `tested` are finite.
  FoldReductions(detail::Pass& pass, const std::vector<int>& tested, Purpose& purpose);

  /// A count of what is known to be true needs none.
  [[nodiscard]] bool needs_loop() const { return !types_.empty(); }
  [[nodiscard]] bool covers(std::size_t fold) const;
  /// Whether `holds` may be false for a reason other than `tested`.
  [[nodiscard]] bool may_fail() const;

  /// What a loop has found in `n` elements from position `first`, about `centres`.
  struct Tile {
    const jit::Reduced* found;
    double* centres;
    const Input* values;
    std::int64_t first;
    std::size_t n;
  };

  void choose_centres(const FoldState* states, double* centres) const;
  /// Whether the tile may be added.
  [[nodiscard]] bool holds(const FoldState* states, const Tile& tile) const;
  /// Moves the centres that are far from the tile's means. If any was, it is best computed again.
  [[nodiscard]] bool recentre(const Tile& tile) const;
  /// Whether a tile that held, and was computed again, may still be added.
  [[nodiscard]] bool still_holds(const Tile& tile) const;
  void add(FoldState* states, const Tile& tile) const;

 private:
  [[nodiscard]] bool holds(const FoldRecipe& recipe, const FoldState& state,
                           const Tile& tile) const;

  std::vector<FoldRecipe> recipes_;
  std::vector<int> finite_;   ///< sums that must be
  std::vector<DType> types_;  ///< of each reduction's terms
};

}  // namespace lanefold::cpu
