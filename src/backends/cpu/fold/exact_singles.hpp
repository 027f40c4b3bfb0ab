// Exact additions of one term at a time, which any terms allow.
#pragma once

#include "backends/cpu/fold/exact_kernels.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {

/// Each adds terms of one tile.
struct ExactSingles {
  /// Those from `first` to `end`.
  void (*few)(scalar::lf_exact* total, const Input* in, std::size_t first, std::size_t end);
  /// The same, if they are not finite.
  void (*nonfinite)(scalar::lf_exact* total, const Input* in, std::size_t first, std::size_t end);
  /// The first `n`, a multiple of `tile_padding`, which must be finite.
  void (*many)(scalar::lf_exact* total, const Input* in, std::size_t n);
};

ExactSingles exact_singles(ExactTerms terms);

}  // namespace lanefold::cpu
