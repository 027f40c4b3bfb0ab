#include "planner/placement.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <unordered_set>

namespace lanefold::detail {
namespace {

// Costs keep a GPU kernel's arguments near 4 KiB and its compilation under a few seconds.
constexpr int body_budget = 640;
constexpr int epilogue_budget = 320;
constexpr int memory_cost = 16;
constexpr int fold_cost = 8;
constexpr int table_cost = 48;
/// A GPU also holds an exact fold's digits in shared memory, and has room for a dozen.
constexpr int exact_fold_cost = 48;
/// A GPU holds a tile of all that a pass selects in shared memory.
constexpr std::size_t most_selected_bytes = 128;

int cost_of(const Item& item) {
  if (item.prim == Prim::array || item.prim == Prim::iota) {
    return item.shape.rank() > 0 ? memory_cost : 2;
  }
  if (item.prim == Prim::literal || item.prim == Prim::expand) return 0;
  return is_math(item.prim) ? 6 : item.prim == Prim::constant ? 2 : 1;
}

class Placer {
 public:
  Placer(const Request& request, const Simplified& graph)
      : request_(request), graph_(graph), bounds_(graph.items.size()), seen_(graph.items.size()) {
    result_.items.resize(graph.items.size());
  }

  PassAssignment run() {
    for (int index = 0; index < static_cast<int>(graph_.items.size()); ++index) {
      if (graph_.items[index].live) visit(index);
    }
    // Outputs that overwrite an input come last, so that its readers are already placed.
    std::vector<bool> overwrites(graph_.outputs.size());
    for (const Hazard& hazard : request_.hazards) overwrites[hazard.output] = true;
    result_.outputs.resize(overwrites.size());
    for (const bool late : {false, true}) {
      for (std::size_t index = 0; index < overwrites.size(); ++index) {
        if (overwrites[index] == late) result_.outputs[index] = place_output(index, late);
      }
    }
    return std::move(result_);
  }

 private:
  /// What it takes to compute some items within a pass.
  struct Need {
    int cost = 0;
    int after = -1;  ///< the last pass that must be over
  };

  struct PassBudget {
    std::unordered_set<int> members;
    int body = 0;
    int epilogue = 0;
    int prefix = -1;  ///< its scan, or the mask of its selections
    std::size_t selected_bytes = 0;
  };
  /// As the `prefix` of a pass, this keeps real ones out, and lets other tables in.
  static constexpr int of_tables = std::numeric_limits<int>::max();

  [[nodiscard]] bool is_placed(int item) const { return result_.items[item].pass >= 0; }

  [[nodiscard]] int own_cost(int item) const {
    if (!is_placed(item)) return cost_of(graph_.items[item]);
    return graph_.items[item].shape.rank() > 0 ? memory_cost : 2;
  }

  /// An upper bound: shared operands count once per user.
  [[nodiscard]] Need bound(int item) const {
    return is_placed(item) ? Need{own_cost(item), result_.items[item].pass} : bounds_[item];
  }

  /// The exact need of `roots`. Leaves the items that they take in `reached_`.
  Need measure(std::span<const int> roots) {
    Need need;
    ++era_;
    reached_.clear();
    const auto reach = [this](int item) {
      if (std::exchange(seen_[item], era_) != era_) reached_.push_back(item);
    };
    std::for_each(roots.begin(), roots.end(), reach);
    for (std::size_t next = 0; next < reached_.size();) {
      const int item = reached_[next++];
      need.cost += own_cost(item);
      need.after = std::max(need.after, result_.items[item].pass);
      if (!is_placed(item))
        std::for_each_n(graph_.items[item].args.begin(), graph_.items[item].arity(), reach);
    }
    return need;
  }

  /// With no `along`, a pass over any segments will do.
  int place_in_body(std::span<const int> roots, const Shape& shape,
                    std::optional<ReductionAxes> along, int sink_cost, int earliest = 0,
                    int prefix = -1, std::size_t selected_bytes = 0) {
    auto pass = static_cast<std::size_t>(std::max(earliest, measure(roots).after + 1));
    for (;; ++pass) {
      const bool is_new = pass == budgets_.size();
      if (is_new) {
        budgets_.emplace_back();
        result_.domains.push_back({shape, along.value_or(ReductionAxes{})});
      }
      const IterationDomain& domain = result_.domains[pass];
      if (domain.shape != shape || domain.along != along.value_or(domain.along)) continue;
      PassBudget& budget = budgets_[pass];
      if (prefix >= 0 && budget.prefix >= 0 &&
          (budget.prefix != prefix || (selected_bytes > 0) != (budget.selected_bytes > 0) ||
           budget.selected_bytes + selected_bytes > most_selected_bytes)) {
        continue;
      }
      int cost = budget.body + sink_cost;
      if (!is_new && cost > body_budget) continue;
      for (const int item : reached_) cost += budget.members.contains(item) ? 0 : own_cost(item);
      if (!is_new && cost > body_budget) continue;
      budget.body = cost;
      budget.prefix = std::max(budget.prefix, prefix);
      budget.selected_bytes += selected_bytes;
      budget.members.insert(reached_.begin(), reached_.end());
      return static_cast<int>(pass);
    }
  }

