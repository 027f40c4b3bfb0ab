// Statistics as graphs. Nothing in this folder runs anything.
#pragma once

#include <optional>
#include <span>

#include "ir/graph.hpp"
#include "lanefold/base/statistics.hpp"

namespace lanefold::detail {

/// `StatOptions`, over graph nodes.
struct Choices {
  std::optional<DType> dtype{};
  Ref mask{};
  std::optional<int> scale{};
  std::optional<int> ddof{};
  std::optional<CrossingMode> mode{};
  std::optional<Dims> axis{};
  bool keepdims = false;
  bool exact = false;
  Ref labels{};
  std::int64_t groups = 0;
  std::optional<int> window{};
  std::optional<int> step{};
  bool partial = false;
  Ref weights{};
};

/// Checks the operands and the choices, and builds the statistic.
Ref statistic(Stat stat, std::span<const Ref> operands, const Choices& choices);

}  // namespace lanefold::detail
