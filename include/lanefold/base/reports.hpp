// What `describe` and `compare` give. Each has one accessor per row of reports.def.
#pragma once

#include <cstdint>
#include <string_view>

#include "lanefold/base/number.hpp"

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

}  // namespace lanefold
