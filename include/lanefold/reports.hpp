// Reports: the usual questions about one array, or two, answered at once in one pass.
//
// Each has one accessor per row of base/reports.def.
#pragma once

#include <cstdint>
#include <string_view>

#include "lanefold/expr.hpp"
#include "lanefold/stream.hpp"

namespace lanefold {
namespace detail {
struct ReportWriter;
}

#define LANEFOLD_ACCESSOR(name, type, summary) \
  [[nodiscard]] type name() const { return name##_; }
#define LANEFOLD_VISIT(name, type, summary) visitor(std::string_view(#name), Number(name##_));
#define LANEFOLD_MEMBER(name, type, summary) type name##_{};

class Description {
 public:
#define LANEFOLD_DESCRIPTION LANEFOLD_ACCESSOR
#include "lanefold/base/reports.def"

  /// Calls `visitor(name, Number)` for each field, in order.
  template <class Visitor>
  void for_each_field(Visitor&& visitor) const {
#define LANEFOLD_DESCRIPTION LANEFOLD_VISIT
#include "lanefold/base/reports.def"
  }

 private:
  friend struct detail::ReportWriter;
#define LANEFOLD_DESCRIPTION LANEFOLD_MEMBER
#include "lanefold/base/reports.def"
};

class Comparison {
 public:
#define LANEFOLD_COMPARISON LANEFOLD_ACCESSOR
#include "lanefold/base/reports.def"

  /// Calls `visitor(name, Number)` for each field, in order.
  template <class Visitor>
  void for_each_field(Visitor&& visitor) const {
#define LANEFOLD_COMPARISON LANEFOLD_VISIT
#include "lanefold/base/reports.def"
  }

 private:
  friend struct detail::ReportWriter;
#define LANEFOLD_COMPARISON LANEFOLD_MEMBER
#include "lanefold/base/reports.def"
};

#undef LANEFOLD_ACCESSOR
#undef LANEFOLD_VISIT
#undef LANEFOLD_MEMBER

LANEFOLD_API Description describe(const AnyExpr& x);
LANEFOLD_API Description describe(const Stream& stream, const AnyExpr& x);

/// Compares arrays of equal shapes and any two element types. Integers differ exactly. Two NaNs, or
/// the same infinity, are equal and add nothing; any other pair that is not finite is a mismatch.
LANEFOLD_API Comparison compare(const AnyExpr& want, const AnyExpr& got, double atol = 0,
                                double rtol = 0);
LANEFOLD_API Comparison compare(const Stream& stream, const AnyExpr& want, const AnyExpr& got,
                                double atol = 0, double rtol = 0);

}  // namespace lanefold
