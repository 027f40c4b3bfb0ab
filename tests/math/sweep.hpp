// Seeded arguments that cover the whole range of a function and crowd its difficult places.
#pragma once

#include <cstddef>
#include <vector>

#include "judge.hpp"

namespace lanefold::test {

template <class T>
struct Arguments {
  std::vector<T> a;
  /// Empty for operations of one argument.
  std::vector<T> b;
};

/// The special values, in every pairing, and then `count` random arguments of mixed kinds.
template <class T>
Arguments<T> sweep_arguments(Op op, std::size_t count);

/// Arguments with their correctly rounded results: as many as MPFR computes in a fraction of a
/// second, times `density`.
template <class T>
std::vector<Case<T>> sweep_cases(Op op, std::size_t density = 1);

}  // namespace lanefold::test
