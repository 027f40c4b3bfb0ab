// Float folds over one tile, in float64. One kernel forms the last operation of the terms and takes
// several measures of them, since each separate step costs as much as all of that together.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/dtype.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {

/// Bits that ask for the members of `FloatReduction`.
namespace measure {
inline constexpr unsigned sum = 1U << 0;
inline constexpr unsigned abs_sum = 1U << 1;
inline constexpr unsigned squares = 1U << 2;
inline constexpr unsigned scaled_squares = 1U << 3;  ///< `squares`, of the terms times `factor`
inline constexpr unsigned min = 1U << 4;
inline constexpr unsigned max = 1U << 5;
inline constexpr unsigned abs_max = 1U << 6;
inline constexpr unsigned moments = 1U << 7;   ///< `count`, and `first` and `second` about `centre`
inline constexpr unsigned relative = 1U << 8;  ///< raises `relative` to the largest relative error
}  // namespace measure

/// Extremes are NaN if a term is.
struct FloatReduction {
  double factor = 1;  ///< must stay 1 unless `scaled_squares` is asked for
  double centre = 0;
  double relative = 0;

  /// Of float64 operands, these keep their rounding errors, so that a mean of equal values is
  /// exact.
  scalar::lf_sum sum{};
  scalar::lf_sum abs_sum{};
  scalar::lf_sum squares{};
  double min = 0;
  double max = 0;
  double abs_max = 0;
  double count = 0;
  double first = 0;
  double second = 0;
};

struct ReductionKernel {
  Source source;
  unsigned measures;
  void (*run)(const Input* in, std::size_t n, FloatReduction& reduction);
};

/// For operands of float32 or float64. A kernel comes before those that have only some of its
/// measures.
std::span<const ReductionKernel> reduction_kernels(DType type);

}  // namespace lanefold::cpu
