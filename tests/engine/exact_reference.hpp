// Hostile floats, and their statistics by MPFR with no rounding but the last.
#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <vector>

#include "lanefold/base/statistics.hpp"

namespace lanefold::test {

using Reals = std::vector<double>;

/// `count` values of float32 or float64, in one of several patterns that `random` picks.
Reals hostile_values(DType type, std::size_t count, std::mt19937_64& random);

/// What `exact` must give in the float type `result`. Only `dot` reads `y`.
double true_result(Stat stat, std::span<const double> x, std::span<const double> y, DType result);

}  // namespace lanefold::test
