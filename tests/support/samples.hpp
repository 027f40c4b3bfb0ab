// Seeded data of any element type, in any layout.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "lanefold/lanefold.hpp"

namespace lanefold::test {

/// Holds every element of every type exactly.
using Value = std::complex<long double>;

Value value_of(const Number& number);

/// A contiguous CPU array. Integers cover their whole range; floats are in [-2, 2].
AnyArray random_array(DType type, std::int64_t count, std::uint64_t seed);

/// The elements in row-major order.
std::vector<Value> values_of(const AnyExpr& expr);

enum class Arrangement { contiguous, off_alignment, reversed_thirds, pitched, transposed };
inline constexpr std::array all_arrangements{Arrangement::contiguous, Arrangement::off_alignment,
                                             Arrangement::reversed_thirds, Arrangement::pitched,
                                             Arrangement::transposed};

/// A view within a larger array, whose other elements are `filler`.
struct Placed {
  AnyArray whole;
  AnyArray view;
};
inline constexpr int filler = 1;

/// The elements of `flat`, on `device`. The last two arrangements have two axes.
Placed arrange(const Device& device, const AnyArray& flat, Arrangement arrangement);

/// Lengths on both sides of the edges of vectors, tiles and chunks, on the CPU and on GPUs.
const std::vector<std::int64_t>& edge_lengths();

}  // namespace lanefold::test
