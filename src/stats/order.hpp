// Sorts and quantiles, from the results of an ordering.
#pragma once

#include <cstdint>

#include "lanefold/base/order.hpp"
#include "stats/domain.hpp"

namespace lanefold::detail {

struct Sorted {
  Ref values;
  Ref indices;
};

/// The first `k` elements of each segment of a real `x`. A segment has one axis, unless it is flat.
Sorted first_in_order(const Domain& domain, const Ref& x, std::int64_t k, bool descending);

/// Of a real `x`, at float64 `levels` along one axis. The result has that axis, unless `is_one`,
/// and then those of a statistic.
Ref quantiles(const Domain& domain, const Ref& x, const Ref& levels, bool is_one,
              QuantileMethod method);

}  // namespace lanefold::detail
