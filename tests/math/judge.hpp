// The reference tables, and how a result is measured against an expected value.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "lanefold/base/operations.hpp"

namespace lanefold::test {

/// Every operation whose rule is `math`.
std::vector<Op> math_ops();

template <class T>
struct Case {
  T a;
  T b;
  T expected;
};

/// The rows of reference.tsv for an operation.
template <class T>
std::vector<Case<T>> reference_cases(Op op);

/// The largest error that ulp.tsv allows.
template <class T>
std::uint64_t allowed_error(Op op);

/// The error of a result that breaks a rule: a NaN, a special value or an absolute bound.
inline constexpr std::uint64_t wrong = std::numeric_limits<std::uint64_t>::max();

/// The number of representable values from `result` to the expected one, or `wrong`. Where the
/// remarks of ulp.tsv put an absolute bound in place of the relative one, meeting it counts as 0.
template <class T>
std::uint64_t error_of(Op op, const Case<T>& given, T result);

struct Worst {
  std::uint64_t error = 0;
  /// The arguments, the result and the expected value.
  std::string description;
};

/// Evaluates the cases in one call.
template <class T>
Worst worst_of(Op op, const std::vector<Case<T>>& cases);

}  // namespace lanefold::test
