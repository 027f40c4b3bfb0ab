// Order statistics and sorting, of any real type.
//
//   quantile(x, 0.99, options...)   quantile(x, {0.25, 0.75}, options...)   median(x, options...)
//   auto [values, indices] = top_k(x, k, options...);
//   sort(x, options...)   argsort(x, options...)
//
// Options come in any order. NaN counts as largest, -0 equals +0, and equal elements keep their
// order.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <type_traits>

#include "lanefold/base/order.hpp"
#include "lanefold/statistics.hpp"

namespace lanefold {

inline constexpr std::int64_t max_levels = std::int64_t{1} << 20;

/// The methods as options. Each is a type because the result type follows it.
namespace method {
template <QuantileMethod Which>
using Option = std::integral_constant<QuantileMethod, Which>;
inline constexpr Option<QuantileMethod::linear> linear;
inline constexpr Option<QuantileMethod::lower> lower;
inline constexpr Option<QuantileMethod::higher> higher;
inline constexpr Option<QuantileMethod::nearest> nearest;
inline constexpr Option<QuantileMethod::midpoint> midpoint;
}  // namespace method

/// Makes `top_k` give the smallest elements.
struct Smallest {};
inline constexpr Smallest smallest;

/// Makes `sort` and `argsort` put the largest element first.
struct Descending {};
inline constexpr Descending descending;

struct QuantileOptions {
  QuantileMethod method = QuantileMethod::linear;
  std::optional<AnyExpr> mask{};
  std::optional<Dims> axis{};
  bool keepdims = false;
};

struct TopKOptions {
  bool largest = true;
  /// Where it keeps fewer than k elements, the other values are NaN or 0, and their indices -1.
  std::optional<AnyExpr> mask{};
  /// One axis. With none, the results have one axis, and the indices are flat.
  std::optional<Dims> axis{};
};

struct SortOptions {
  /// One axis. With none, all the elements are sorted into one axis.
  std::optional<Dims> axis = Dims(-1);
  bool descending = false;
};

struct AnyTopK {
  AnyExpr values;
  Expr<std::int64_t> indices;
};

template <Element T>
struct TopK {
  Expr<T> values;
  Expr<std::int64_t> indices;
};

/// Exact on any data; `x` is not stored. Any NaN that the mask keeps makes the result NaN.
LANEFOLD_API AnyExpr quantile(const AnyExpr& x, double level, const QuantileOptions& options);
/// The levels make the first axis of the result.
LANEFOLD_API AnyExpr quantile(const AnyExpr& x, std::span<const double> levels,
                              const QuantileOptions& options);
LANEFOLD_API AnyExpr median(const AnyExpr& x, const QuantileOptions& options);
LANEFOLD_API AnyTopK top_k(const AnyExpr& x, std::int64_t k, const TopKOptions& options);
LANEFOLD_API AnyExpr sort(const AnyExpr& x, const SortOptions& options);
LANEFOLD_API Expr<std::int64_t> argsort(const AnyExpr& x, const SortOptions& options);

namespace detail {

template <QuantileMethod Which>
void set_option(QuantileOptions& options, method::Option<Which> /*method*/) {
  options.method = Which;
}
inline void set_option(QuantileOptions& options, const Mask& mask) { options.mask = mask.keep; }
inline void set_option(QuantileOptions& options, const Axis& axis) { options.axis = axis.values; }
inline void set_option(QuantileOptions& options, KeepDims /*keep*/) { options.keepdims = true; }
inline void set_option(TopKOptions& options, Smallest /*smallest*/) { options.largest = false; }
inline void set_option(TopKOptions& options, const Mask& mask) { options.mask = mask.keep; }
inline void set_option(TopKOptions& options, const Axis& axis) { options.axis = axis.values; }
inline void set_option(SortOptions& options, Descending /*down*/) { options.descending = true; }
inline void set_option(SortOptions& options, const Axis& axis) { options.axis = axis.values; }

template <class T, class Options>
concept OptionIn = requires(Options options, T option) {
  set_option(options, option);
};

template <class Options, class... Given>
Options options_of(const Given&... given) {
  Options options;
  (set_option(options, given), ...);
  return options;
}

template <class Option>
inline constexpr bool picks_an_element = false;
template <QuantileMethod Which>
inline constexpr bool picks_an_element<method::Option<Which>> = !interpolates(Which);

/// With the type of a quantile of `X`, if that is known.
template <class X, class... Options>
auto typed_quantile(const AnyExpr& result) {
  if constexpr (Typed<X>) {
    constexpr bool picks = (picks_an_element<Options> || ...);
    using T = element_t<quantile_type(dtype_of<typename X::value_type>, !picks)>;
    return Reduced<T, Options...>(result);
  } else {
    return result;
  }
}

}  // namespace detail

template <std::derived_from<AnyExpr> X, detail::OptionIn<QuantileOptions>... Options>
auto quantile(const X& x, double level, const Options&... given) {
  return detail::typed_quantile<X, Options...>(
      quantile(x, level, detail::options_of<QuantileOptions>(given...)));
}

template <std::derived_from<AnyExpr> X, detail::OptionIn<QuantileOptions>... Options>
auto quantile(const X& x, std::span<const double> levels, const Options&... given) {
  return detail::typed_quantile<X, Axis, Options...>(
      quantile(x, levels, detail::options_of<QuantileOptions>(given...)));
}

template <std::derived_from<AnyExpr> X, detail::OptionIn<QuantileOptions>... Options>
auto quantile(const X& x, std::initializer_list<double> levels, const Options&... given) {
  return quantile(x, std::span<const double>(levels), given...);
}

template <std::derived_from<AnyExpr> X, detail::OptionIn<QuantileOptions>... Options>
auto median(const X& x, const Options&... given) {
  return detail::typed_quantile<X, Options...>(
      median(x, detail::options_of<QuantileOptions>(given...)));
}

template <std::derived_from<AnyExpr> X, detail::OptionIn<TopKOptions>... Options>
auto top_k(const X& x, std::int64_t k, const Options&... given) {
  AnyTopK result = top_k(x, k, detail::options_of<TopKOptions>(given...));
  if constexpr (detail::Typed<X>) {
    using T = typename X::value_type;
    return TopK<T>{Expr<T>(result.values), result.indices};
  } else {
    return result;
  }
}

template <std::derived_from<AnyExpr> X, detail::OptionIn<SortOptions>... Options>
auto sort(const X& x, const Options&... given) {
  AnyExpr result = sort(x, detail::options_of<SortOptions>(given...));
  if constexpr (detail::Typed<X>) {
    return Expr<typename X::value_type>(result);
  } else {
    return result;
  }
}

template <std::derived_from<AnyExpr> X, detail::OptionIn<SortOptions>... Options>
Expr<std::int64_t> argsort(const X& x, const Options&... given) {
  return argsort(x, detail::options_of<SortOptions>(given...));
}

}  // namespace lanefold
