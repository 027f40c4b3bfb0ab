#include "planner/short_axes.hpp"

#include <algorithm>
#include <unordered_set>

#include "planner/costs.hpp"
#include "planner/unroll.hpp"

namespace lanefold::detail {
namespace {

constexpr std::int64_t longest_axis = 32;
/// Each term is then a strided load, which takes few elements from each cache line.
constexpr std::int64_t longest_innermost_axis = 8;
constexpr int largest = body_budget - 4 * memory_size;

bool is_short(const Item& item) {
  if (!item.live || !is_fold(item.prim) || item.along.is_flat()) return false;
  const std::int64_t length = item.along.segment_length(item.shape);
  return length > 0 && length <= longest_axis && element_count(item.shape) > length;
}

/// The shapes of the passes that need a value, as far as they matter here.
struct Users {
  void add(const Shape& shape, bool only_stores) {
    const Shape*& known = only_stores ? stored : others;
    several = several || (known != nullptr && *known != shape);
    known = &shape;
  }
  void add(const Users& more) {
    if (more.stored != nullptr) add(*more.stored, true);
    if (more.others != nullptr) add(*more.others, false);
    several = several || more.several;
  }

  const Shape* stored = nullptr;
  const Shape* others = nullptr;
  bool several = false;
};

class Chooser {
 public:
  Chooser(const Request& request, const Simplified& graph, const CostModel& model)
      : request_(request), items_(graph.items), graph_(graph), model_(model) {}

  std::vector<bool> run() {
    find_users();
    find_domains();
    for (std::size_t index = 0; index < items_.size(); ++index) {
      if (domain_of_[index] < 0) continue;
      Domain& domain = domains_[domain_of_[index]];
      domain.possible = domain.possible && survey(items_[index], domain);
    }
    std::vector<bool> chosen(items_.size());
    for (std::size_t index = 0; index < items_.size(); ++index) chosen[index] = is_chosen(index);
    return std::ranges::count(chosen, true) > 0 ? chosen : std::vector<bool>();
  }

 private:
  /// The folds of one shape along the same axes.
  struct Domain {
    const Item* fold;
    bool spares_temporary = false;
    bool is_preferred = true;  ///< never if its pass would do something else too
    bool possible = true;
  };

  [[nodiscard]] bool is_chosen(std::size_t fold) const {
    if (domain_of_[fold] < 0) return false;
    const Domain& domain = domains_[domain_of_[fold]];
    return domain.possible && (domain.spares_temporary || domain.is_preferred);
  }

  void find_users() {
    users_.resize(items_.size());
    for (std::size_t output = 0; output < graph_.outputs.size(); ++output) {
      const Shape& shape = request_.slots[request_.outputs[output].slot].layout->shape;
      for (const int value : graph_.outputs[output]) {
        if (value >= 0) users_[value].add(shape, true);
      }
    }
    for (std::size_t index = items_.size(); index-- > 0;) {
      const Item& item = items_[index];
      for (std::size_t i = 0; item.live && i < item.arity(); ++i) {
        if (category(item.prim) == Category::sink) {
          users_[item.args[i]].add(items_[item.args[0]].shape, false);
        } else {
          users_[item.args[i]].add(users_[index]);
        }
      }
    }
  }

  Domain* find_domain(const Shape& shape, ReductionAxes along) {
    const auto found = std::ranges::find_if(domains_, [&](const Domain& each) {
      return each.fold->shape == shape && each.fold->along.segment_axes == along.segment_axes;
    });
    return found != domains_.end() ? &*found : nullptr;
  }

  void find_domains() {
    constexpr std::size_t most_domains = 64;  // which keeps the search linear
    domain_of_.assign(items_.size(), -1);
    for (std::size_t index = 0; index < items_.size(); ++index) {
      const Item& item = items_[index];
      if (!is_short(item)) continue;
      Domain* domain = find_domain(item.shape, item.along);
      if (domain == nullptr && domains_.size() == most_domains) continue;
      if (domain == nullptr) domain = &domains_.emplace_back(Domain{&item});
      domain_of_[index] = static_cast<int>(domain - domains_.data());
      const Users& users = users_[index];
      const auto is_other = [&item](const Shape* shape) { return shape && *shape != item.shape; };
      domain->spares_temporary |=
          users.several || is_other(users.others) ||
          (is_other(users.stored) && *users.stored != item.along.results(item.shape));
      domain->is_preferred &= users.others == nullptr || is_other(users.others);
    }
    for (const Item& item : items_) {
      if (!item.live) continue;
      if (is_table(item.prim) || is_prefix(item.prim)) {
        if (Domain* domain = find_domain(items_[item.args[0]].shape, item.along))
          domain->possible = false;
      } else if (is_fold_result(item.prim) && domain_of_[item.args[0]] >= 0) {
        domains_[domain_of_[item.args[0]]].possible &= Unroller::gives(graph_, item);
      }
    }
    for (Domain& domain : domains_) {
      for (const Output& output : request_.outputs)
        domain.is_preferred &= request_.slots[output.slot].layout->shape != domain.fold->shape;
    }
  }

