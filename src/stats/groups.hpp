// The labels of a statistic by group.
#pragma once

#include <string_view>

#include "stats/domain.hpp"

namespace lanefold::detail {

/// `domain`, with one result for each of `count` groups. The labels have the shape of its reduced
/// axes, or broadcast to that.
Domain by_group(std::string_view caller, const Domain& domain, const Ref& labels,
                std::int64_t count);

}  // namespace lanefold::detail
