#pragma once

#include <complex>

#include "lanefold/base/number.hpp"

namespace lanefold::tables {

/// It has the digits of a 64-bit integer, and the range for the square of any float64.
using Wide = long double;

inline Wide wide(const Number& real) {
  return real.is_integer() ? static_cast<Wide>(detail::exact_value(real)) : real.as<double>();
}
inline std::complex<Wide> wide_pair(const Number& x) { return {wide(x.real()), wide(x.imag())}; }

/// Of real numbers.
inline bool is_less(const Number& a, const Number& b) {
  if (a.is_integer() && b.is_integer()) return detail::exact_value(a) < detail::exact_value(b);
  return wide(a) < wide(b);
}

}  // namespace lanefold::tables
