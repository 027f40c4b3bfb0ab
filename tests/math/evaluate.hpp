// The one door through which the accuracy tests reach the library.
#pragma once

#include <span>
#include <vector>

#include "lanefold/base/operations.hpp"

namespace lanefold::test {

/// `op` of each element, for float or double, on LANEFOLD_TEST_DEVICE or else the CPU. `b` is empty
/// if the operation takes one argument.
template <class T>
std::vector<T> evaluate(Op op, std::span<const T> a, std::span<const T> b);

}  // namespace lanefold::test
