#include "lanefold/reports.hpp"

#include "runtime/access.hpp"
#include "runtime/numbers.hpp"
#include "stats/reports.hpp"

namespace lanefold {

using detail::Access;
using detail::ReportWriter;

std::vector<Number> detail::read_numbers(const Stream* stream, std::span<const Ref> scalars) {
  const std::vector<AnyExpr> results(scalars.begin(), scalars.end());
  std::vector<std::array<std::uint64_t, 2>> words(results.size());
  std::vector<Reading> readings;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Node& node = *scalars[i];
    if (node.prim == Prim::literal || node.prim == Prim::constant) {
      words[i] = as_scalar(node).bits;
    } else {
      readings.push_back({&results[i], &words[i]});
    }
  }
  read(stream, readings);
  std::vector<Number> numbers;
  numbers.reserve(results.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    numbers.push_back(Number::load(results[i].dtype(), &words[i]));
  return numbers;
}

Description describe(const Stream& stream, const AnyExpr& x) {
  const auto scalars = detail::description_scalars(Access::node(x));
  return ReportWriter::description(detail::read_numbers(&stream, scalars));
}

Description describe(const AnyExpr& x) { return describe(default_stream(x.device()), x); }

Comparison compare(const Stream& stream, const AnyExpr& want, const AnyExpr& got, double atol,
                   double rtol) {
  const auto scalars =
      detail::comparison_scalars(Access::node(want), Access::node(got), atol, rtol);
  return ReportWriter::comparison(detail::read_numbers(&stream, scalars));
}

Comparison compare(const AnyExpr& want, const AnyExpr& got, double atol, double rtol) {
  const Device device = Access::node(want)->place != nullptr ? want.device() : got.device();
  return compare(default_stream(device), want, got, atol, rtol);
}

}  // namespace lanefold
