// Conversions between element types, lowered to primitives.
#pragma once

#include <string_view>

#include "ir/graph.hpp"

namespace lanefold::detail {

/// `cast`. A plain number becomes a constant of `type`, and throws if that cannot hold it.
Ref convert(const Ref& x, DType type);

/// `x`, or a plain number as a constant of its own type.
Ref strong(const Ref& x);

/// Whether `x`, or either part of it, is not zero.
Ref truth(const Ref& x);

struct Parts {
  Ref re;
  Ref im;
};

/// A real `x` has the imaginary part 0.
Parts split(const Ref& x);
/// The pair of `type` with these parts, which have its parts' type.
Ref pair(DType type, const Ref& re, const Ref& im);

/// The largest `scale` either way, which keeps 2^-scale a normal float64.
inline constexpr int max_scale = 1000;
void check_scale(std::string_view caller, int scale);

/// `saturate_cast`.
Ref saturate(const Ref& x, DType type, int scale);

}  // namespace lanefold::detail
