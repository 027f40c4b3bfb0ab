#include "planner/placement.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <unordered_set>

#include "planner/clusters.hpp"
#include "planner/costs.hpp"
#include "planner/short_axes.hpp"

namespace lanefold::detail {
namespace {

/// How many of the latest passes of its shape a sink may join. It keeps the search linear.
constexpr std::ptrdiff_t most_candidates = 16;

std::vector<std::int64_t> key_of(const Shape& shape, int tag) {
  std::vector<std::int64_t> key(shape.begin(), shape.end());
  key.push_back(tag);
  return key;
}

/// A value that is stored in the shape of some windows would hold each of them whole.
bool slides(ReductionAxes along) { return along.rest == ReductionAxes::Rest::slid; }

class Placer {
 public:
  Placer(const Request& request, const Simplified& graph, const CostModel& model)
      : request_(request),
        graph_(graph),
        model_(model),
        clusters_(find_clusters(request, graph)),
        last_reader_(request.slots.size()),
        bounds_(graph.items.size()),
        computed_in_(graph.items.size(), -1),
        seen_(graph.items.size()) {
    result_.items.resize(graph.items.size());
    result_.pieces.resize(graph.concatenations.size());
    const bool has_windows = std::ranges::any_of(graph.items, slides, &Item::along);
    for (const Item& item : graph.items) {
      if (item.live && is_fold(item.prim) && item.along.rest == ReductionAxes::Rest::kept)
        keeps_axes_.insert(key_of(item.shape, item.along.segment_axes));
      if (item.live && item.prim == Prim::fetch && !has_windows)
        note_row_offsets(graph.items[item.args[0]]);
    }
  }

  PassAssignment run() {
    for (int index = 0; index < static_cast<int>(graph_.items.size()); ++index) {
      if (graph_.items[index].live) visit(index);
    }
    // Outputs that overwrite an input come last, so that its readers are already placed.
    std::vector<std::vector<int>> overwritten(graph_.outputs.size());
    for (const Hazard& hazard : request_.hazards) overwritten[hazard.output].push_back(hazard.slot);
    result_.outputs.resize(overwritten.size());
    for (const bool late : {false, true}) {
      for (std::size_t index = 0; index < overwritten.size(); ++index) {
        if (overwritten[index].empty() != late)
          result_.outputs[index] = place_output(index, overwritten[index]);
      }
    }
    return std::move(result_);
  }

 private:
  /// What it takes to compute some items within a pass.
  struct Need {
    int size = 0;
    int after = -1;  ///< the last pass that it has a value from
  };

  /// What a body is to deliver.
  struct Sink {
    std::span<const int> roots;
    const Shape& shape;
    std::optional<ReductionAxes> along;  ///< with none, a pass over any segments will do
    int size;
    int cluster;
    bool takes_phases = true;
    int earliest = 0;
    int prefix = -1;  ///< as in `PassBudget`
    std::size_t selected_bytes = 0;
    const Layout* target = nullptr;  ///< if it is an output
  };

  struct PassBudget {
    std::unordered_set<int> members;
    bool takes_phases = true;
    int body = 0;
    int epilogue = 0;
    int prefix = -1;  ///< its scan, or the mask of its selections
    std::size_t selected_bytes = 0;
    std::optional<bool> loads_along;  ///< whether its first whole load runs along the segments
  };
  /// As the `prefix` of a pass, this keeps real ones out, and lets other tables in.
  static constexpr int of_tables = std::numeric_limits<int>::max();

  [[nodiscard]] bool is_placed(int item) const { return result_.items[item].pass >= 0; }

  void note_row_offsets(const Item& offsets) {
    constexpr std::int64_t fewest_elements = 512;  // which pay for another pass
    const std::int64_t count = element_count(offsets.shape);
    if (offsets.prim != Prim::add || offsets.lags || count < fewest_elements) return;
    const Item& first = graph_.items[offsets.args[0]];
    const Item& second = graph_.items[offsets.args[1]];
    const Prim lines = second.prim == Prim::cast ? graph_.items[second.args[0]].prim : second.prim;
    if (lines == Prim::iota && first.arity() > 0 &&
        element_count(first.shape) <= count / model_.shortest_fetched_row)
      row_offsets_.insert(offsets.args[0]);
  }

  [[nodiscard]] int own_size(int item) const {
    return is_placed(item) ? load_size(graph_.items[item]) : size_of(graph_.items[item]);
  }

