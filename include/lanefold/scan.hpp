// Running results over the elements in row-major order, or along one axis.
//
//   inclusive_scan<Result>(x, init, options...)    exclusive_scan<Result>(x, init, options...)
//
// The options are an `Op` and an `axis`. They and `Result` may be left out, and so may the `init`
// of an inclusive scan. The result has one axis, or with `axis` the shape of `x`, and by default
// the type that `sum` would give, promoted with that of `init`.
#pragma once

#include <optional>
#include <type_traits>

#include "lanefold/axis.hpp"
#include "lanefold/base/operations.hpp"
#include "lanefold/base/statistics.hpp"
#include "lanefold/expr.hpp"

namespace lanefold {

struct ScanOptions {
  /// Op::add, mul, minimum or maximum. Pairs can only be added.
  Op op = Op::add;
  /// Whether each result leaves its own element out.
  bool exclusive = false;
  /// A scalar that comes before the first element; by default, one that changes nothing.
  std::optional<AnyExpr> init{};
  std::optional<DType> dtype{};
  /// One axis, along which each line is scanned on its own.
  std::optional<Dims> axis{};
};

/// A scan chosen at run time.
LANEFOLD_API AnyExpr scan(const AnyExpr& x, const ScanOptions& options = {});

namespace detail {

inline void set_option(ScanOptions& options, Op op) { options.op = op; }
inline void set_option(ScanOptions& options, const Axis& axis) { options.axis = axis.values; }

template <class T>
concept ScanOption = std::same_as<T, Op> || std::same_as<T, Axis>;

template <class... Options>
ScanOptions scan_options(bool exclusive, const Options&... given) {
  ScanOptions options{.exclusive = exclusive};
  (set_option(options, given), ...);
  return options;
}

template <class Result, class X, class... Init>
// NOLINTNEXTLINE(performance-unnecessary-value-param): most instances change `options`
auto typed_scan(const X& x, ScanOptions options, const Init&... init) {
  ((options.init = to_expr(init)), ...);
  if constexpr (!std::is_void_v<Result>) {
    options.dtype = dtype_of<Result>;
    return Expr<Result>(lanefold::scan(x, options));
  } else if constexpr (AllStatic<X, Init...>) {
    return Expr<element_t<scan_type(static_type<X>()->type, static_type<Init>()...)>>(
        lanefold::scan(x, options));
  } else {
    return lanefold::scan(x, options);
  }
}

}  // namespace detail

template <class Result = void, std::derived_from<AnyExpr> X, detail::ScanOption... Options>
auto inclusive_scan(const X& x, const Options&... options) {
  return detail::typed_scan<Result>(x, detail::scan_options(false, options...));
}

template <class Result = void, std::derived_from<AnyExpr> X, detail::ExprOrConstant Init,
          detail::ScanOption... Options>
auto inclusive_scan(const X& x, const Init& init, const Options&... options) {
  return detail::typed_scan<Result>(x, detail::scan_options(false, options...), init);
}

template <class Result = void, std::derived_from<AnyExpr> X, detail::ExprOrConstant Init,
          detail::ScanOption... Options>
auto exclusive_scan(const X& x, const Init& init, const Options&... options) {
  return detail::typed_scan<Result>(x, detail::scan_options(true, options...), init);
}

}  // namespace lanefold
