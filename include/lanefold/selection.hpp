// The elements, or the indices, that pass a test, in order.
#pragma once

#include <concepts>
#include <cstdint>

#include "lanefold/expr.hpp"

namespace lanefold {

class AnySelection;

namespace detail {

/// A selection in the form that the verbs' lists take. It is no operand.
inline const AnyExpr& as_result(const AnySelection& selection);
// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers pass their own arguments
inline const AnyExpr& as_result(const AnyExpr& expr) { return expr; }

}  // namespace detail

/// A result whose length is not known until it is evaluated, so it is no operand. `read` and `eval`
/// wait for it; `into` with a count does not.
class LANEFOLD_API AnySelection {
 public:
  /// See `copy_if`.
  AnySelection(const AnyExpr& x, const AnyExpr& mask);

  [[nodiscard]] DType dtype() const { return result_.dtype(); }
  [[nodiscard]] Device device() const { return result_.device(); }
  /// Its shape if everything is kept. Only the first length can be less.
  [[nodiscard]] const Shape& largest_shape() const { return result_.shape(); }

 private:
  friend const AnyExpr& detail::as_result(const AnySelection& selection);
  friend struct detail::Access;
  AnyExpr result_;
  AnyExpr mask_;
};

inline const AnyExpr& detail::as_result(const AnySelection& selection) { return selection.result_; }

template <Element T>
class Selection : public AnySelection {
 public:
  using value_type = T;
  Selection(const Expr<T>& x, const AnyExpr& mask) : AnySelection(x, mask) {}
};

/// The elements of `x` where `mask`, broadcast to its shape, is not zero, along one axis. If `mask`
/// has one axis and `x` has more, the rows of `x` that it picks.
template <std::derived_from<AnyExpr> X>
auto copy_if(const X& x, const AnyExpr& mask) {
  if constexpr (detail::Typed<X>) {
    return Selection<typename X::value_type>(x, mask);
  } else {
    return AnySelection(x, mask);
  }
}

/// The flat indices at which `mask` is not zero.
LANEFOLD_API Selection<std::int64_t> nonzero(const AnyExpr& mask);

}  // namespace lanefold