  /// An upper bound: shared operands count once per user.
  [[nodiscard]] Need bound(int item) const {
    return is_placed(item) ? Need{own_size(item), result_.items[item].pass} : bounds_[item];
  }

  /// Leaves in `reached_` the roots and what they are computed from, but goes past no item that is
  /// placed or that `stops` it.
  template <class Stops>
  void reach(std::span<const int> roots, const Stops& stops) {
    ++era_;
    reached_.clear();
    const auto add = [this](int item) {
      if (std::exchange(seen_[item], era_) != era_) reached_.push_back(item);
    };
    std::for_each(roots.begin(), roots.end(), add);
    for (std::size_t next = 0; next < reached_.size();) {
      const int item = reached_[next++];
      if (!is_placed(item) && !stops(item))
        std::for_each_n(graph_.items[item].args.begin(), graph_.items[item].arity(), add);
    }
  }

  /// The exact need of `roots`. Leaves the items that they take in `reached_`.
  Need measure(std::span<const int> roots) {
    reach(roots, [](int /*item*/) { return false; });
    Need need;
    for (const int item : reached_)
      need = {need.size + own_size(item), std::max(need.after, result_.items[item].pass)};
    return need;
  }

  /// The time of what has been reached, for one element, in plain instructions. Loads count if
  /// they have at least `count` elements.
  [[nodiscard]] std::int64_t work_reached(std::int64_t count) const {
    std::int64_t work = 0;
    for (const int index : reached_) {
      const Item& item = graph_.items[index];
      if (!is_placed(index) && item.prim != Prim::array) {
        work += work_of(item);
      } else if (element_count(item.shape) >= count) {
        work += model_.instructions_per_byte * static_cast<std::int64_t>(itemsize(item.type));
      }
    }
    return work;
  }

  /// See `CostModel::transposes_segments`.
  [[nodiscard]] bool can_store(int pass, const Layout& target) const {
    const IterationDomain& domain = result_.domains[pass];
    const std::optional<bool> loads_along = budgets_[pass].loads_along;
    return model_.transposes_segments || !loads_along ||
           domain.along.segment_length(domain.shape) <= model_.longest_interleaved_segment ||
           *loads_along == reduces_innermost_axis(target, domain.along);
  }

  /// Has a value that the sink would compute stored instead, wherever that is clearly faster.
  void store_dear_values(const Sink& sink, int after) {
    const std::int64_t count = element_count(sink.shape);
    const auto is_repeated = [&](int index) {
      const Item& item = graph_.items[index];
      return work_of(item) > 0 && !item.lags && !is_pair(item.type) &&
             category(item.prim) != Category::sink &&
             (element_count(item.shape) <= std::max<std::int64_t>(count / 8, 1) ||
              (computed_in_[index] >= 0 && computed_in_[index] <= after));
    };
    reach(sink.roots, is_repeated);
    std::vector<int> repeated;
    std::ranges::copy_if(reached_, std::back_inserter(repeated), is_repeated);
    for (const int index : repeated) {
      if (is_placed(index) || count == 1) continue;
      const Item& item = graph_.items[index];
      const std::int64_t elements = element_count(item.shape);
      const Need need = measure({&index, 1});
      if (elements == 1) {
        // Back ends compute a scalar once in each thread, so only its size matters.
        if (need.size > 6 * memory_size) cut_at(index);
      } else if (elements <= count / 8) {
        const std::int64_t work = work_reached(count);
        if (work > std::int64_t{4} * model_.instructions_per_byte &&
            count > model_.instructions_per_pass / work)
          cut_at(index);
      } else if (const int pass = computed_in_[index];
                 result_.domains[pass].shape == item.shape && !result_.domains[pass].is_grouped() &&
                 budgets_[pass].body <= body_budget - memory_size &&
                 can_store(pass, Layout::row_major(item.shape)) &&
                 // A write and a read must take under half as long.
                 work_reached(elements) > std::int64_t{4} * model_.instructions_per_byte *
                                              std::max<std::int64_t>(itemsize(item.type), 4)) {
        budgets_[pass].body += memory_size;
        result_.items[index].pass = pass;
      }
    }
  }

