// Folds over one tile of one real operand. Unlike maps, they leave the padding out.
#pragma once

#include <cstdint>

#include "cpu/kernel.hpp"
#include "fold/host.hpp"
#include "lanefold/base/dtype.hpp"

namespace lanefold::cpu {

/// The longest tile that narrow accumulators are sized for.
inline constexpr std::size_t max_tile = 4096;

/// Of integers.
using TotalKernel = scalar::lf_total (*)(const Input& in, std::size_t n);
/// The greatest key.
using ExtremeKernel = std::uint64_t (*)(const Input& in, std::size_t n);
/// The first element that has `key`, which one must.
using SearchKernel = std::size_t (*)(const Input& in, std::size_t n, std::uint64_t key,
                                     bool largest);

struct FoldKernels {
  TotalKernel total;
  ExtremeKernel min;
  ExtremeKernel max;
  SearchKernel search;
};

FoldKernels find_fold_kernels(DType type);

}  // namespace lanefold::cpu
