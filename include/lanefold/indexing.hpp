// Picking elements by index, searching, and joining arrays.
//
//   take(x, indices)   take(x, indices, axis(1))   take_along_axis(x, indices, axis(1))
//   searchsorted(sorted, values)   searchsorted(sorted, values, Side::right)
//   concat({a, b, c})   concat(list, axis(1))
//
// A negative index counts from the end. One that is out of range is an `ErrorCode::index`: on the
// CPU from the call that evaluates it, and on other devices from the next call that waits.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "lanefold/axis.hpp"
#include "lanefold/expr.hpp"

namespace lanefold {

/// Whether a value goes before the elements that equal it, or after them.
enum class Side : std::uint8_t { left, right };

/// The axes of `indices` take the place of `along`. With none, indices count in row-major order.
LANEFOLD_API AnyExpr take(const AnyExpr& x, const AnyExpr& indices,
                          const std::optional<Axis>& along = {});

/// Each line of `x` along the axis has its own line of `indices`, such as `argsort` gives. Both
/// have one rank, and their other axes broadcast. With no axis, `indices` has one, and is flat.
LANEFOLD_API AnyExpr take_along_axis(const AnyExpr& x, const AnyExpr& indices,
                                     const std::optional<Axis>& along = axis(-1));

/// Where each value would go in `sorted`, which has one axis and rises, with any NaN last.
LANEFOLD_API Expr<std::int64_t> searchsorted(const AnyExpr& sorted, const AnyExpr& values,
                                             Side side = Side::left);

/// The parts one after another, in their promoted type. With no axis, each is flattened first.
LANEFOLD_API AnyExpr concat(std::span<const AnyExpr> parts,
                            const std::optional<Axis>& along = axis(0));

template <detail::Typed X>
auto take(const X& x, const AnyExpr& indices, const std::optional<Axis>& along = {}) {
  return Expr<typename X::value_type>(take(static_cast<const AnyExpr&>(x), indices, along));
}

template <detail::Typed X>
auto take_along_axis(const X& x, const AnyExpr& indices,
                     const std::optional<Axis>& along = axis(-1)) {
  return Expr<typename X::value_type>(
      take_along_axis(static_cast<const AnyExpr&>(x), indices, along));
}

template <detail::Constant Value>
Scalar<std::int64_t> searchsorted(const AnyExpr& sorted, const Value& value,
                                  Side side = Side::left) {
  return Scalar<std::int64_t>(searchsorted(sorted, detail::to_expr(value), side));
}

template <std::ranges::forward_range Parts>
requires std::derived_from<std::ranges::range_value_t<Parts>, AnyExpr>
auto concat(const Parts& parts, const std::optional<Axis>& along = axis(0)) {
  using Part = std::ranges::range_value_t<Parts>;
  const std::vector<AnyExpr> all(std::ranges::begin(parts), std::ranges::end(parts));
  AnyExpr result = concat(std::span<const AnyExpr>(all), along);
  if constexpr (detail::Typed<Part>) {
    return Expr<typename Part::value_type>(result);
  } else {
    return result;
  }
}

/// Parts of one class give a typed result.
template <detail::Typed Part>
auto concat(std::initializer_list<Part> parts, const std::optional<Axis>& along = axis(0)) {
  return concat(std::span<const Part>(parts), along);
}

inline AnyExpr concat(std::initializer_list<AnyExpr> parts,
                      const std::optional<Axis>& along = axis(0)) {
  return concat(std::span<const AnyExpr>(parts), along);
}

}  // namespace lanefold
