#include "planner/simplify.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "planner/groupings.hpp"
#include "planner/item_builder.hpp"
#include "planner/orderings.hpp"
#include "planner/short_axes.hpp"
#include "planner/unroll.hpp"
#include "portable/host.hpp"

namespace lanefold::detail {
namespace {

class Simplifier {
 public:
  /// `unrolled` says, for each step, whether it is a fold to unroll.
  Simplifier(const Request& request, const std::vector<bool>& unrolled)
      : request_(request), unrolled_steps_(unrolled), builder_(request), unroller_(builder_) {}

  /// Sets `item_of` for each step.
  Simplified run(std::vector<int>& item_of, const CostModel& model) {
    item_of.clear();
    for (const Step& step : request_.steps) {
      Item item{
          {.prim = step.prim, .type = step.type, .along = step.along, .immediate = step.immediate},
          {}};
      for (std::size_t i = 0; i < 3 && step.args[i] >= 0; ++i) item.args[i] = item_of[step.args[i]];
      if (step.prim == Prim::address && request_.steps[step.args[0]].prim == Prim::array) {
        item.immediate = request_.steps[step.args[0]].immediate;
        item.args[0] = -1;
      }
      item_of.push_back(as_truth(add(item)));
      if (unrolled_steps_[item_of.size() - 1]) unrolled_.insert(item_of.back());
    }
    std::unordered_set<int> selected;
    for (const Output& output : request_.outputs) {
      int root = item_of[output.step];
      while (items()[root].prim == Prim::expand) root = items()[root].args[0];
      // Each target of a selection takes its own room in a pass.
      if (items()[root].prim == Prim::select && !selected.insert(root).second) {
        Item again = items()[root];
        again.immediate = outputs().size();
        root = intern(again);
      }
      outputs().push_back(is_pair(items()[root].type) && items()[root].prim != Prim::select
                              ? std::array{part(root, 0), part(root, 1)}
                              : std::array{root, -1});
    }
    choose_sorts(builder_.graph(), model);
    mark_live();
    return std::move(builder_.graph());
  }

 private:
  std::vector<Item>& items() { return builder_.graph().items; }
  std::vector<std::array<int, 2>>& outputs() { return builder_.graph().outputs; }
  int intern(const Item& item) { return builder_.intern(item); }

  int part(int of, std::uint8_t which) {
    Item item = items()[of];
    if (item.prim == Prim::make_complex) return item.args[which];
    item.type = part_of(item.type);
    if (item.prim == Prim::array) {
      item.part = which;
    } else {
      item.immediate += which;
    }
    return intern(item);
  }

  /// Other libraries take any byte but 0 in a bool array as true.
  int as_truth(int value) {
    if (items()[value].prim != Prim::array || items()[value].type != DType::bool_) return value;
    const int zero = intern({{.prim = Prim::literal, .type = DType::bool_}, {}});
    return add({{.prim = Prim::ne, .type = DType::bool_, .args = {value, zero, -1}}, {}});
  }

  /// A quotient without wide arithmetic, which would take longer than adding a short segment: that
  /// is exact if there is a total for each segment and both it and the count are below 2^53.
  std::optional<int> small_quotient(const Item& quotient) {
    const Item divisor = items()[quotient.args[1]];
    const auto known = totals_.find(quotient.args[0]);
    if (known == totals_.end() || divisor.prim != Prim::cast || !is_literal(quotient.args[2], 0))
      return std::nullopt;
    const Item fold = items()[known->second];
    const DType term = items()[fold.args[0]].type;
    if (fold.along.is_flat() || itemsize(term) > 4 ||
        fold.along.segment_length(fold.shape) >= std::int64_t{1} << 21) {
      return std::nullopt;
    }
    const auto apply = [this](Prim prim, DType type, int a, int b = -1) {
      return add({{.prim = prim, .type = type, .args = {a, b, -1}}, {}});
    };
    const auto low = [&](DType type) {
      return apply(Prim::limb, type, quotient.args[0], quotient.args[2]);
    };
    if (quotient.type == DType::float64) {
      const int dividend = apply(Prim::cast, DType::float64, low(DType::int64));
      return apply(Prim::div, DType::float64, dividend,
                   apply(Prim::cast, DType::float64, divisor.args[0]));
    }
    const bool fits =
        quotient.type == DType::int64 || (quotient.type == DType::uint64 && !is_signed(term));
    return fits && is_literal(divisor.args[0], 1) ? std::optional(low(quotient.type))
                                                  : std::nullopt;
  }

