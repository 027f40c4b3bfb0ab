// Where two arrays of one shape differ, by the rule of `lanefold::compare`.
#pragma once

#include <utility>
#include <vector>

#include "lanefold/array.hpp"

namespace lanefold::cli {

/// Orders errors: as a float64, and then by the digits of an integer, which that may have lost.
using Severity = std::pair<double, std::uint64_t>;
Severity severity_of(const Number& error);

struct Mismatch {
  /// Flat and row-major.
  std::int64_t index;
  /// The index along each axis.
  Dims position;
  Number want;
  Number got;
  /// Exact for integers, and infinite if either value is not finite.
  Number error;
};

struct Mismatches {
  AnyArray want;
  AnyArray got;
  double atol;
  double rtol;

  /// Up to `count` of them, by falling error and then by index.
  [[nodiscard]] std::vector<Mismatch> worst(std::size_t count) const;

  /// A field with two axes: 0 where the elements match, and from 1/4 to 1 as the error grows.
  [[nodiscard]] AnyExpr picture() const;
};

}  // namespace lanefold::cli
