// The policy `seq`, whose loops are also what `par` runs on each chunk.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "lanefold/algorithm/policy.hpp"

namespace lanefold::detail {

/// Running totals that give results of type `T`.
template <class T, class Combine>
struct Running {
  /// A plain sum or product of floats is carried in double, where small terms are not lost.
  static constexpr bool widens =
      std::same_as<Widened<T>, float> && (PlainSum<Combine, T> || PlainProduct<Combine, T>);
  using Carry = std::conditional_t<widens, double, T>;

  Combine& op;

  template <class Term>
  void add(Carry& total, Term&& term) const {
    if constexpr (widens && PlainSum<Combine, T>) {
      total += static_cast<double>(term);
    } else if constexpr (widens) {
      total *= static_cast<double>(term);
    } else {
      total = static_cast<T>(std::invoke(op, std::move(total), std::forward<Term>(term)));
    }
  }

  template <class F, class... Ins>
  Carry fold(Carry total, std::ptrdiff_t n, F& term, Ins... inputs) const {
    for (std::ptrdiff_t i = 0; i < n; ++i) add(total, std::invoke(term, inputs[i]...));
    return total;
  }

  /// Each element is read before its result is written, so `out` may be `first`.
  template <class In, class Out, bool Excludes>
  void scan(std::optional<Carry> start, std::ptrdiff_t n, In first, Out out,
            std::bool_constant<Excludes> /*kind*/) const {
    if (n == 0) return;
    std::ptrdiff_t i = start ? 0 : 1;
    Carry total = start ? std::move(*start) : static_cast<Carry>(*first);
    if (i == 1) *out = static_cast<T>(total);
    for (; i < n; ++i) {
      if constexpr (Excludes) {
        T before = static_cast<T>(total);
        if (i + 1 < n) add(total, first[i]);  // the whole total is no result, and might overflow
        out[i] = std::move(before);
      } else {
        add(total, first[i]);
        out[i] = static_cast<T>(total);
      }
    }
  }
};

struct Sequenced : PolicyBase {
  template <class It, class F>
  static void for_each(std::ptrdiff_t n, It first, F& f) {
    const auto elements = detail::unwrapped(first, n);
    for (std::ptrdiff_t i = 0; i < n; ++i) static_cast<void>(std::invoke(f, elements[i]));
  }

  template <class Out, class F, class... Ins>
  static void transform(std::ptrdiff_t n, Out out, F& f, Ins... inputs) {
    [&](auto target, auto... sources) {
      for (std::ptrdiff_t i = 0; i < n; ++i) target[i] = std::invoke(f, sources[i]...);
    }(detail::unwrapped(out, n), detail::unwrapped(inputs, n)...);
  }

  template <class Init, class Combine, class F, class... Ins>
  static auto reduce(std::ptrdiff_t n, Init init, Combine& op, F& term, Ins... inputs) {
    using T = ReductionOf<Init, F, Ins...>;
    return static_cast<T>(Running<T, Combine>{op}.fold(static_cast<T>(std::move(init)), n, term,
                                                       detail::unwrapped(inputs, n)...));
  }

  template <class In, class Out, class T, class Combine, class Kind>
  static void scan(std::ptrdiff_t n, In first, Out out, std::optional<T> init, Combine& op,
                   Kind kind) {
    Running<T, Combine>{op}.scan(std::move(init), n, detail::unwrapped(first, n),
                                 detail::unwrapped(out, n), kind);
  }

  template <class In, class Out, class Test>
  static std::ptrdiff_t copy_if(std::ptrdiff_t n, In first, Out out, Test& keep) {
    const auto elements = detail::unwrapped(first, n);
    std::ptrdiff_t count = 0;
    for (std::ptrdiff_t i = 0; i < n; ++i) {
      if (!std::invoke(keep, elements[i])) continue;
      detail::unwrapped(out, count + 1)[count] = elements[i];
      ++count;
    }
    return count;
  }
};

}  // namespace lanefold::detail
