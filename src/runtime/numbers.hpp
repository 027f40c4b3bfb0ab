#pragma once

#include <span>
#include <vector>

#include "core/graph.hpp"
#include "lanefold/stream.hpp"

namespace lanefold::detail {

/// Evaluates scalars together, and waits. A null stream is the default one.
std::vector<Number> read_numbers(const Stream* stream, std::span<const Ref> scalars);

}  // namespace lanefold::detail