  /// Whether phases pay in a pass over this domain, which has what has been reached.
  [[nodiscard]] bool suits_phases(const IterationDomain& domain) const {
    const std::int64_t length = domain.along.segment_length(domain.shape);
    const std::int64_t segments = element_count(domain.results());
    if (length == 0 || segments < 2 || length > model_.longest_phased_segment ||
        (segments < model_.fewest_phased_segments && length > model_.short_segment))
      return false;
    return length <= model_.longest_interleaved_segment ||
           std::ranges::all_of(reached_, [&](int index) {
             const Item& item = graph_.items[index];
             if (item.shape != domain.shape || (item.prim != Prim::array && !is_placed(index)))
               return true;
             return reduces_innermost_axis(is_placed(index) ? Layout::row_major(item.shape)
                                                            : graph_.views[item.immediate].layout,
                                           domain.along);
           });
  }

  /// The phase of `pass` that can compute what has been reached, if one can.
  [[nodiscard]] std::optional<int> later_phase(int pass) const {
    const IterationDomain& domain = result_.domains[pass];
    if (!budgets_[pass].takes_phases) return std::nullopt;
    const Shape of_segments =
        ReductionAxes{domain.along.segment_axes, ReductionAxes::Rest::kept}.results(domain.shape);
    int phase = 0;
    for (const int index : reached_) {
      const Item& item = graph_.items[index];
      const Placement& own = result_.items[index];
      if (own.pass < 0 && reads_temporary(item) && result_.items[item.args[0]].pass == pass)
        return std::nullopt;
      if (own.pass != pass) continue;
      if (!own.in_epilogue || broadcast(item.shape, of_segments) != of_segments ||
          element_count(item.shape) != element_count(of_segments))
        return std::nullopt;
      phase = std::max(phase, own.phase + 1);
    }
    return phase < most_phases ? std::optional(phase) : std::nullopt;
  }

  /// Gives the pass the sink and what has been reached, if it can take them.
  bool join(int pass, const Sink& sink, int phase) {
    IterationDomain& domain = result_.domains[pass];
    PassBudget& budget = budgets_[pass];
    const bool is_new = budget.members.empty();
    const bool takes_phases = sink.takes_phases && std::ranges::none_of(reached_, [this](int item) {
                                return graph_.items[item].lags;
                              });
    const ReductionAxes along = sink.along.value_or(domain.along);
    const bool scans = along.rest == ReductionAxes::Rest::scanned;
    if (domain.shape != sink.shape || domain.along.segment_axes != along.segment_axes ||
        scans != (domain.along.rest == ReductionAxes::Rest::scanned) ||
        (!takes_phases && (phase > 0 || domain.phases > 1)))
      return false;
    if (sink.target != nullptr && !can_store(pass, *sink.target)) return false;
    // Tables and digits are laid out by the pass's own results.
    if (!takes_phases && domain.along != along) return false;
    if (sink.prefix >= 0 && budget.prefix >= 0 &&
        (budget.prefix != sink.prefix || (sink.selected_bytes > 0) != (budget.selected_bytes > 0) ||
         budget.selected_bytes + sink.selected_bytes > most_selected_bytes))
      return false;
    int size = budget.body + sink.size;
    for (const int item : reached_) size += budget.members.contains(item) ? 0 : own_size(item);
    if (!is_new && size > body_budget) return false;

    budget.body = size;
    budget.prefix = std::max(budget.prefix, sink.prefix);
    budget.selected_bytes += sink.selected_bytes;
    budget.takes_phases = budget.takes_phases && takes_phases && (!is_new || suits_phases(domain));
    budget.members.insert(reached_.begin(), reached_.end());
    domain.phases = std::max(domain.phases, phase + 1);
    for (const int item : reached_) {
      computed_in_[item] = std::max(computed_in_[item], pass);
      if (graph_.items[item].prim != Prim::array) continue;
      const View& view = graph_.views[graph_.items[item].immediate];
      if (!budget.loads_along && graph_.items[item].shape == domain.shape)
        budget.loads_along = reduces_innermost_axis(view.layout, domain.along);
      int& last = last_reader_[view.slot];
      last = std::max(last, pass);
    }
    return true;
  }

