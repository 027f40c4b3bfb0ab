// Element-wise operations: one function per row of base/operations.def, their operators, casts, and
// the sources `full` and `iota`.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lanefold/base/error.hpp"
#include "lanefold/base/operations.hpp"
#include "lanefold/expr.hpp"

namespace lanefold {

/// Multiplies a result by 2^-bits before it is rounded and saturated.
struct Scale {
  int bits;
};
constexpr Scale scale(int bits) { return {bits}; }

/// An operation chosen at run time.
LANEFOLD_API AnyExpr expression(Op op, std::span<const AnyExpr> operands);

namespace detail {

template <Op Which, class... Ts>
constexpr std::optional<DType> static_result() {
  const std::array types{*static_type<Ts>()...};
  return result_type(Which, common_type(Which, types));
}

/// Operands that `Which` takes, as far as their types are known at compile time.
template <Op Which, class... Ts>
concept Accepts = sizeof...(Ts) == arity(Which) && Operands<Ts...> &&
                  (!AllStatic<Ts...> || static_result<Which, Ts...>().has_value());

template <Op Which, class... Ts>
auto call(const Ts&... operands) {
  const std::array<AnyExpr, sizeof...(Ts)> erased{to_expr(operands)...};
  if constexpr (AllStatic<Ts...>) {
    constexpr DType type = *static_result<Which, Ts...>();
    const AnyExpr result = lanefold::expression(Which, erased);
    if (Which == Op::pow && result.dtype() != type) {
      throw Error(ErrorCode::type,
                  "pow: a negative power of integers is a float; give the exponent as one: -1.0");
    }
    return ExprOver<element_t<type>, Ts...>(result);
  } else {
    return lanefold::expression(Which, erased);
  }
}

}  // namespace detail

#define LANEFOLD_OPERATION(name, arity, rule, summary) \
  template <class... Ts>                               \
  requires detail::Accepts<Op::name, Ts...>            \
  auto name(const Ts&... operands) { return detail::call<Op::name>(operands...); }
#include "lanefold/base/operations.def"
#undef LANEFOLD_OPERATION

#define LANEFOLD_UNARY(symbol, name)    \
  template <class A>                    \
  requires detail::Accepts<Op::name, A> \
  auto operator symbol(const A& a) { return detail::call<Op::name>(a); }
#define LANEFOLD_BINARY(symbol, name)      \
  template <class A, class B>              \
  requires detail::Accepts<Op::name, A, B> \
  auto operator symbol(const A& a, const B& b) { return detail::call<Op::name>(a, b); }
LANEFOLD_UNARY(-, negate)
LANEFOLD_UNARY(~, bitwise_not)
LANEFOLD_UNARY(!, logical_not)
LANEFOLD_BINARY(+, add)
LANEFOLD_BINARY(-, sub)
LANEFOLD_BINARY(*, mul)
LANEFOLD_BINARY(/, div)
LANEFOLD_BINARY(<, lt)
LANEFOLD_BINARY(<=, lte)
LANEFOLD_BINARY(==, eq)
LANEFOLD_BINARY(>=, gte)
LANEFOLD_BINARY(>, gt)
LANEFOLD_BINARY(!=, ne)
LANEFOLD_BINARY(&, bitwise_and)
LANEFOLD_BINARY(|, bitwise_or)
LANEFOLD_BINARY(^, bitwise_xor)
LANEFOLD_BINARY(<<, left_shift)
LANEFOLD_BINARY(>>, right_shift)
LANEFOLD_BINARY(&&, logical_and)
LANEFOLD_BINARY(||, logical_or)
#undef LANEFOLD_UNARY
#undef LANEFOLD_BINARY

/// The remainder of integers, which has the sign of `a`, as in C. Floats have `fmod` and `mod`.
template <class A, class B>
requires detail::Accepts<Op::bitwise_and, A, B>
auto operator%(const A& a, const B& b) {
  if constexpr (!detail::AllStatic<A, B>) {
    if (!detail::is_integral(detail::to_expr(a).dtype()) ||
        !detail::is_integral(detail::to_expr(b).dtype()))
      throw Error(ErrorCode::type, "% takes integers; floats have fmod and mod");
  }
  return detail::call<Op::fmod>(a, b);
}

/// Converts each element. Integers wrap; a float is truncated to an integer and saturates, with NaN
/// giving 0; a complex number gives a real type its real part.
LANEFOLD_API AnyExpr cast(const AnyExpr& x, DType type);

template <Element T, std::derived_from<AnyExpr> E>
auto cast(const E& x) {
  return detail::ExprOver<T, E>(cast(x, dtype_of<T>));
}

/// Multiplies by 2^-scale, rounds to nearest with ties to even, and saturates to `type`, once.
LANEFOLD_API AnyExpr saturate_cast(const AnyExpr& x, DType type, Scale by = {});

template <Element T, std::derived_from<AnyExpr> E>
auto saturate_cast(const E& x, Scale by = {}) {
  return detail::ExprOver<T, E>(saturate_cast(x, dtype_of<T>, by));
}

/// `value` broadcast to `shape`. It takes no memory.
LANEFOLD_API AnyExpr full(const Shape& shape, const AnyExpr& value);

template <Element T>
Expr<T> full(const Shape& shape, T value) {
  return Expr<T>(full(shape, Scalar<T>(value)));
}

/// 0, 1, 2 and so on, in row-major order, converted as by `cast`. It takes no memory.
LANEFOLD_API AnyExpr iota(const Shape& shape, DType type);

template <Element T = std::int64_t>
Expr<T> iota(const Shape& shape) {
  return Expr<T>(iota(shape, dtype_of<T>));
}

}  // namespace lanefold
