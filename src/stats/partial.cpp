#include "stats/partial.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/convert.hpp"
#include "ir/fail.hpp"

namespace lanefold::detail {
namespace {

bool has_state(Prim prim) { return is_fold(prim) || is_table(prim) || prim == Prim::sorted; }

/// The nodes from which `root` is computed, down to its folds, with operands before their users.
std::vector<const Node*> down_to_folds(const Node& root) {
  std::vector<const Node*> order;
  std::unordered_set<const Node*> seen{&root};
  std::vector<std::pair<const Node*, std::size_t>> path{{&root, 0}};
  while (!path.empty()) {
    auto& [node, next] = path.back();
    if (has_state(node->prim) || node->prim == Prim::ranked || next == node->arity) {
      order.push_back(node);
      path.pop_back();
    } else if (const Node* arg = node->args[next++]; seen.insert(arg).second) {
      path.emplace_back(arg, 0);
    }
  }
  return order;
}

/// Of the orderings, only a `top_k` has a state that does not grow with the data.
void check_ordering(std::string_view caller, const Node& node) {
  if (node.prim == Prim::ranked) {
    fail(ErrorCode::invalid_argument, caller,
         ": a quantile or a median needs all the data at once; use a histogram with a range or "
         "edges");
  }
  if (node.prim == Prim::sorted && node.note != Note::top_k) {
    fail(ErrorCode::invalid_argument, caller, ": a sort needs all the data at once; use top_k");
  }
}

void check_step(std::string_view caller, const Node& node) {
  if (node.prim == Prim::array || is_prefix(node.prim)) {
    fail(ErrorCode::invalid_argument, caller, ": a result has an array of shape ", node.shape,
         " outside of any statistic; only statistics and numbers add up over blocks, and of a "
         "histogram only the counts");
  }
  if (node.along.rest == ReductionAxes::Rest::slid) {
    fail(
        ErrorCode::invalid_argument, caller,
        ": a window would not cross from one block to the next; overlap the blocks, and eval each");
  }
  // The shift is another fold of the same elements, which is checked by itself.
  if (!has_state(node.prim) || node.note == Note::shifted_sum) return;
  if (is_table(node.prim) && node.args[2]->prim != Prim::constant) {
    fail(ErrorCode::invalid_argument, caller,
         ": a histogram needs a range or edges, or else each block would have bins of its own");
  }
  for (std::size_t i = 0; i < node.arity; ++i) {
    for (const Node* below : down_to_folds(*node.args[i])) {
      if (!has_state(below->prim) && !is_prefix(below->prim) && !is_ordered(below->prim)) continue;
      fail(ErrorCode::invalid_argument, caller,
           ": a statistic is taken of another statistic, a scan or a sort, which would see one "
           "block only; if that is meant, eval the inner one first");
    }
  }
}

/// The bits of those of a table's parameters that are constants.
std::array<std::uint64_t, 2> parameters_of(const Node& table) {
  const Node& first = *table.args[1]->args[0];
  return {first.prim == Prim::constant ? as_scalar(first).bits[0] : 0,
          as_scalar(*table.args[2]).bits[0]};
}

}  // namespace

Partial::Partial(std::string_view caller, const Ref& result) {
  const Ref root = strong(result);
  const std::vector<const Node*> nodes = down_to_folds(*root);
  std::unordered_set<const Node*> indexed;
  for (const Node* node : nodes) check_ordering(caller, *node);
  for (const Node* node : nodes) {
    check_step(caller, *node);
    if (node->prim == Prim::position) indexed.insert(node->args[0]);
  }
  std::unordered_map<const Node*, int> step_of;
  for (const Node* node : nodes) {
    const int index = step_of[node] = static_cast<int>(steps_.size());
    Recipe step{node->prim, node->type, node->note, node->origin, node->along, node->shape};
    if (has_state(node->prim)) {
      states_[index] = Carried::of(share(node), indexed.contains(node));
      if (is_table(node->prim)) step.bits = parameters_of(*node);
      if (node->prim == Prim::sorted) step.bits[0] = states_[index].descending ? 1 : 0;
    } else if (node->note == Note::length) {
      states_[index] = {
          node->prim, node->note, static_cast<std::int64_t>(as_scalar(*node).bits[0]), {}};
    } else if (node->prim == Prim::iota) {
      step.strides = as_array(*node).layout.strides;
    } else if (is_leaf(node->prim)) {
      step.bits = as_scalar(*node).bits;
    } else {
      for (std::size_t i = 0; i < node->arity; ++i) step.args[i] = step_of[node->args[i]];
    }
    steps_.push_back(step);
  }
}

bool Partial::is_empty() const {
  return !states_.empty() && std::all_of(states_.begin(), states_.end(),
                                         [](const auto& each) { return each.second.length == 0; });
}

bool Partial::is_like(const Partial& later) const {
  // Statistics of nothing are finished by other steps.
  return is_empty() || later.is_empty() ? summary() == later.summary() : steps_ == later.steps_;
}

std::string Partial::summary() const {
  std::string names;
  for (const Recipe& step : steps_) {
    if (step.origin && !is_leaf(step.prim)) names += join(name(*step.origin), ", ");
    if (is_table(step.prim)) names += "histogram, ";
    if (step.prim == Prim::sorted) names += "top_k, ";
  }
  return join(names, steps_.back().type, " of shape ", steps_.back().shape);
}

void Partial::append(const Partial& later) {
  if (later.is_empty()) return;
  if (is_empty()) {
    *this = later;
    return;
  }
  for (auto& [step, state] : states_) {
    const Carried& more = later.states_.at(step);
    if (state.length == 0) {
      state = more;
    } else if (more.length > 0) {
      state.append(more);
    }
  }
}

Ref Partial::finish() const {
  std::vector<Ref> nodes;
  for (const Recipe& step : steps_) {
    const auto arg = [&](std::size_t i) { return step.args[i] < 0 ? Ref{} : nodes[step.args[i]]; };
    Ref node;
    if (step.note == Note::length) {
      node = make_constant(states_.at(static_cast<int>(nodes.size())).length, step.type);
    } else if (is_fold_result(step.prim) || step.prim == Prim::origins) {
      node = states_.at(step.args[0]).read(step.prim, step.type);
    } else if (is_table(step.prim) || step.prim == Prim::sorted) {
      node = states_.at(static_cast<int>(nodes.size())).read(step.prim, step.type);
    } else if (step.prim == Prim::iota) {
      node = make_view(make_iota(step.shape), {step.shape, step.strides}, false);
    } else if (is_leaf(step.prim)) {
      node = with_origin(with_note(make_scalar(step.prim, step.type, step.bits), step.note),
                         step.origin);
    } else if (!is_fold(step.prim)) {
      node = make_shaped(step.prim, step.type, step.shape, arg(0), arg(1), arg(2));
    }
    nodes.push_back(node);
  }
  const Recipe* root = &steps_.back();
  while (!root->origin && (root->prim == Prim::expand || root->prim == Prim::reload))
    root = &steps_[root->args[0]];
  // A table's counts are stored as any other count is.
  const std::optional<Stat> origin = is_table(root->prim) ? Stat::count_nonzero : root->origin;
  if (!origin || states_.empty()) return nodes.back();
  const Ref length =
      with_note(make_constant(states_.begin()->second.length, DType::int64), Note::length);
  return with_origin(make(Prim::expand, root->type, nodes.back(), length), origin);
}

std::vector<Ref*> Partial::words() {
  std::vector<Ref*> all;
  for (auto& each : states_) {
    for (Ref& word : each.second.words) all.push_back(&word);
  }
  return all;
}

}  // namespace lanefold::detail
