// Short names for the operations that long formulas use most.
#pragma once

#include "ir/lower.hpp"

namespace lanefold::detail {

inline Ref add(const Ref& a, const Ref& b) { return call(Op::add, a, b); }
inline Ref sub(const Ref& a, const Ref& b) { return call(Op::sub, a, b); }
inline Ref mul(const Ref& a, const Ref& b) { return call(Op::mul, a, b); }
inline Ref where(const Ref& test, const Ref& a, const Ref& b) {
  return call(Op::where, test, a, b);
}

/// A float64 literal.
inline Ref number(double value) { return make_literal(value, DType::float64); }

}  // namespace lanefold::detail
