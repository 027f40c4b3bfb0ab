// Histograms as tables. Their options have been checked.
#pragma once

#include <array>
#include <optional>

#include "stats/domain.hpp"

namespace lanefold::detail {

struct Binned {
  Ref counts;
  Ref edges;
};

/// Of a real `x`, in equal bins whose edges have the float `type`. With no `range`, it is that of
/// the finite elements.
Binned equal_bins(const Domain& domain, const Ref& x, DType type, std::int64_t bins,
                  const std::optional<std::array<double, 2>>& range);

/// `edges` is a contiguous float64 array whose last element is `last`. Other edges have another
/// `digest`, by which an accumulator tells them apart.
Ref count_by_edges(const Domain& domain, const Ref& x, const Ref& edges, double last,
                   std::uint64_t digest);

/// The sums of the weights of the elements that the table `counts` would count, in its shape.
Ref weighted(const Binned& binned, const Ref& weights);

}  // namespace lanefold::detail
