// How alike two operands are, in measures that do not depend on their scale.
#pragma once

#include "ir/graph.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {

// These take operands that are 0 where the mask keeps nothing, and give a float64.

/// The cosine of the angle between them.
Ref cosine_of(const Domain& domain, const Ref& a, const Ref& b);

/// The largest distance of finite operands, in steps of the real type `grid`. A value between two
/// of that type's counts as a part of the step, and each part of a complex number counts alone.
Ref largest_steps(const Domain& domain, const Ref& a, const Ref& b, DType grid);

/// Of the parts of two types, the one with fewer bytes, or else with fewer digits.
DType narrower_of(DType a, DType b);

}  // namespace lanefold::detail