  bool is_literal(int item, std::uint64_t bits) {
    return items()[item].prim == Prim::literal && items()[item].immediate == bits;
  }

  /// A result of a fold; of an extreme, the `value` is its key.
  int add_result(Item item) {
    const int of = item.args[0];
    if (items()[items()[of].args[0]].prim == Prim::grouped) return add_group_result(builder_, item);
    const bool is_key = item.prim == Prim::value && is_extreme(items()[of].prim);
    const Item fold = items()[of];
    item.shape = fold.along.results(fold.shape);
    if (item.prim == Prim::digits) item.shape = {element_count(item.shape), LF_EXACT_DIGITS};
    const int result =
        unrolled_.contains(of) && !is_key ? unroller_.read(of, item.prim) : intern(item);
    if (item.prim == Prim::value && item.type == wide_type) totals_.try_emplace(result, of);
    if (unrolled_.contains(of) && is_scaled(fold.prim) && item.prim == Prim::value)
      scaled_values_.try_emplace(result, of);
    return result;
  }

  /// A shorter form of value * unit * unit, where those are the results of an unrolled fold.
  std::optional<int> unscaled_sum(const Item& product) {
    const Item first = items()[product.args[0]];
    if (first.prim != Prim::mul || first.args[1] != product.args[1]) return std::nullopt;
    const auto known = scaled_values_.find(first.args[0]);
    if (known == scaled_values_.end() || unroller_.read(known->second, Prim::unit) != first.args[1])
      return std::nullopt;
    return unroller_.unscaled_sum(known->second);
  }

  int add_ordered(Item item) {
    const Item of = items()[item.args[0]];
    if (item.prim == Prim::origins) {
      item.shape = of.prim == Prim::sorted ? of.shape : of.along.results(items()[of.args[0]].shape);
      return intern(item);
    }
    const Item list = items()[item.args[1]];
    if (item.prim == Prim::ranked) {
      item.shape = {2 * list.shape[0], element_count(item.along.results(of.shape))};
      return intern(item);
    }
    if (const std::int64_t length = item.along.segment_length(of.shape); list.shape[0] > length)
      refuse_k(list.shape[0], length);
    item.shape = item.along.with_length(of.shape, list.shape[0]);
    item.immediate =
        2 * static_cast<std::uint64_t>(list.shape[0]) + items()[list.args[0]].immediate;
    item.args[1] = std::exchange(item.args[2], -1);
    return intern(item);
  }

  int add_concat(const Item& given) {
    std::vector<Concatenation>& all = builder_.graph().concatenations;
    Concatenation own{static_cast<int>(items()[given.args[2]].immediate), {}};
    for (int piece = given.args[0]; piece >= 0; piece = items()[piece].args[1])
      own.pieces.push_back(items()[piece].args[0]);
    std::ranges::reverse(own.pieces);
    all.push_back(std::move(own));
    return intern({{.prim = Prim::concat, .type = given.type, .immediate = all.size() - 1},
                   items()[given.args[1]].shape});
  }

