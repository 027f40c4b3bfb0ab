// Exact additions of one term at a time, which any terms allow.
#pragma once

#include "cpu/exact_kernels.hpp"
#include "fold/host.hpp"

namespace lanefold::cpu {

/// Each adds some of the terms from `first` to `end` of one tile.
struct ExactSingles {
  using Add = void (*)(scalar::lf_exact* total, const Input* in, std::size_t first,
                       std::size_t end);

  Add few;        ///< all of them
  Add nonfinite;  ///< those that are not finite
  Add many;       ///< all of them, which must be finite; faster from about a hundred
};

ExactSingles exact_singles(ExactTerms terms);

}  // namespace lanefold::cpu
