// The kernels of scans with long carries (portable/carries.h), for the data that plain ones cannot
// take. They touch exactly `n` elements.
#pragma once

#include <cstddef>

#include "backends/cpu/kernel.hpp"
#include "planner/pass.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {

/// Many long carries, with an array for each member.
struct LongCarries {
  double* value;
  double* excess;

  LongCarries operator+(std::ptrdiff_t offset) const { return {value + offset, excess + offset}; }
};

struct LongScanKernels {
  /// These two give a carry with no excess if they can.
  scalar::lf_long_carry (*of)(double term);
  scalar::lf_long_carry (*combine)(scalar::lf_long_carry a, scalar::lf_long_carry b);
  /// Whether running results that plain arithmetic gave are right, and are carries with no excess.
  bool (*are_plain)(const double* running, std::size_t n);
  /// Writes the running results of a tile, going on from the carry before the first.
  void (*accumulate)(LongCarries running, const Input& terms, std::size_t n);
  /// Combines `carry` with each of `running`, and leaves the rounded results as their values.
  void (*finish)(LongCarries running, scalar::lf_long_carry carry, std::size_t n);
  /// Combines each carry with its term, and writes the results from after or from before that.
  using RowKernel = void (*)(LongCarries carries, const double* terms, double* results,
                             std::size_t n);
  RowKernel inclusive_step;
  RowKernel exclusive_step;
};

/// Null unless the pass `has_long_carry`.
const LongScanKernels* find_long_scan_kernels(const detail::Pass& pass);

}  // namespace lanefold::cpu
