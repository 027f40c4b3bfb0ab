// Callables that are called with expressions.
#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "lanefold/elementwise.hpp"

namespace lanefold::detail {

template <class F>
struct Traced {
  F callable;

  template <class... Args>
  decltype(auto) operator()(Args&&... args) {
    return std::invoke(callable, std::forward<Args>(args)...);
  }
};

/// What a traced `for_each` is given. Assignments convert as they do for an element.
template <Element T>
class TracedElement : public Expr<T> {
 public:
  explicit TracedElement(const Expr<T>& x) : Expr<T>(x) {}

  template <ExprOrConstant Value>
  TracedElement& operator=(const Value& value) {
    Expr<T>::operator=(lanefold::cast<T>(to_expr(value)));
    return *this;
  }

#define LANEFOLD_COMPOUND(assignment, symbol)              \
  template <ExprOrConstant Value>                          \
  TracedElement& operator assignment(const Value& value) { \
    return *this = *this symbol value;                     \
  }
  LANEFOLD_COMPOUND(+=, +)
  LANEFOLD_COMPOUND(-=, -)
  LANEFOLD_COMPOUND(*=, *)
  LANEFOLD_COMPOUND(/=, /)
  LANEFOLD_COMPOUND(&=, &)
  LANEFOLD_COMPOUND(|=, |)
  LANEFOLD_COMPOUND(^=, ^)
  LANEFOLD_COMPOUND(<<=, <<)
  LANEFOLD_COMPOUND(>>=, >>)
#undef LANEFOLD_COMPOUND
};

template <class T, class E>
auto cast_unless_void(const E& x) {
  if constexpr (std::is_void_v<T>) {
    return x;
  } else {
    return lanefold::cast<T>(x);
  }
}

/// What `f` makes of expressions. The standard function objects here need no `traced`.
template <class F, class... Es>
auto trace(Traced<F>& f, Es&... operands) {
  return f(operands...);
}
template <class E>
E trace(std::identity& /*f*/, E& x) {
  return x;
}
template <class T, class A, class B>
auto trace(std::plus<T>& /*f*/, A& a, B& b) {
  return cast_unless_void<T>(a) + cast_unless_void<T>(b);
}
template <class T, class A, class B>
auto trace(std::multiplies<T>& /*f*/, A& a, B& b) {
  return cast_unless_void<T>(a) * cast_unless_void<T>(b);
}

template <class F>
inline constexpr bool is_traceable = std::same_as<F, std::identity>;
template <class F>
inline constexpr bool is_traceable<Traced<F>> = true;
template <class T>
inline constexpr bool is_traceable<std::plus<T>> = true;
template <class T>
inline constexpr bool is_traceable<std::multiplies<T>> = true;

/// Which of Op::add, mul, minimum and maximum makes `result` of `a` and `b`. Throws if none does.
LANEFOLD_API Op recognise_operator(const AnyExpr& result, const AnyExpr& a, const AnyExpr& b);

}  // namespace lanefold::detail
