// Reports: the usual questions about one array, or two, answered at once in one pass.
#pragma once

#include "lanefold/base/reports.hpp"
#include "lanefold/expr.hpp"
#include "lanefold/stream.hpp"

namespace lanefold {

LANEFOLD_API Description describe(const AnyExpr& x);
LANEFOLD_API Description describe(const Stream& stream, const AnyExpr& x);

/// Compares arrays of equal shapes and any two element types. Integers differ exactly. Two NaNs, or
/// the same infinity, are equal and add nothing; any other pair that is not finite is a mismatch.
LANEFOLD_API Comparison compare(const AnyExpr& want, const AnyExpr& got, double atol = 0,
                                double rtol = 0);
LANEFOLD_API Comparison compare(const Stream& stream, const AnyExpr& want, const AnyExpr& got,
                                double atol = 0, double rtol = 0);

}  // namespace lanefold