  /// The pass whose epilogue can compute a `shape` from `args`, which is charged for it; or -1.
  int place_in_epilogue(std::span<const int> args, const Shape& shape) {
    int pass = -1;
    Need rest{1, -1};
    for (const int arg : args) {
      if (result_.items[arg].in_epilogue) {
        pass = std::max(pass, result_.items[arg].pass);
      } else {
        rest = {rest.cost + bound(arg).cost, std::max(rest.after, bound(arg).after)};
      }
    }
    if (rest.after >= pass || result_.domains[pass].results() != shape ||
        budgets_[pass].epilogue + rest.cost > epilogue_budget) {
      return -1;
    }
    budgets_[pass].epilogue += rest.cost;
    return pass;
  }

  /// Has the item computed into a temporary.
  void cut_at(int index) {
    const Item& item = graph_.items[index];
    result_.items[index].pass = place_in_body({&index, 1}, item.shape, item.along, memory_cost);
  }

  void visit(int index) {
    const Item& item = graph_.items[index];
    const std::span args(item.args.data(), item.arity());
    Placement& placement = result_.items[index];
    if (is_fold(item.prim)) {
      placement.pass = place_in_body(args, item.shape, item.along,
                                     item.prim == Prim::fold_exact ? exact_fold_cost : fold_cost);
    } else if (is_table(item.prim)) {
      placement.pass =
          place_in_body(args, graph_.items[args[0]].shape, item.along, table_cost, 0, of_tables);
    } else if (is_prefix(item.prim)) {
      const bool selects = item.prim == Prim::select;
      int mask = args[0];
      while (graph_.items[mask].prim == Prim::expand) mask = graph_.items[mask].args[0];
      placement.pass = place_in_body(args, graph_.items[args[0]].shape, item.along, memory_cost, 0,
                                     selects ? mask : index, selects ? itemsize(item.type) : 0);
    } else if (is_fold_result(item.prim)) {
      placement = {result_.items[args[0]].pass, true};
    } else if (item.prim == Prim::reload) {
      if (!is_placed(args[0])) cut_at(args[0]);
    } else if (!item.lags) {
      placement.pass = place_in_epilogue(args, item.shape);
      placement.in_epilogue = placement.pass >= 0;
    }
    if (placement.pass >= 0) return;

    Need need{cost_of(item), -1};
    for (const int arg : args) {
      need = {need.cost + bound(arg).cost, std::max(need.after, bound(arg).after)};
    }
    // Too large for one pass: the dearest operands go to temporaries.
    constexpr int limit = body_budget - memory_cost;
    while (need.cost > limit && (need = measure({&index, 1})).cost > limit) {
      cut_at(*std::max_element(args.begin(), args.end(),
                               [this](int a, int b) { return bound(a).cost < bound(b).cost; }));
    }
    bounds_[index] = need;
  }

  Placement place_output(std::size_t index, bool late) {
    const std::array<int, 2>& values = graph_.outputs[index];
    const std::span roots(values.data(), values[1] < 0 ? 1 : 2);
    const Shape& shape = request_.slots[request_.outputs[index].slot].layout->shape;
    if (is_direct(graph_, values, shape) || counts_directly(request_, graph_, index))
      return result_.items[values[0]];
    if (const int pass = place_in_epilogue(roots, shape); pass >= 0) return {pass, true};
    const int last = std::max(static_cast<int>(budgets_.size()) - 1, 0);
    return {place_in_body(roots, shape, {}, memory_cost, late ? last : 0), false};
  }

  const Request& request_;
  const Simplified& graph_;
  PassAssignment result_;
  std::vector<PassBudget> budgets_;
  std::vector<Need> bounds_;
  std::vector<int> reached_;
  std::vector<std::size_t> seen_;
  std::size_t era_ = 0;
};

}  // namespace

bool is_direct(const Simplified& graph, const std::array<int, 2>& values, const Shape& shape) {
  const Item& item = graph.items[values[0]];
  return item.prim == Prim::select ||
         (item.prim == Prim::scan && values[1] < 0 && item.shape == shape);
}

bool counts_directly(const Request& request, const Simplified& graph, std::size_t output) {
  const auto [value, imaginary] = graph.outputs[output];
  const Layout& layout = *request.slots[request.outputs[output].slot].layout;
  return is_table(graph.items[value].prim) && imaginary < 0 &&
         graph.items[value].shape == layout.shape && layout.is_contiguous() &&
         std::ranges::count(request.hazards, static_cast<int>(output), &Hazard::output) == 0;
}

PassAssignment place(const Request& request, const Simplified& graph) {
  return Placer(request, graph).run();
}

}  // namespace lanefold::detail
