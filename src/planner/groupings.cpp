#include "planner/groupings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_set>

#include "planner/costs.hpp"
#include "planner/orderings.hpp"
#include "planner/short_axes.hpp"

namespace lanefold::detail {
namespace {

/// A group of threads takes about as long to set up its table as to add so many elements.
constexpr std::int64_t shortest_unsorted_segment = 8192;

/// A sort takes a round for each byte.
DType narrowest_labels(std::uint64_t count) {
  return count <= 1 << 7 ? DType::int8 : count <= 1 << 15 ? DType::int16 : DType::int32;
}

/// It has no operands yet.
Fold fold_of_states(const Item& states) {
  return {static_cast<Prim>(states.immediate / 2), -1, -1, states.immediate % 2 != 0};
}

/// Whether the first operand that has the item's whole shape runs along its segments in memory.
bool runs_along_segments(const Simplified& graph, int terms, ReductionAxes along) {
  const Shape& shape = graph.items[terms].shape;
  const Item* item = &graph.items[terms];
  while (item->prim != Prim::array && !is_stored(*item)) {
    const auto args = std::span(item->args).first(item->arity());
    const auto whole = std::ranges::find(
        args, shape, [&](int arg) -> auto& { return graph.items[arg].shape; });
    if (whole == args.end()) return false;
    item = &graph.items[*whole];
  }
  const Layout* layout = graph.layout_of(*item);
  return reduces_innermost_axis(layout != nullptr ? *layout : Layout::row_major(shape), along);
}

/// Whether `Grouping` lets a device have this fold with labels that are not sorted.
bool is_order_free(const Simplified& graph, const Item& states) {
  const Fold fold = fold_of_states(states);
  int terms = states.args[0];
  const std::int64_t length = states.along.segment_length(graph.items[terms].shape);
  const auto groups = static_cast<std::int64_t>(graph.items[states.args[1]].immediate);
  // Otherwise neighbouring threads can take neighbouring segments, and share the sorted list.
  if (length < element_count(graph.items[terms].shape) &&
      (length < std::max(shortest_unsorted_segment, groups) ||
       !runs_along_segments(graph, terms, states.along)))
    return false;
  while (graph.items[terms].prim == Prim::expand) terms = graph.items[terms].args[0];
  const bool is_narrow = is_widened(graph.items, terms);
  // A sum takes up to 600 bytes for each group.
  const bool has_room = element_count(states.shape) <= 1 << 22;
  if (fold.kind == Prim::fold_total) return true;
  if (is_extreme(fold.kind)) {
    return !fold.indexed || (itemsize(graph.items[terms].type) <= 4 &&
                             length < std::int64_t{1} << Grouping::position_bits);
  }
  if (fold.kind == Prim::fold_moments) return is_narrow && has_room;
  return (fold.kind == Prim::fold_sum || fold.kind == Prim::fold_scaled_sum) && has_room;
}

int add_grouping(ItemBuilder& builder, int labels, Shape reduced, std::uint64_t count) {
  // An empty axis is replaced by one element that is in no group.
  if (element_count(reduced) == 0) {
    labels = builder.literal(DType::int32, ~std::uint32_t{0});
    reduced = ReductionAxes{0, ReductionAxes::Rest::kept}.results(reduced);
  }
  labels = builder.expand(labels, reduced);
  const DType narrow = narrowest_labels(count);
  const Shape flat{element_count(reduced)};
  const int sorted = builder.intern(
      {{.prim = Prim::sorted,
        .type = narrow,
        .args = {narrow == DType::int32 ? labels : builder.apply(Prim::cast, narrow, labels), -1,
                 -1},
        .immediate = 2 * static_cast<std::uint64_t>(flat[0])},
       flat});
  const int order = builder.intern(
      {{.prim = Prim::origins, .type = DType::int64, .args = {sorted, -1, -1}}, flat});
  return builder.intern({{.prim = Prim::grouping,
                          .type = DType::int32,
                          .args = {labels, order, -1},
                          .immediate = count},
                         reduced});
}

}  // namespace

int add_grouped(ItemBuilder& builder, KnownGroupings& known, const Item& grouped) {
  const Shape shape = builder[grouped.args[0]].shape;
  const Item given = builder[grouped.args[2]];
  const std::int64_t count = builder[given.args[1]].shape[0];
  Shape reduced = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (grouped.along.numbers_segments(axis)) reduced[axis] = 1;
  }
  std::vector<std::int64_t> key{given.args[0], count, grouped.along.segment_axes};
  key.insert(key.end(), reduced.begin(), reduced.end());
  const auto [entry, is_new] = known.try_emplace(key);
  if (is_new) entry->second = add_grouping(builder, grouped.args[1], reduced, count);
  return builder.intern(
      {{.prim = Prim::grouped, .type = grouped.type, .args = {grouped.args[0], entry->second, -1}},
       shape});
}

