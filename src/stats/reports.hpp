// Reports, in two halves: the scalars to evaluate together, and the report made of their values.
#pragma once

#include <span>
#include <vector>

#include "ir/graph.hpp"
#include "lanefold/base/reports.hpp"

namespace lanefold::detail {

std::vector<Ref> description_scalars(const Ref& given);
std::vector<Ref> comparison_scalars(const Ref& want, const Ref& got, double atol, double rtol);

struct ReportWriter {
  static Description description(std::span<const Number> values);
  static Comparison comparison(std::span<const Number> values);
};

}  // namespace lanefold::detail
