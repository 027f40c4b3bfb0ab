// Adds the terms of one tile without error, at nearly the speed of a plain sum.
//
// A float64 that stays near 1.5 2^52 units counts whole units. Adding a term to it takes the term's
// upper bits, and two subtractions leave the rest for a next level with a smaller unit. If the
// terms are small enough for the first level, and the last one's unit divides them all, nothing is
// rounded. A kernel measures the terms as it goes, so that its caller can tell.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backends/cpu/kernel.hpp"

namespace lanefold::cpu {

/// The products of float64 have two parts, the rounded product and its error. Other terms have one.
enum class ExactTerms : std::uint8_t { float32, float64, float32_products, float64_products };

inline constexpr std::size_t most_levels = 8;
template <class T>
using ByPartAndLevel = std::array<std::array<T, most_levels>, 2>;

struct Extraction {
  ByPartAndLevel<int> exponents;        ///< given: of the units, from -1074 to 970
  ByPartAndLevel<std::int64_t> counts;  ///< of the units
  /// Bounds on the exponent fields of the terms' first parts: as float32 if the terms are, and
  /// otherwise as float64. `least` leaves out the terms that are truly 0.
  int greatest;
  int least;
};

struct ExactKernel {
  int levels;  ///< with none, it only measures
  int lanes;   ///< how many counters share the terms at each level
  /// `n` is a multiple of `tile_padding`.
  void (*run)(const Input* in, std::size_t n, Extraction& extraction);
};

/// By rising levels, from none.
std::span<const ExactKernel> exact_kernels(ExactTerms terms);

}  // namespace lanefold::cpu