int add_group_result(ItemBuilder& builder, const Item& result) {
  const Item fold = builder[result.args[0]];
  const Item grouped = builder[fold.args[0]];
  std::array args{grouped.args[0], grouped.args[1], fold.args[1]};
  if (fold.along.segment_length(fold.shape) == 0) {
    const Shape one =
        ReductionAxes{fold.along.segment_axes, ReductionAxes::Rest::kept}.results(fold.shape);
    args[0] = builder.expand(builder.literal(grouped.type, 0), one);
    if (args[2] >= 0) args[2] = builder.literal(builder[args[2]].type, 0);
  }
  const bool indexed = result.prim == Prim::position || result.prim == Prim::indexed_state;
  const auto count = static_cast<std::int64_t>(builder[args[1]].immediate);
  const int states =
      builder.intern({{.prim = Prim::group_states,
                       .type = wide_type,
                       .along = fold.along,
                       .args = args,
                       .immediate = 2 * static_cast<std::uint64_t>(fold.prim) + (indexed ? 1 : 0)},
                      fold.along.by_group(fold.shape, count)});
  if (gives_state(result.prim)) return states;
  const auto name = [&builder](Prim prim) {
    return builder.literal(DType::int32, static_cast<std::uint64_t>(prim));
  };
  return builder.apply(Prim::finish, result.type, states, name(fold.prim), name(result.prim));
}

void choose_sorts(Simplified& graph, const CostModel& model) {
  std::unordered_set<int> sorted;
  for (const Item& item : graph.items) {
    if (item.prim != Prim::group_states || model.groups == CostModel::Groups::in_any_order)
      continue;
    if (model.groups == CostModel::Groups::sorted || !is_order_free(graph, item))
      sorted.insert(item.args[1]);
  }
  for (int index = 0; index < std::ssize(graph.items); ++index) {
    Item& item = graph.items[index];
    if (item.prim == Prim::grouping)
      item.args = {item.args[sorted.contains(index) ? 1 : 0], -1, -1};
  }
}

void add_group_states(Pass& pass, const Simplified& graph, const Item& states,
                      std::unordered_map<int, int>& code_of, std::size_t temporary,
                      const std::function<std::size_t(int)>& import) {
  const Item& grouping = graph.items[states.args[1]];
  if (!pass.grouping) {
    pass.grouping = {static_cast<std::int64_t>(grouping.immediate)};
    if (const Item& order = graph.items[grouping.args[0]]; order.prim == Prim::origins) {
      const auto list = [&](int of) {
        return add_common_list(pass, states.along, import(of), graph.items[of].type);
      };
      pass.grouping->sorted_labels = list(order.args[0]);
      pass.grouping->order = list(grouping.args[0]);
    } else {
      pass.grouping->label = code_of[grouping.args[0]];
    }
  }
  Fold& fold = pass.folds.emplace_back(fold_of_states(states));
  fold.value = code_of[states.args[0]];
  fold.second = code_of[states.args[2]];
  const Strides all = Layout::row_major(states.shape).strides;
  const int of_groups = std::countr_one(states.along.segment_axes);
  Strides strides;
  for (int axis = 0; axis < all.rank(); ++axis) {
    if (axis != of_groups) strides.push_back(all[axis]);
  }
  pass.grouping->states.push_back(
      {static_cast<int>(pass.epilogue.operands.size()), all[of_groups]});
  pass.epilogue.operands.push_back({true, temporary, wide_type, strides});
}

}  // namespace lanefold::detail