  /// Goes through what the fold's terms are computed from. Gives whether they can be unrolled.
  bool survey(const Item& fold, Domain& domain) const {
    const auto length = static_cast<int>(fold.along.segment_length(fold.shape));
    const AxisSlice slice(fold);
    int size = length * Unroller::size_of_term(fold);
    std::unordered_set<int> seen;
    for (std::vector<int> pending(fold.args.begin(), fold.args.begin() + fold.arity());
         !pending.empty() && size <= largest;) {
      const Item& item = items_[pending.back()];
      const bool is_new = seen.insert(pending.back()).second;
      pending.pop_back();
      if (!is_new) continue;
      if (item.lags) return false;
      const Layout* layout = graph_.layout_of(item);
      if (layout == nullptr && is_stored(item)) {
        const bool is_own = is_fold_result(item.prim) && domain_of_[item.args[0]] >= 0 &&
                            &domains_[domain_of_[item.args[0]]] == &domain &&
                            !slice.varies(item.shape);
        if (!slice.leaves(item.shape)) {
          if (!is_own) return false;
          // It is unrolled too, and then its own terms are sliced.
          const Item& inner = items_[item.args[0]];
          pending.insert(pending.end(), inner.args.begin(), inner.args.begin() + inner.arity());
        }
      } else if (layout == nullptr) {
        pending.insert(pending.end(), item.args.begin(), item.args.begin() + item.arity());
      }
      Item term = item;
      term.shape = slice.of(item.shape);
      size += (slice.varies(item.shape) ? length : 1) * (layout ? load_size(term) : size_of(term));
      // A small table, such as one of centres, stays in cache.
      const bool is_table = element_count(term.shape) <= longest_axis &&
                            element_count(item.shape) < element_count(fold.shape);
      if (layout == nullptr || !slice.varies(item.shape) || is_table) continue;
      const Layout whole = layout->broadcast_to(fold.shape);
      if (is_stencil(fold, whole)) continue;
      const bool is_inner = reduces_innermost_axis(whole, fold.along);
      if (is_inner && length > longest_innermost_axis) return false;
      domain.is_preferred &= fold.along.rest != ReductionAxes::Rest::slid && !is_inner &&
                             length <= model_.unrolled_outer_axis;
    }
    return size <= largest;
  }

  /// Whether the fold is over a window that is best taken as a load for each of its elements.
  [[nodiscard]] bool is_stencil(const Item& fold, const Layout& operand) const {
    if (fold.along.rest != ReductionAxes::Rest::slid) return false;
    const std::int64_t length = fold.along.segment_length(fold.shape);
    if (length <= longest_innermost_axis) return true;
    const bool is_plain = fold.prim == Prim::fold_sum || fold.prim == Prim::fold_total ||
                          (is_extreme(fold.prim) && !fold.indexed);
    // A total's terms are widened.
    const auto bytes = static_cast<std::int64_t>(itemsize(items_[fold.args[0]].type));
    const std::int64_t each = fold.prim == Prim::fold_total ? (bytes > 2 ? 8 : 4) : bytes;
    const auto results = std::span(operand.strides.begin(), operand.strides.rank() - 1);
    return is_plain && length * each <= model_.unrolled_window_bytes &&
           std::ranges::count(results, 1) > 0;
  }

  const Request& request_;
  const std::vector<Item>& items_;
  const Simplified& graph_;
  const CostModel& model_;
  std::vector<Users> users_;
  std::vector<Domain> domains_;
  std::vector<int> domain_of_;
};

}  // namespace

bool reduces_innermost_axis(const Layout& layout, ReductionAxes along) {
  int innermost = -1;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.shape[axis] <= 1 || layout.strides[axis] == 0) continue;
    if (innermost < 0 || std::abs(layout.strides[axis]) <= std::abs(layout.strides[innermost]))
      innermost = axis;
  }
  return innermost < 0 || !along.numbers_segments(innermost);
}

std::vector<bool> folds_to_unroll(const Request& request, const Simplified& graph,
                                  const CostModel& model) {
  if (std::ranges::none_of(graph.items, is_short)) return {};
  return Chooser(request, graph, model).run();
}

}  // namespace lanefold::detail
