#include "stats/reports.hpp"

#include "runtime/access.hpp"

namespace lanefold {
namespace {

using detail::Access;
using detail::ReportWriter;

detail::Evaluator evaluator(const Stream& stream) {
  return [&stream](std::span<const detail::Ref> scalars) {
    const std::vector<AnyExpr> results(scalars.begin(), scalars.end());
    std::vector<std::array<std::uint64_t, 2>> words(results.size());
    std::vector<detail::Reading> readings;
    for (std::size_t i = 0; i < results.size(); ++i) readings.push_back({&results[i], &words[i]});
    detail::read(&stream, readings);
    std::vector<Number> numbers;
    for (std::size_t i = 0; i < results.size(); ++i)
      numbers.push_back(Number::load(results[i].dtype(), &words[i]));
    return numbers;
  };
}

}  // namespace

Description describe(const Stream& stream, const AnyExpr& x) {
  return ReportWriter::describe(Access::node(x), evaluator(stream));
}

Description describe(const AnyExpr& x) { return describe(default_stream(x.device()), x); }

Comparison compare(const Stream& stream, const AnyExpr& want, const AnyExpr& got, double atol,
                   double rtol) {
  return ReportWriter::compare(Access::node(want), Access::node(got), atol, rtol,
                               evaluator(stream));
}

Comparison compare(const AnyExpr& want, const AnyExpr& got, double atol, double rtol) {
  const Device device = Access::node(want)->place != nullptr ? want.device() : got.device();
  return compare(default_stream(device), want, got, atol, rtol);
}

}  // namespace lanefold
