#include "planner/clusters.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "planner/batches.hpp"
#include "planner/costs.hpp"

namespace lanefold::detail {
namespace {

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 32;
}

bool has_one_axis(const Layout& layout) {
  return layout.shape.rank() == 1 || layout.is_contiguous();
}

/// Disjoint sets of the items, and after them the outputs. What reads no array with axes joins
/// nothing.
class Finder {
 public:
  Finder(const Request& request, const Simplified& graph)
      : request_(request),
        graph_(graph),
        items_(static_cast<int>(graph.items.size())),
        parents_(graph.items.size() + graph.outputs.size()),
        members_(parents_.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  Clusters run() {
    loaded_by_.assign(request_.slots.size(), -1);
    for (int index = 0; index < items_; ++index) add_item(index);
    for (int index = 0; index < std::ssize(graph_.outputs); ++index) add_output(index);
    for (const Hazard& hazard : request_.hazards)
      unite(items_ + hazard.output, loaded_by_[hazard.slot]);

    std::vector<Member> sets(members_.size());
    for (int index = 0; index < std::ssize(members_); ++index) {
      const Member& member = members_[index];
      if (member.shape == nullptr) continue;
      Member& set = sets[find(index)];
      set.suits_batch = set.suits_batch && member.suits_batch;
      set.reshapes = set.reshapes || member.reshapes;
      set.has_one_shape = set.has_one_shape && (!set.shape || *set.shape == *member.shape);
      if (!set.shape || element_count(*set.shape) < element_count(*member.shape))
        set.shape = member.shape;
      set.formula += member.formula;
    }
    const auto counts = [](const Member& set) {
      return set.shape != nullptr && set.suits_batch && (set.has_one_shape || set.reshapes) &&
             element_count(*set.shape) > 1;
    };
    std::unordered_map<std::uint64_t, int> alike;
    for (const Member& set : sets) alike[set.formula] += counts(set) ? 1 : 0;

    Clusters clusters;
    for (int index = 0; index < std::ssize(members_); ++index) {
      const Member& set = sets[find(index)];
      const bool is_apart = counts(set) && alike[set.formula] >= many_arrays;
      (index < items_ ? clusters.items : clusters.outputs)
          .push_back(is_apart ? find(index) + 1 : 0);
    }
    return clusters;
  }

 private:
  struct Member {
    const Shape* shape = nullptr;  ///< null for what joins nothing; of a set, the largest
    std::uint64_t formula = 0;     ///< a hash that leaves out lengths and scalars
    bool suits_batch = true;
    bool reshapes = false;  ///< whether it is or has a table, a scan or a fold along an axis
    bool has_one_shape = true;
  };

  int find(int index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  void unite(int a, int b) {
    if (b >= 0 && members_[a].shape != nullptr && members_[b].shape != nullptr)
      parents_[find(a)] = find(b);
  }

  void add(int index, Member member, std::span<const int> args) {
    for (const int arg : args) member.formula = mix(member.formula, members_[arg].formula);
    members_[index] = member;
    for (const int arg : args) unite(index, arg);
  }

  void add_item(int index) {
    const Item& item = graph_.items[index];
    if (!item.live || item.shape.rank() == 0 || item.prim == Prim::concat) return;
    const std::span args(item.args.data(), item.arity());
    const bool joins =
        item.prim == Prim::array || item.prim == Prim::reload ||
        std::ranges::any_of(args, [this](int arg) { return members_[arg].shape != nullptr; });
    const bool suits_batch =
        !is_ordered(item.prim) && item.prim != Prim::select && item.prim != Prim::group_states &&
        !item.lags && item.prim != Prim::reload &&
        (!is_memory(item) || has_one_axis(graph_.views[item.immediate].layout));
    const bool reshapes = is_table(item.prim) || item.prim == Prim::scan ||
                          (is_fold(item.prim) && !item.along.is_flat());
    const std::uint64_t formula =
        mix(static_cast<std::uint64_t>(item.prim) << 8, static_cast<std::uint64_t>(item.type));
    add(index, {joins ? &item.shape : nullptr, formula, suits_batch, reshapes}, args);
    if (item.prim != Prim::array) return;
    // The two parts of a pair are one array.
    int& first = loaded_by_[graph_.views[item.immediate].slot];
    unite(index, std::exchange(first, index));
  }

  void add_output(int index) {
    const Layout& layout = *request_.slots[request_.outputs[index].slot].layout;
    const std::array<int, 2>& values = graph_.outputs[index];
    if (layout.shape.rank() == 0) return;
    add(items_ + index, {&layout.shape, 1, has_one_axis(layout)},
        {values.data(), values[1] < 0 ? 1U : 2U});
  }

  const Request& request_;
  const Simplified& graph_;
  int items_;
  std::vector<int> parents_;
  std::vector<Member> members_;
  std::vector<int> loaded_by_;  ///< an item, for each slot
};

}  // namespace

Clusters find_clusters(const Request& request, const Simplified& graph) {
  if (std::ssize(request.slots) < many_arrays)
    return {std::vector<int>(graph.items.size()), std::vector<int>(graph.outputs.size())};
  return Finder(request, graph).run();
}

}  // namespace lanefold::detail
