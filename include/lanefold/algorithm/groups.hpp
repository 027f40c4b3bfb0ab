// How `par` totals one chunk of a range.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "lanefold/algorithm/sequenced.hpp"

namespace lanefold::detail {

/// The size of a float, or of the larger part of a complex one.
template <std::floating_point T>
T size_of(T x) {
  return std::abs(x);
}
template <std::floating_point T>
T size_of(std::complex<T> z) {
  return std::isnan(z.imag()) ? z.imag() : std::max(std::abs(z.real()), std::abs(z.imag()));
}

template <class T>
concept Floating = requires(T x) {
  detail::size_of(x);
};

/// Whether `total` has overflowed or underflowed, which `a` and `b` had not. A sum cannot
/// underflow.
template <bool IsSum, class T>
bool leaves_range(const T& a, const T& b, const T& total) {
  const auto size = detail::size_of(total);
  if (IsSum ? std::isfinite(size) : std::isnormal(size)) return false;
  const auto is_inside = [](auto each) { return std::isfinite(each) && (IsSum || each != 0); };
  return is_inside(detail::size_of(a)) && is_inside(detail::size_of(b));
}

/// The totals of consecutive groups of `n` terms, at least 1. Floats start a new group where their
/// total would leave its type's range, since what comes before the chunk may keep the true running
/// total inside it. Anything else makes one group.
template <class T, class Combine, class F, class... Ins>
auto group_totals(const Running<T, Combine>& running, std::ptrdiff_t n, F& term, Ins... inputs) {
  using Carry = typename Running<T, Combine>::Carry;
  std::vector<Carry> totals;
  auto total = static_cast<Carry>(std::invoke(term, *inputs...));
  if constexpr (Floating<Carry>) {
    for (std::ptrdiff_t i = 1; i < n; ++i) {
      const Carry before = total;
      const auto next = static_cast<Carry>(std::invoke(term, inputs[i]...));
      running.add(total, Carry(next));
      if (!leaves_range<PlainSum<Combine, T>>(before, next, total)) [[likely]]
        continue;
      totals.push_back(Carry(before));
      total = next;
    }
    totals.push_back(Carry(total));
  } else {
    totals.push_back(running.fold(std::move(total), n - 1, term, (inputs + 1)...));
  }
  return totals;
}

}  // namespace lanefold::detail