  int add(Item item) {
    if (item.prim == Prim::from_key && items()[item.args[0]].prim == Prim::value) {
      const int fold = items()[item.args[0]].args[0];
      if (unrolled_.contains(fold)) return unroller_.read(fold, Prim::value);
    }
    if (item.prim == Prim::limb && items()[item.args[0]].prim == Prim::cast &&
        is_literal(item.args[1], 0)) {
      const int whole = items()[item.args[0]].args[0];
      return item.type == DType::int64 ? whole : builder_.apply(Prim::cast, item.type, whole);
    }
    if (item.prim == Prim::quotient) {
      if (const std::optional<int> small = small_quotient(item)) return *small;
    }
    if (item.prim == Prim::mul) {
      if (const std::optional<int> sum = unscaled_sum(item)) return *sum;
    }
    if (item.prim == Prim::scan) {
      item.shape = items()[item.args[0]].shape;
      if (item.along.is_flat()) item.shape = {element_count(item.shape)};
      item.immediate = items()[std::exchange(item.args[2], -1)].immediate;
      return intern(item);
    }
    if (is_table(item.prim)) {
      const Item slots = items()[item.args[1]];
      item.args[1] = slots.args[0];
      item.immediate = static_cast<std::uint64_t>(slots.shape[0]);
      item.shape = item.along.results(items()[item.args[0]].shape);
      item.shape.push_back(slots.shape[0]);
      return intern(item);
    }
    if (is_ordered(item.prim)) return add_ordered(item);
    if (item.prim == Prim::grouping) return intern(item);
    if (item.prim == Prim::grouped) return add_grouped(builder_, groupings_, item);
    if (item.prim == Prim::checked) {
      item.args[2] = intern({{.prim = Prim::address,
                              .type = DType::uint64,
                              .part = static_cast<std::uint8_t>(items()[item.args[2]].immediate),
                              .immediate = request_.slots.size()},
                             {}});
    }
    if (item.prim == Prim::address || item.prim == Prim::piece) return intern(item);
    if (item.prim == Prim::concat) return add_concat(item);
    if (item.prim == Prim::reload) {
      item.immediate = static_cast<std::uint64_t>(std::exchange(item.args[1], -1));
      item.shape = items()[item.immediate].shape;
      std::swap(item.args[1], item.args[2]);
      return intern(item);
    }
    if (item.prim == Prim::real || item.prim == Prim::imag) {
      return part(item.args[0], item.prim == Prim::imag ? 1 : 0);
    }
    if (item.prim == Prim::previous) {
      const int whole = item.args[1];
      const ReductionAxes along = item.along;
      item = items()[item.args[0]];
      if (item.prim == Prim::ne) item = items()[item.args[0]];
      if (whole >= 0) item.shape = items()[whole].shape;
      item.lagging = item.lags = true;
      item.along = along;
      return intern(item);
    }
    if (item.prim == Prim::array || item.prim == Prim::iota) {
      item.shape = request_.slots[item.immediate].layout->shape;
    }
    return is_fold_result(item.prim) ? add_result(item) : builder_.derive(item);
  }

  void mark_live() {
    for (const auto& values : outputs()) {
      for (const int value : values) {
        if (value < 0) continue;
        items()[value].live = true;
        ++items()[value].uses;
      }
    }
    for (std::size_t index = items().size(); index-- > 0;) {
      const Item* item = &items()[index];
      if (!item->live) continue;
      for (std::size_t i = 0; i < item->arity(); ++i) {
        items()[item->args[i]].live = true;
        items()[item->args[i]].uses += item->prim == Prim::origins ? 0 : 1;
      }
      for (const int piece : builder_.graph().pieces_of(*item)) {
        items()[piece].live = true;
        ++items()[piece].uses;
      }
      if (item->prim == Prim::position || item->prim == Prim::indexed_state)
        items()[item->args[0]].indexed = true;
    }
  }

  const Request& request_;
  const std::vector<bool>& unrolled_steps_;
  ItemBuilder builder_;
  Unroller unroller_;
  KnownGroupings groupings_;
  std::unordered_set<int> unrolled_;            ///< items
  std::unordered_map<int, int> totals_;         ///< the fold of each wide `value`
  std::unordered_map<int, int> scaled_values_;  ///< the same, of each scaled fold that is unrolled
};

}  // namespace

Simplified simplify(const Request& request, const CostModel& model) {
  constexpr int deepest_nesting = 3;
  std::vector<bool> unrolled(request.steps.size());
  std::vector<int> item_of;
  for (int depth = 0;; ++depth) {
    Simplified graph = Simplifier(request, unrolled).run(item_of, model);
    const std::vector<bool> chosen =
        depth < deepest_nesting ? folds_to_unroll(request, graph, model) : std::vector<bool>();
    if (chosen.empty()) return graph;
    for (std::size_t step = 0; step < unrolled.size(); ++step)
      unrolled[step] = unrolled[step] || chosen[item_of[step]];
  }
}

}  // namespace lanefold::detail
