#include "lanefold/reports.hpp"

#include "ir/interrupt.hpp"
#include "lanefold/binding.hpp"
#include "runtime/access.hpp"
#include "runtime/numbers.hpp"
#include "stats/reports.hpp"

namespace lanefold {

using detail::Access;
using detail::NumberReader;
using detail::Ref;
using detail::ReportWriter;

Description describe(const Stream& stream, const AnyExpr& x) {
  const auto formula = [](std::span<const Ref> operands, NumberReader::Settings /*none*/) {
    return detail::description_parts(operands[0]);
  };
  auto& reader = detail::per_call<NumberReader, Description>();
  return ReportWriter::description(reader.read(stream, formula, {&Access::node(x), 1}));
}

Description describe(const AnyExpr& x) { return describe(default_stream(x.device()), x); }

Comparison compare(const Stream& stream, const AnyExpr& want, const AnyExpr& got, double atol,
                   double rtol) {
  const auto formula = [](std::span<const Ref> operands, NumberReader::Settings tolerances) {
    return detail::comparison_parts(operands[0], operands[1], tolerances[0], tolerances[1]);
  };
  auto& reader = detail::per_call<NumberReader, Comparison>();
  const std::array operands{Access::node(want), Access::node(got)};
  return ReportWriter::comparison(reader.read(stream, formula, operands, {atol, rtol}));
}

Comparison compare(const AnyExpr& want, const AnyExpr& got, double atol, double rtol) {
  const Device device = Access::node(want)->place != nullptr ? want.device() : got.device();
  return compare(default_stream(device), want, got, atol, rtol);
}

namespace detail {

std::vector<AnyExpr> report_parts(const ReportRequest& request) {
  const ReportScope scope{node_or_null(request.mask), request.axis};
  const Ref& first = Access::node(request.operands.front());
  const std::vector<Ref> parts =
      request.operands.size() == 1 ? description_parts(first, scope)
                                   : comparison_parts(first, Access::node(request.operands.back()),
                                                      request.atol, request.rtol, scope);
  return {parts.begin(), parts.end()};
}

Description description_of(std::span<const Number> values) {
  return ReportWriter::description(values);
}
Comparison comparison_of(std::span<const Number> values) {
  return ReportWriter::comparison(values);
}

}  // namespace detail
}  // namespace lanefold
