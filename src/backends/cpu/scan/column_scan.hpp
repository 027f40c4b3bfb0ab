// The scan of many segments side by side, so that a vector takes one element of each segment.
#pragma once

#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/move_kernels.hpp"
#include "backends/cpu/scan/long_scan_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// `memory` holds the carries of up to `width` segments, and one tile of results.
class ColumnScan {
 public:
  /// `pass` has a scan, and outlives this.
  ColumnScan(const detail::Pass& pass, std::size_t width);

  [[nodiscard]] std::size_t memory_bytes() const { return 5 * room_; }

  /// Starts the first `n` segments. `values` has a tile for each instruction.
  void start(std::byte* memory, const Input* values, std::size_t n) const;
  /// Takes the next element of the `n` segments from `segment`.
  void add(std::byte* memory, const Input* values, std::size_t segment, std::size_t n) const;
  /// The results of that step.
  [[nodiscard]] const std::byte* results_in(const std::byte* memory) const;

 private:
  const detail::Prefix& prefix_;
  std::size_t carry_bytes_;
  std::size_t room_;
  MapKernel widen_;  ///< of a term to a carry; null if it is one
  MapKernel combine_;
  const LongScanKernels* long_;  ///< replaces `combine_` unless it is null
  MapKernel narrow_;             ///< of a carry to a result
  MoveKernel move_;
};

}  // namespace lanefold::cpu
