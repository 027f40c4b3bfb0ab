// Integer totals, and extremes, over one tile. Unlike maps, they leave the padding out.
#pragma once

#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/dtype.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {

/// The longest tile that narrow accumulators are sized for.
inline constexpr std::size_t max_tile = 16384;

using TotalKernel = scalar::lf_total (*)(const Input* in, std::size_t n);
/// The greatest key.
using ExtremeKernel = std::uint64_t (*)(const Input* in, std::size_t n);
/// The first element that has `key`, which one must.
using SearchKernel = std::size_t (*)(const Input& in, std::size_t n, std::uint64_t key,
                                     bool largest);

/// Of floats.
using FiniteKernel = bool (*)(const Input& in, std::size_t n);

/// Null for a source that no kernel forms from operands of that type.
struct FoldKernels {
  TotalKernel total = nullptr;
  ExtremeKernel min = nullptr;
  ExtremeKernel max = nullptr;
  SearchKernel search = nullptr;  ///< of a plain source only
  FiniteKernel all_finite = nullptr;
};

FoldKernels find_fold_kernels(Source source, DType operand);

}  // namespace lanefold::cpu
