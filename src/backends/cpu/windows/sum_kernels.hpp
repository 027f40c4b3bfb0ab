// Moving sums with vectors along the line, so that nothing is transposed.
//
// Unaligned loads give the sum of every four neighbours. A window is then every fourth of those,
// and up to three more elements. So the four lanes slide by themselves, each with a suffix of one
// block and a prefix of the next. Nothing is subtracted.
#pragma once

#include <cstddef>

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/dtype.hpp"

namespace lanefold::cpu {

/// How many windows make a block.
constexpr std::size_t summed_block(std::size_t width) { return width / 4 * 4; }
/// How many terms are read for `n` windows.
constexpr std::size_t summed_terms(std::size_t n, std::size_t width) { return n + width + 4; }

struct SumKernels {
  /// Copies a tile of terms as float64. It may write a tile's padding.
  void (*widen)(double* out, const Input& terms, std::size_t n);
  /// Whether a finite term is not `lf_is_ordinary`.
  bool (*has_huge)(const double* terms, std::size_t n);
  /// Writes the sums of `n` windows, in whole blocks. `work` is as long as `terms`.
  void (*slide)(double* sums, const double* terms, double* work, std::size_t n, std::size_t width);
};

/// For terms of float32 or float64, and a `width` of at least 4.
SumKernels find_sum_kernels(DType term, std::size_t width);

}  // namespace lanefold::cpu
