#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/graph.hpp"
#include "lanefold/reports.hpp"

namespace lanefold::detail {

/// Evaluates scalars together.
using Evaluator = std::function<std::vector<Number>(std::span<const Ref>)>;

struct ReportWriter {
  static Description describe(const Ref& given, const Evaluator& evaluate);
  static Comparison compare(const Ref& want, const Ref& got, double atol, double rtol,
                            const Evaluator& evaluate);
};

}  // namespace lanefold::detail
