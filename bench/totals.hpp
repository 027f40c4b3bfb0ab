// The totals that peers gather for errors4 and stats4, and the results that follow from them.
#pragma once

#include <cmath>
#include <cstdint>

#include "data.hpp"
#include "workloads.hpp"

namespace lanefold::bench {

template <class T>
LANEFOLD_ANYWHERE T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
LANEFOLD_ANYWHERE T smaller(T a, T b) {
  return b < a ? b : a;
}

/// `Real` is float for peers and double for the reference.
template <class Real>
struct ErrorTotals {
  Real largest = 0;
  Real sum = 0;
  Real squares = 0;
  Real relative = 0;

  LANEFOLD_ANYWHERE static ErrorTotals of(Real x, Real y) {
    const Real error = std::abs(x - y);
    const Real size = larger(std::abs(x), std::abs(y));
    return {error, error, error * error, error / larger(size, Real(1e-30))};
  }
  LANEFOLD_ANYWHERE ErrorTotals operator+(const ErrorTotals& b) const {
    return {larger(largest, b.largest), sum + b.sum, squares + b.squares,
            larger(relative, b.relative)};
  }
  [[nodiscard]] Values results(std::int64_t n) const {
    return {largest, sum / static_cast<double>(n), std::sqrt(squares), relative};
  }
};

template <class Real>
struct StatTotals {
  Real min = INFINITY;
  Real max = -INFINITY;
  Real sum = 0;
  Real squares = 0;

  LANEFOLD_ANYWHERE static StatTotals of(Real x) { return {x, x, x, x * x}; }
  LANEFOLD_ANYWHERE StatTotals operator+(const StatTotals& b) const {
    return {smaller(min, b.min), larger(max, b.max), sum + b.sum, squares + b.squares};
  }
  [[nodiscard]] Values results(std::int64_t n) const {
    const double mean = sum / static_cast<double>(n);
    return {min, max, mean, std::sqrt(squares / static_cast<double>(n) - mean * mean)};
  }
};

/// The first largest element. Add the earlier part on the left.
struct Peak {
  double value = -INFINITY;
  std::int64_t index = -1;

  Peak operator+(const Peak& later) const { return later.value > value ? later : *this; }
  [[nodiscard]] Values results(std::int64_t /*n*/) const { return {static_cast<double>(index)}; }
};

}  // namespace lanefold::bench
