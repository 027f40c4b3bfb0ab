#pragma once

#include "lanefold/base/operations.hpp"

namespace lanefold::test {

/// The correctly rounded value of a math operation, from MPFR, or from the C library for those that
/// only move bits. `b` is ignored by operations of one argument.
template <class T>
T correctly_rounded(Op op, T a, T b);

}  // namespace lanefold::test
