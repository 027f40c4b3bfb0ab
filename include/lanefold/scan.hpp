// Running results over the elements in row-major order.
//
//   inclusive_scan<Result>(x, init, op)    exclusive_scan<Result>(x, init, op)
//
// `Result` and `op` may be left out, and so may the `init` of an inclusive scan. The result has one
// axis and, by default, the type that `sum` would give, promoted with that of `init`.
#pragma once

#include <optional>
#include <type_traits>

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
};

/// A scan chosen at run time.
LANEFOLD_API AnyExpr scan(const AnyExpr& x, const ScanOptions& options = {});

namespace detail {

constexpr DType scan_type(DType x, std::optional<OperandType> init = {}) {
  const OperandType total{*result_type(Stat::sum, std::array{OperandType{x}})};
  return init ? promote(total, *init).type : total.type;
}

template <class Result, class X, class... Init>
auto typed_scan(const X& x, Op op, bool exclusive, const Init&... init) {
  ScanOptions options{op, exclusive, {to_expr(init)...}};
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

template <class Result = void, std::derived_from<AnyExpr> X>
auto inclusive_scan(const X& x, Op op = Op::add) {
  return detail::typed_scan<Result>(x, op, false);
}

template <class Result = void, std::derived_from<AnyExpr> X, detail::ExprOrConstant Init>
auto inclusive_scan(const X& x, const Init& init, Op op = Op::add) {
  return detail::typed_scan<Result>(x, op, false, init);
}

template <class Result = void, std::derived_from<AnyExpr> X, detail::ExprOrConstant Init>
auto exclusive_scan(const X& x, const Init& init, Op op = Op::add) {
  return detail::typed_scan<Result>(x, op, true, init);
}

}  // namespace lanefold