  Placement place_in_body(const Sink& sink) {
    int after = measure(sink.roots).after;
    if (after >= sink.earliest) {
      const std::optional<int> phase = later_phase(after);
      if (phase && join(after, sink, *phase)) return {after, false, *phase};
    }
    if (!sink.along || !slides(*sink.along)) store_dear_values(sink, after);
    after = measure(sink.roots).after;

    std::vector<int>& passes = passes_of_[key_of(sink.shape, sink.cluster)];
    const auto first = std::ranges::lower_bound(passes, std::max(sink.earliest, after + 1));
    for (auto pass = passes.end() - std::min(passes.end() - first, most_candidates);
         pass != passes.end(); ++pass) {
      if (join(*pass, sink, 0)) return {*pass};
    }
    const auto pass = static_cast<int>(budgets_.size());
    ReductionAxes along = sink.along.value_or(ReductionAxes{});
    // Results that keep their axes are the ones that later phases can use.
    if (along.rest == ReductionAxes::Rest::dropped && sink.takes_phases &&
        keeps_axes_.contains(key_of(sink.shape, along.segment_axes)) &&
        std::ranges::none_of(reached_, [this](int item) { return graph_.items[item].lags; }))
      along.rest = ReductionAxes::Rest::kept;
    result_.domains.push_back({sink.shape, along, 1, sink.cluster});
    budgets_.emplace_back();
    passes.push_back(pass);
    join(pass, sink, 0);
    return {pass};
  }

  /// The epilogue that can compute a `shape` from `args`, which is charged for it; or nowhere.
  Placement place_in_epilogue(std::span<const int> args, const Shape& shape) {
    Placement found;
    for (const int arg : args) {
      if (result_.items[arg].in_epilogue && result_.items[arg].pass > found.pass)
        found = result_.items[arg];
    }
    if (found.pass < 0 || result_.domains[found.pass].results() != shape) return {};
    PassBudget& budget = budgets_[found.pass];
    const int cluster = result_.domains[found.pass].cluster;
    int size = 2;
    for (const int arg : args) {
      const Placement& own = result_.items[arg];
      const int after = bound(arg).after;
      if (own.in_epilogue && own.pass == found.pass) {
        found.phase = std::max(found.phase, own.phase);
        continue;
      }
      // To wait for another cluster would keep a pass out of their batch.
      const int awaited = after >= 0 ? result_.domains[after].cluster : 0;
      if (after >= found.pass || (cluster != 0 && awaited != 0 && awaited != cluster)) return {};
      if (!own.in_epilogue && graph_.items[arg].shape.rank() > 0)
        last_loading_epilogue_ = std::max(last_loading_epilogue_, found.pass);
      size += own.in_epilogue ? 0 : bound(arg).size;
    }
    if (budget.epilogue + size > epilogue_budget) return {};
    budget.epilogue += size;
    return found;
  }

  /// Has the item computed into a temporary.
  void cut_at(int index) {
    const Item& item = graph_.items[index];
    const std::optional<ReductionAxes> along = item.lags ? std::optional(item.along) : std::nullopt;
    result_.items[index] =
        place_in_body({{&index, 1}, item.shape, along, memory_size, clusters_.items[index]});
  }

  /// An ordering has a pass to itself.
  Placement place_ordering(int index) {
    const Item& item = graph_.items[index];
    if (item.prim == Prim::ranked && !is_placed(item.args[1])) cut_at(item.args[1]);
    const std::span roots(item.args.data(), item.arity());
    // An operand that lags does so along its own axes.
    for (const int root : roots) {
      if (graph_.items[root].lags && !is_placed(root)) cut_at(root);
    }
    const Sink sink{roots, graph_.items[roots[0]].shape, item.along, memory_size, 0, false};
    store_dear_values(sink, measure(roots).after);
    measure(roots);
    const auto pass = static_cast<int>(budgets_.size());
    result_.domains.push_back({sink.shape, item.along});
    budgets_.emplace_back();
    join(pass, sink, 0);
    budgets_[pass].body = body_budget;
    return {pass};
  }

  Placement place_pieces(const Item& concat) {
    int last = -1;
    for (const int& piece : graph_.pieces_of(concat)) {
      const Shape& shape = graph_.items[piece].shape;
      Placement found = place_in_epilogue({&piece, 1}, shape);
      if (found.pass < 0)
        found =
            place_in_body({{&piece, 1}, shape, std::nullopt, memory_size, clusters_.items[piece]});
      result_.pieces[concat.immediate].push_back(found);
      last = std::max(last, found.pass);
    }
    return {last};
  }

