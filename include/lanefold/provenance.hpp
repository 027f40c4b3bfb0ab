// What an array remembers of the recordings that it comes from, so that `io::save` can keep their
// loudness. Nothing here is for users.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lanefold/array.hpp"

namespace lanefold::detail {

struct Provenance {
  std::vector<std::string> sample_formats{};
  std::vector<double> sample_rates{};
  /// The narrowest integer type in which samples were computed before they were stored in an array.
  /// Whether they wrapped can no longer be told.
  std::optional<DType> computed_in{};
};

/// The same elements, in an array that has this provenance.
LANEFOLD_API AnyArray with_provenance(const AnyArray& array, Provenance provenance);

/// That of all the arrays that `expr` reads.
LANEFOLD_API Provenance provenance_of(const AnyExpr& expr);

/// `result`, a new array for the values of `source`, with the provenance of those.
LANEFOLD_API AnyArray inheriting(const AnyArray& result, const AnyExpr& source);

/// A step of an expression, and the same step in int64.
struct NarrowStep {
  AnyExpr result;
  AnyExpr exact;
};

/// The steps of `expr` that compute with samples in an integer type of under 64 bits, and may wrap.
LANEFOLD_API std::vector<NarrowStep> narrow_steps(const AnyExpr& expr);

}  // namespace lanefold::detail
