// Softmax and logsumexp: a segment's largest element, then a sum of exponentials below it.
#pragma once

#include <optional>

#include "stats/domain.hpp"

namespace lanefold::detail {

/// exp(x - largest) for x up to `largest`. It is 1 where both are infinite, and where one is NaN.
Ref shifted_exp(const Ref& x, const Ref& largest);

/// Of a float32 or float64 `x`, as a float64. The reduced axes stay, unless the domain is flat.
Ref log_sum_exp(const Domain& domain, const Ref& x);
/// The same with no need of the largest element first, as groups and windows must have it.
Ref log_sum_exp_in_one_fold(const Domain& domain, const Ref& given);

/// Checks the operands, of which `mask` may be null, and builds the softmax.
Ref softmax(const Ref& x, const Ref& mask, const std::optional<Dims>& axis);

}  // namespace lanefold::detail
