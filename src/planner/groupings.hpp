// The items of folds by group.
//
// A request has a fold of a Prim::grouped. That becomes a Prim::group_states of the terms, a
// Prim::grouping and the second operand. That grouping has the number of groups as its immediate,
// and one operand: the labels, or the Prim::origins of their sort.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "planner/item_builder.hpp"

namespace lanefold::detail {

/// The groupings so far, by the labels as they were given, their count and the axes that they span.
/// Each statistic checks its labels against a scalar of its own, so those would never be equal.
using KnownGroupings = std::map<std::vector<std::int64_t>, int>;

/// The item of a Prim::grouped, which only stands in for its terms and its grouping.
int add_grouped(ItemBuilder& builder, KnownGroupings& known, const Item& grouped);

/// The item of a result of a fold of such an item.
int add_group_result(ItemBuilder& builder, const Item& result);

/// Settles the operand of each grouping, once all their folds are known.
void choose_sorts(Simplified& graph, const CostModel& model);

/// Gives a pass the fold of a Prim::group_states, and its grouping if it has none yet. `code_of`
/// has the body's value of each item, and `import` gives the temporary of an earlier pass's item.
void add_group_states(Pass& pass, const Simplified& graph, const Item& states,
                      std::unordered_map<int, int>& code_of, std::size_t temporary,
                      const std::function<std::size_t(int)>& import);

}  // namespace lanefold::detail
