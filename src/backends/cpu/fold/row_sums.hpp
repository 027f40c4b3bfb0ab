// Sums of float32 rows that lie anywhere, such as those of a group or of a `take`. A few rows at a
// time are added in registers, straight from memory.
#pragma once

#include <cstddef>
#include <optional>

#include "planner/pass.hpp"

namespace lanefold::cpu {

/// The float32 value of the body that the fold adds, if that is all it does.
std::optional<int> summed_single(const detail::Stage& body, const detail::Fold& fold);

/// How far past its last row a list must go on, with rows to prefetch.
inline constexpr std::size_t listed_ahead = 8;

/// Writes the plain float64 sums of exactly `width` columns of `count` rows, where `count` > 0.
using RowSumKernel = void (*)(double* sums, const float* const* rows, std::size_t count,
                              std::size_t width);

RowSumKernel find_row_sum_kernel();

}  // namespace lanefold::cpu
