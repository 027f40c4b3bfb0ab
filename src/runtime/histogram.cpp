#include "lanefold/histogram.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "ir/fail.hpp"
#include "ir/ranges.hpp"
#include "lanefold/verbs.hpp"
#include "runtime/access.hpp"
#include "stats/histogram.hpp"

namespace lanefold {
namespace {

using namespace detail;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorCode::invalid_argument, "histogram: ", parts...);
}

Domain domain_of(const Ref& x, const HistogramOptions& options) {
  if (is_pair(x->type)) fail(ErrorCode::type, "histogram does not take ", x->type);
  const ReductionAxes along =
      ReductionAxes::of("histogram", options.axis, x->shape.rank(), ReductionAxes::Rest::dropped);
  return Domain::of("histogram", x, node_or_null(options.mask), along);
}

void check_bins(std::int64_t bins) {
  if (bins < 1 || bins > max_bins) refuse("there must be 1 to ", max_bins, " bins, not ", bins);
}

AnyHistogram by_edges(const Domain& domain, const Ref& x, const std::vector<double>& edges) {
  if (edges.size() < 2) refuse("there must be two edges or more, not ", edges.size());
  check_bins(std::ssize(edges) - 1);
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (std::isnan(edges[i])) refuse("edge ", i, " is NaN");
    if (i > 0 && edges[i] < edges[i - 1]) {
      refuse("the edges are not sorted: edge ", i, " is ", Number(edges[i]), ", after ",
             Number(edges[i - 1]));
    }
    digest = (digest ^ digest >> 29 ^ std::bit_cast<std::uint64_t>(edges[i])) * 0x9E3779B97F4A7C15U;
  }
  const AnyArray held = copy_to(Access::device(domain.place_with(x)), view(edges));
  return {Expr<std::int64_t>(
              AnyExpr(count_by_edges(domain, x, Access::node(held), edges.back(), digest))),
          held};
}

/// Plain bounds take the elements' float type, and a range of one value is widened as in NumPy.
std::array<double, 2> checked_range(std::array<double, 2> range, DType elements) {
  const auto [first, last] = range;
  const double largest = format_of(edge_type(elements)).largest;
  if (!(std::fabs(first) <= largest && std::fabs(last) <= largest)) {
    refuse("the range ", Number(first), " to ", Number(last), " is not finite in ",
           edge_type(elements));
  }
  if (first > last)
    refuse("the range starts at ", Number(first), ", after its end at ", Number(last));
  for (double& end : range) {
    if (is_narrow_float(elements) && std::fabs(end) <= format_of(elements).largest)
      end = half_value(elements, half_from(elements, end));
  }
  return range[0] == range[1] ? std::array{range[0] - 0.5, range[1] + 0.5} : range;
}

}  // namespace

AnyHistogram histogram(const AnyExpr& x, const HistogramOptions& options) {
  const Ref elements = strong(Access::node(x));
  const Domain domain = domain_of(elements, options);
  if (options.edges) {
    if (options.bins || options.range)
      refuse("with edges, it takes no number of bins and no range");
    return by_edges(domain, elements, *options.edges);
  }
  const std::int64_t bins = options.bins.value_or(10);
  check_bins(bins);
  const auto range =
      options.range ? std::optional(checked_range(*options.range, x.dtype())) : std::nullopt;
  const auto [counts, edges] = equal_bins(domain, elements, edge_type(x.dtype()), bins, range);
  return {Expr<std::int64_t>(AnyExpr(counts)), AnyExpr(edges)};
}

WeightedHistogram histogram(const AnyExpr& x, const HistogramOptions& options,
                            const AnyExpr& weights) {
  const Ref each = strong(Access::node(weights));
  check_weights("histogram", each, Access::node(x));
  const AnyHistogram plain = histogram(x, options);
  return {AnyExpr(weighted({Access::node(plain.counts), Access::node(plain.edges)}, each)),
          plain.edges};
}

AnyExpr bincount(const AnyExpr& labels, const std::optional<AnyExpr>& weights,
                 std::int64_t minlength) {
  if (!is_integral(labels.dtype()))
    fail(ErrorCode::type, "bincount: labels are integers, not ", labels.dtype());
  if (labels.rank() != 1)
    fail(ErrorCode::shape, "bincount: labels have one axis, not shape ", labels.shape());
  if (weights) check_weights("bincount", strong(Access::node(*weights)), Access::node(labels));
  if (minlength < 0 || minlength > max_group_states) {
    fail(ErrorCode::invalid_argument, "bincount: minlength must be from 0 to ", max_group_states,
         ", not ", minlength);
  }
  std::int64_t count = minlength;
  if (labels.size() > 0) {
    const auto ends = read(std::vector<AnyExpr>{saturate_cast(min(labels), DType::int64),
                                                saturate_cast(max(labels), DType::int64)});
    const auto low = ends[0].item().as<std::int64_t>();
    const auto high = ends[1].item().as<std::int64_t>();
    if (low < 0) fail(ErrorCode::invalid_argument, "bincount: a label is negative: ", low);
    if (high >= max_group_states)
      fail(ErrorCode::invalid_argument, "bincount: a label is not below the limit of ",
           max_group_states);
    count = std::max(count, high + 1);
  }
  const AnyExpr each = weights ? weights->broadcast_to(labels.shape())
                               : AnyExpr(expand(make_literal(1, DType::bool_), labels.shape()));
  const AnyExpr sums = expression(Stat::sum, std::array{each},
                                  {.dtype = weights ? DType::float64 : DType::int64,
                                   .by = groups(labels, std::max<std::int64_t>(count, 1))});
  return sums.slice(0, 0, count);
}

}  // namespace lanefold
