// Signals as bytes, and the cases that the tests run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "npp/symbols.hpp"

namespace lanefold::npp {

/// Holds any scalar of any signal exactly.
using Real = long double;
using Bytes = std::vector<std::uint8_t>;

/// Scalars per element: 2 if it is complex.
inline std::size_t parts(DType type) { return detail::is_pair(type) ? 2 : 1; }

/// Scalar `k` of a signal, where complex elements count as re, im, re, im.
Real load(DType type, const Bytes& signal, std::size_t k);
void store(DType type, Bytes& signal, std::size_t k, Real value);

/// `n` elements from splitmix64, with scalars from `lo` to `hi`, which floats divide by 2^`shift`.
Bytes generate(DType type, std::size_t n, std::uint64_t state, Real lo, Real hi, int shift);

struct Case {
  const Symbol* symbol = nullptr;
  std::string label;
  std::size_t n = 0;
  Bytes a;
  Bytes b;
  int scale = 0;
  int mode = 0;
  int lower = 0;
  int upper = 0;
  std::string null;        ///< the parameter that is given a null pointer, if any
  std::size_t offset = 0;  ///< of each operand from an aligned address, in elements

  int status = 0;
  std::vector<Real> exact;      ///< the outputs' scalars in argument order; none if not written
  std::vector<Real> tolerance;  ///< absolute, for each of them; none for equality
};

}  // namespace lanefold::npp
