// The values of a stage that only the rare side of a Prim::mostly needs.
#pragma once

#include <span>
#include <vector>

#include "planner/pass.hpp"

namespace lanefold::detail {

/// The body's values that the pass's stores, folds, tables and prefix operation read. Some may be
/// -1.
std::vector<int> body_results(const Pass& pass);

/// For each instruction, whether the `results` can do without it while every test of a Prim::mostly
/// holds. A leaf is never rare.
std::vector<bool> rare_values(const Stage& stage, std::span<const int> results);

}  // namespace lanefold::detail
