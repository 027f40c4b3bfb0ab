// Statistics in which each element counts as many times as its weight says.
//
// The elements and the weights are 0 where the mask keeps nothing. An element of no weight adds
// nothing, even if it is not finite, and a negative weight makes the result NaN.
#pragma once

#include "stats/domain.hpp"
#include "stats/signal.hpp"

namespace lanefold::detail {

/// Of a real `x`.
Unrounded weighted_mean(const Domain& domain, const Ref& x, const Ref& weights);
Unrounded weighted_variance(const Domain& domain, const Signal& x, const Ref& weights, int ddof);

}  // namespace lanefold::detail
