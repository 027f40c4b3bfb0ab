// A tile's reduction as a fold state. A reduction that shows signs of having left float64's range,
// or of cancelling, is taken again with more care.
#pragma once

#include <cstddef>

#include "backends/cpu/fold/reduction_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// `n` elements of the operands `in`, and what `kernel` has found in them.
struct FloatTile {
  const ReductionKernel& kernel;
  DType type;  ///< of the operands
  const Input* in;
  std::size_t n;
  const FloatReduction& reduction;

  /// The sum that the one measure `what` asks for.
  [[nodiscard]] scalar::lf_sum sum(unsigned what) const;

  void add_to(scalar::lf_scaled_sum& state, const detail::Fold& fold, unsigned what) const;
  void add_to(scalar::lf_dot& state) const;
  void add_to(scalar::lf_squares& state, const detail::Fold& fold) const;
  void add_to(scalar::lf_moments& state) const;
  void add_to(scalar::lf_scaled_moments& state) const;
};

}  // namespace lanefold::cpu