  void visit(int index) {
    const Item& item = graph_.items[index];
    const std::span args(item.args.data(), item.arity());
    Placement& placement = result_.items[index];
    if (is_ordered(item.prim)) {
      placement = item.prim == Prim::origins ? result_.items[args[0]] : place_ordering(index);
    } else if (category(item.prim) == Category::sink) {
      const Shape& shape = is_fold(item.prim) ? item.shape : graph_.items[args[0]].shape;
      Sink sink{
          args, shape, item.along, memory_size, clusters_.items[index], is_described(item.prim)};
      if (is_fold(item.prim)) {
        sink.size = is_described(item.prim) ? fold_size : exact_fold_size;
      } else if (item.prim == Prim::group_states) {
        // Only folds with the same groups share a pass.
        sink.size = table_size;
        sink.cluster = -1 - args[1];
      } else if (is_table(item.prim)) {
        sink.size = table_size;
        sink.prefix = of_tables;
      } else if (item.prim == Prim::select) {
        sink.prefix = args[0];
        while (graph_.items[sink.prefix].prim == Prim::expand)
          sink.prefix = graph_.items[sink.prefix].args[0];
        sink.selected_bytes = itemsize(item.type);
      } else {
        sink.prefix = index;
      }
      placement = place_in_body(sink);
    } else if (is_fold_result(item.prim)) {
      placement = result_.items[args[0]];
      placement.in_epilogue = true;
    } else if (reads_temporary(item)) {
      if (!is_placed(args[0])) cut_at(args[0]);
    } else if (item.prim == Prim::concat) {
      placement = place_pieces(item);
    } else if (!item.lags && item.prim != Prim::grouping) {
      placement = place_in_epilogue(args, item.shape);
    }
    if (placement.pass >= 0) return;

    Need need{size_of(item), -1};
    for (const int arg : args) {
      need = {need.size + bound(arg).size, std::max(need.after, bound(arg).after)};
    }
    // Too large for one pass: the dearest operands go to temporaries.
    constexpr int limit = body_budget - memory_size;
    while (need.size > limit && (need = measure({&index, 1})).size > limit) {
      cut_at(*std::max_element(args.begin(), args.end(),
                               [this](int a, int b) { return bound(a).size < bound(b).size; }));
    }
    bounds_[index] = need;
    if (row_offsets_.contains(index)) cut_at(index);
  }

  Placement place_output(std::size_t index, std::span<const int> overwritten) {
    const std::array<int, 2>& values = graph_.outputs[index];
    const std::span roots(values.data(), values[1] < 0 ? 1 : 2);
    const Shape& shape = request_.slots[request_.outputs[index].slot].layout->shape;
    if (is_direct(graph_, values, shape) || fills_directly(request_, graph_, index))
      return result_.items[values[0]];
    if (const Placement found = place_in_epilogue(roots, shape); found.pass >= 0) return found;
    Sink sink{roots, shape, std::nullopt, memory_size, clusters_.outputs[index]};
    sink.target = request_.slots[request_.outputs[index].slot].layout;
    for (const int slot : overwritten) {
      // What an epilogue loads is not tracked, and any may load a scalar.
      const int of_epilogues = request_.slots[slot].layout->shape.rank() == 0
                                   ? static_cast<int>(budgets_.size()) - 1
                                   : last_loading_epilogue_;
      sink.earliest = std::max({sink.earliest, last_reader_[slot], of_epilogues});
    }
    return place_in_body(sink);
  }

  const Request& request_;
  const Simplified& graph_;
  const CostModel& model_;
  Clusters clusters_;
  PassAssignment result_;
  std::set<std::vector<std::int64_t>> keeps_axes_;  ///< the shapes and axes of folds that do
  std::map<std::vector<std::int64_t>, std::vector<int>> passes_of_;  ///< each shape and cluster
  std::vector<int> last_reader_;         ///< the last body that loads each slot
  int last_loading_epilogue_ = 0;        ///< the last that may load an array with axes
  std::unordered_set<int> row_offsets_;  ///< see `CostModel::shortest_fetched_row`
  std::vector<PassBudget> budgets_;
  std::vector<Need> bounds_;
  std::vector<int> computed_in_;  ///< the last body that has each item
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

bool fills_directly(const Request& request, const Simplified& graph, std::size_t output) {
  const auto [value, imaginary] = graph.outputs[output];
  const Item& item = graph.items[value];
  const Layout& layout = *request.slots[request.outputs[output].slot].layout;
  const bool can_fill = is_table(item.prim)     ? layout.is_contiguous()
                        : is_ordered(item.prim) ? item.uses == 1
                                                : item.prim == Prim::concat;
  return can_fill && imaginary < 0 && item.shape == layout.shape &&
         std::ranges::count(request.hazards, static_cast<int>(output), &Hazard::output) == 0;
}

PassAssignment place(const Request& request, const Simplified& graph, const CostModel& model) {
  return Placer(request, graph, model).run();
}

}  // namespace lanefold::detail
