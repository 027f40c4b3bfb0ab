// Histograms, and counts of labels.
//
//   auto [counts, edges] = histogram(x, options...);
//
// The options, which come in any order, are `bins`, `range`, `mask`, `axis` and `weights`.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "lanefold/statistics.hpp"

namespace lanefold {

inline constexpr std::int64_t max_bins = std::int64_t{1} << 24;

struct HistogramOptions {
  /// How many equal bins; 10 by default.
  std::optional<std::int64_t> bins{};
  /// In place of `bins` and `range`: two or more edges, none below the one before.
  std::optional<std::vector<double>> edges{};
  /// The first and the last edge. By default they are the finite extremes, which takes another
  /// pass.
  std::optional<std::array<double, 2>> range{};
  std::optional<AnyExpr> mask{};
  /// The axes to count over. The bins are the last axis of the counts.
  std::optional<Dims> axis{};
};

/// An element is counted in the last bin whose lower edge it reaches, and the last bin includes its
/// upper edge. NaN and elements outside the edges are left out.
struct AnyHistogram {
  Expr<std::int64_t> counts;
  AnyExpr edges;
};

LANEFOLD_API AnyHistogram histogram(const AnyExpr& x, const HistogramOptions& options);

/// In place of counts, it has the sums of the weights, in the type of their `sum`.
struct WeightedHistogram {
  AnyExpr sums;
  AnyExpr edges;
};

LANEFOLD_API WeightedHistogram histogram(const AnyExpr& x, const HistogramOptions& options,
                                         const AnyExpr& weights);

/// How often each of the integer `labels` occurs, or the float64 sum of its `weights`, for every
/// label from 0 to the largest, and at least `minlength`. It reads the labels at once, to find how
/// many results there are; `sum` by `groups` does not.
LANEFOLD_API AnyExpr bincount(const AnyExpr& labels, const std::optional<AnyExpr>& weights = {},
                              std::int64_t minlength = 0);

/// Its edges are float64, or float32 for equal bins of narrower floats.
template <Element Edge>
struct Histogram {
  Expr<std::int64_t> counts;
  Expr<Edge> edges;
};

struct Bins {
  std::int64_t count;
};
struct Edges {
  std::vector<double> values;
};
struct Range {
  std::array<double, 2> ends;
};
constexpr Bins bins(std::int64_t count) { return {count}; }
inline Edges bins(std::vector<double> edges) { return {std::move(edges)}; }
inline Edges bins(std::initializer_list<double> edges) { return {edges}; }
constexpr Range range(double first, double last) { return {{first, last}}; }

namespace detail {

inline void set_option(HistogramOptions& options, Bins bins) { options.bins = bins.count; }
inline void set_option(HistogramOptions& options, const Edges& edges) {
  options.edges = edges.values;
}
inline void set_option(HistogramOptions& options, Range range) { options.range = range.ends; }
inline void set_option(HistogramOptions& options, const Mask& mask) { options.mask = mask.keep; }
inline void set_option(HistogramOptions& options, const Axis& axis) { options.axis = axis.values; }

inline void set_option(HistogramOptions& /*options*/, const Weights& /*weights*/) {}

template <class T>
concept HistogramOption = requires(HistogramOptions options, T option) {
  set_option(options, option);
};

/// The type of the edges of equal bins.
constexpr DType edge_type(DType elements) {
  return is_float(elements) ? promote_real(elements, DType::float32) : DType::float64;
}

}  // namespace detail

template <std::derived_from<AnyExpr> X, detail::HistogramOption... Options>
auto histogram(const X& x, const Options&... given) {
  HistogramOptions options;
  (detail::set_option(options, given), ...);
  if constexpr ((std::same_as<Options, Weights> || ...)) {
    return histogram(x, options, std::get<const Weights&>(std::tie(given...)).values);
  } else {
    AnyHistogram result = histogram(static_cast<const AnyExpr&>(x), options);
    if constexpr ((std::same_as<Options, Edges> || ...)) {
      return Histogram<double>{result.counts, Expr<double>(result.edges)};
    } else if constexpr (detail::Typed<X>) {
      using Edge = element_t<detail::edge_type(dtype_of<typename X::value_type>)>;
      return Histogram<Edge>{result.counts, Expr<Edge>(result.edges)};
    } else {
      return result;
    }
  }
}

}  // namespace lanefold
