// Reports, in two halves: the parts to evaluate together, and the report made of their values.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/graph.hpp"
#include "lanefold/base/reports.hpp"

namespace lanefold::detail {

/// Which elements a report covers, as for a statistic.
struct ReportScope {
  Ref mask{};
  std::optional<Dims> axis{};
};

/// With an `axis`, these are the fields themselves, in the order of reports.def. Otherwise they are
/// scalars, whose values `ReportWriter` takes.
std::vector<Ref> description_parts(const Ref& given, const ReportScope& scope = {});
std::vector<Ref> comparison_parts(const Ref& want, const Ref& got, double atol, double rtol,
                                  const ReportScope& scope = {});

struct ReportWriter {
  static Description description(std::span<const Number> values);
  static Comparison comparison(std::span<const Number> values);

  /// The fields of a report, for code that makes one of others.
#define LANEFOLD_DESCRIPTION(name, type, summary) \
  static type& name(Description& report) { return report.name##_; }
#define LANEFOLD_COMPARISON(name, type, summary) \
  static type& name(Comparison& report) { return report.name##_; }
#include "lanefold/base/reports.def"
};

}  // namespace lanefold::detail
