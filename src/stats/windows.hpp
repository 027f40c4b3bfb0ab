// A statistic over moving windows, as one along a new axis of a view.
#pragma once

#include <array>
#include <functional>

#include "stats/domain.hpp"
#include "stats/statistics.hpp"

namespace lanefold::detail {

using BuildStatistic = std::function<Ref(const std::array<Ref, 3>& operands, const Domain& domain)>;

/// For `choices` with a window. The operands and the bool `keep` broadcast to `shape`, or are null.
Ref over_windows(Stat stat, const std::array<Ref, 3>& operands, const Ref& keep, const Shape& shape,
                 const Choices& choices, const BuildStatistic& build);

}  // namespace lanefold::detail
