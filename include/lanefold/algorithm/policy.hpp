// What the execution policies share.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "lanefold/base/elements.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/iterator.hpp"

namespace lanefold::detail {

/// A policy derives from this, and has these members for ranges of `n` elements:
///
///   for_each(n, first, f)
///   transform(n, out, f, inputs...)
///   reduce(n, init, op, term, inputs...)
///   scan(n, first, out, optional init, op, Inclusive or Exclusive), which works in init's type
///   copy_if(n, first, out, keep), which returns the count
struct PolicyBase {};

template <class P>
concept Policy = std::derived_from<P, PolicyBase>;

using Inclusive = std::false_type;
using Exclusive = std::true_type;

template <class It>
using ValueOf = typename std::iterator_traits<It>::value_type;

/// A narrow float counts as `float`; the language would let it become an integer.
template <class T>
inline constexpr bool counts_as_float = false;
template <DType Type>
inline constexpr bool counts_as_float<NarrowFloat<Type>> = true;
template <class T>
using Widened = std::conditional_t<counts_as_float<T>, float, T>;

template <class A, class B>
concept HaveCommonType = requires {
  typename std::common_type_t<Widened<A>, Widened<B>>;
};

template <class Init, class Term>
struct TotalFor : std::type_identity<Init> {};
template <class Init, class Term>
requires(!std::same_as<Init, Term> && HaveCommonType<Init, Term>) struct TotalFor<Init, Term>
    : std::common_type<Widened<Init>, Widened<Term>> {
};

/// The common type of an initial value and the terms; if they have none, the initial value's.
template <class Init, class Term>
using TotalOf = typename TotalFor<Init, std::remove_cvref_t<Term>>::type;

template <class Init, class F, class... Ins>
using ReductionOf = TotalOf<Init, std::invoke_result_t<F&, ValueOf<Ins>&...>>;

template <class In, class Init>
auto scan_start(Init init) {
  using T = TotalOf<Init, ValueOf<In>>;
  return std::optional<T>(static_cast<T>(std::move(init)));
}

template <class Combine, class T>
concept PlainSum = std::same_as<Combine, std::plus<>> || std::same_as<Combine, std::plus<T>>;

template <class Combine, class T>
concept PlainProduct =
    std::same_as<Combine, std::multiplies<>> || std::same_as<Combine, std::multiplies<T>>;

template <class It>
std::ptrdiff_t length(const It& first, const It& last) {
  const auto n = static_cast<std::ptrdiff_t>(last - first);
  if (n < 0) throw Error(ErrorCode::invalid_argument, "the range ends before it begins");
  return n;
}

/// The address of `n` elements. Throws unless the array has them, on `device`.
template <class T>
T* checked_address(const Iterator<T>& first, std::ptrdiff_t n, const Device& device) {
  if (first.device() != device) {
    throw Error(ErrorCode::device_mismatch, "the array is on " + first.device().name() +
                                                " and the algorithm runs on " + device.name());
  }
  if (n > first.room()) {
    throw Error(ErrorCode::shape, "the algorithm needs " + std::to_string(n) +
                                      " elements and the array has " +
                                      std::to_string(first.room()));
  }
  return first.address();
}

/// An array's iterator as a checked pointer, and any other as it is.
template <class It>
It unwrapped(const It& first, std::ptrdiff_t /*n*/, const Device& /*device*/ = {}) {
  return first;
}
template <class T>
T* unwrapped(const Iterator<T>& first, std::ptrdiff_t n, const Device& device = {}) {
  return checked_address(first, n, device);
}

/// Whether both are at one element. Iterators that cannot be compared are not.
template <class In, class Out>
bool is_in_place(const In& first, const Out& out) {
  if constexpr (std::contiguous_iterator<In> && std::contiguous_iterator<Out>) {
    return static_cast<const void*>(std::to_address(first)) == std::to_address(out);
  } else if constexpr (std::equality_comparable_with<In, Out>) {
    return first == out;
  } else {
    return false;
  }
}

}  // namespace lanefold::detail
