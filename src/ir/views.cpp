#include "ir/views.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ir/convert.hpp"

namespace lanefold::detail {
namespace {

// Each view copies the graph, so n steps of a stencil would otherwise take 5^n nodes.
constexpr std::size_t most_nodes = 1024;
constexpr std::size_t most_repeated_loads = 16;

/// What a view makes of a layout that has the expression's shape; nothing if strides cannot say.
using Change = std::function<std::optional<Layout>(const Layout&)>;

/// The operands that matter to a view. It drops broadcasts, and makes one anew at the root.
std::span<const Node* const> operands_of(const Node& node) {
  const bool is_broadcast = node.prim == Prim::expand && node.args[1]->prim == Prim::iota;
  return {node.args.data(), is_broadcast ? std::size_t{1} : node.arity};
}

/// The element-wise nodes at the top of a graph, and the sources that they read.
class Subgraph {
 public:
  /// It stops above the nodes that `is_given`, and at `most_nodes`.
  explicit Subgraph(const Ref& root, const std::function<bool(const Node&)>& is_given = {}) {
    std::vector<std::pair<const Node*, std::size_t>> path{{root.get(), 0}};
    while (!path.empty() && roles_.size() + path.size() <= most_nodes) {
      const auto [node, next] = path.back();
      const Role role = is_given && is_given(*node) ? Role::given : role_of(*node);
      if (role != Role::operation || next == operands_of(*node).size()) {
        roles_[node] = role == Role::operation && finishes(*node) ? Role::finish : role;
        order_.push_back(node);
        path.pop_back();
      } else if (const Node* arg = node->args[path.back().second++]; !roles_.contains(arg)) {
        path.emplace_back(arg, 0);
      }
    }
    is_whole_ = path.empty();
  }

  /// Whether a copy of it is cheaper than a temporary.
  [[nodiscard]] bool is_small() const {
    std::unordered_set<const Node*> bases;
    std::size_t repeats = 0;
    for (const Node* node : order_) {
      if (node->note != Note::moved_view && node->prim != Prim::reload) continue;
      const Node* base = node->args[0];
      while (base->arity == 0 && base->args[0] != nullptr) base = base->args[0];
      repeats += bases.insert(base).second ? 0 : 1;
    }
    return is_whole_ && repeats <= most_repeated_loads;
  }

  [[nodiscard]] bool reads_only_leaves() const {
    return std::ranges::none_of(roles_, [](const auto& each) {
      return each.second == Role::result || each.second == Role::finish;
    });
  }

  /// How many arrays and stored results it reads; 0 if it drops the value of some operand.
  [[nodiscard]] std::int64_t sources() const {
    std::unordered_set<const Node*> found;
    for (const Node* node : order_) {
      if (roles_.at(node) != Role::operation) continue;
      if (node->prim == Prim::expand && operands_of(*node).size() > 1) return 0;
      for (const Node* arg : operands_of(*node)) {
        if (roles_.at(arg) != Role::operation && roles_.at(arg) != Role::scalar) found.insert(arg);
      }
    }
    const Role root = roles_.at(order_.back());
    return root == Role::operation || root == Role::scalar ? std::ssize(found) : 1;
  }

  /// The nodes, with operands before their users.
  [[nodiscard]] const std::vector<const Node*>& nodes() const { return order_; }

  /// The root over other sources: `replace` of each. Null if that gives null.
  [[nodiscard]] Ref rebuild(const std::function<Ref(const Ref&)>& replace) const {
    std::unordered_map<const Node*, Ref> rebuilt;
    const auto value_of = [&](const Node* node) {
      Ref& known = rebuilt[node];
      if (!known) known = roles_.at(node) == Role::scalar ? share(node) : replace(share(node));
      return known;
    };
    for (const Node* node : order_) {
      if (roles_.at(node) != Role::operation) continue;
      std::array<Ref, 3> args;
      bool is_same = true;
      const auto operands = operands_of(*node);
      for (std::size_t i = 0; i < operands.size(); ++i) {
        args[i] = value_of(operands[i]);
        if (!args[i]) return {};
        is_same = is_same && args[i].get() == operands[i];
      }
      rebuilt[node] = operands.size() < node->arity ? args[0]
                      : is_same                     ? share(node)
                      : node->prim == Prim::make_complex
                          ? pair(node->type, args[0], args[1])
                          : make(node->prim, node->type, args[0], args[1], args[2]);
    }
    return value_of(order_.back());
  }

 private:
  enum class Role : std::uint8_t {
    scalar,  ///< the same at every element
    leaf,
    result,  ///< comes from memory that an earlier pass fills
    finish,  ///< a statistic, or a formula of some, which is worked out once for each segment
    given,
    operation,
  };

  static Role role_of(const Node& node) {
    if (node.shape.rank() == 0) return Role::scalar;
    if (is_leaf(node.prim)) return Role::leaf;
    if (is_in_memory(node.prim)) return Role::result;
    const bool is_statistic =
        node.origin || is_fold_result(node.prim) || node.args[0]->type == wide_type;
    return is_statistic ? Role::finish : Role::operation;
  }

  [[nodiscard]] bool finishes(const Node& node) const {
    return node.prim != Prim::expand &&
           std::ranges::all_of(operands_of(node), [&](const Node* arg) {
             const Role role = roles_.at(arg);
             return role == Role::scalar || (role == Role::finish && arg->shape == node.shape);
           });
  }

  std::unordered_map<const Node*, Role> roles_;
  std::vector<const Node*> order_;
  bool is_whole_ = false;
};

/// With length 1 along each axis that only repeats its elements.
Layout without_repeats(Layout layout) {
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.strides[axis] == 0 && layout.shape[axis] > 1) layout.shape[axis] = 1;
  }
  return layout;
}

/// Whether `wanted` picks what broadcasting `whole` gives.
bool is_broadcast_of(const Layout& wanted, const Layout& whole) {
  return wanted.offset == whole.offset && broadcast(whole.shape, wanted.shape) == wanted.shape &&
         same_steps(wanted, whole.broadcast_to(wanted.shape));
}

Ref view_of_leaf(const Ref& leaf, Layout layout) {
  if (leaf->prim == Prim::iota) {
    const std::int64_t first = std::exchange(layout.offset, 0);
    Ref counts = make_view(leaf, layout, false);
    if (first == 0) return counts;
    return make(Prim::add, DType::int64, counts, make_constant(first, DType::int64));
  }
  // Views with one parent are merged if they are equal, and no binding can name a moved one.
  const Ref parent = leaf->note == Note::moved_view ? share(leaf->args[0]) : leaf;
  layout.offset += (as_array(*leaf).data - as_array(*parent).data) /
                   static_cast<std::int64_t>(itemsize(leaf->type));
  return with_note(make_view(parent, layout, false), Note::moved_view);
}

/// The elements that `layout` picks from `x` in row-major order.
Ref view_in_memory(const Ref& x, const Layout& layout) {
  if (is_broadcast_of(layout, Layout::row_major(x->shape))) return x;
  if (!is_pair(x->type)) return reload(x, layout);
  const Parts parts = split(x);
  return pair(x->type, reload(parts.re, layout), reload(parts.im, layout));
}

/// Makes a statistic, or a formula of some, anew with `keepdims`. The planner can then fuse it with
/// its uses, which it cannot do through memory.
class KeptAxes {
 public:
  explicit KeptAxes(const Shape& shape) : shape_(shape) {}

  /// Null unless that gives the shape.
  Ref of(const Node* node) {
    if (node == nullptr) return {};
    if (node->shape.rank() == 0) return share(node);
    if (!made_.contains(node)) made_[node] = is_fold(node->prim) ? fold(*node) : formula(*node);
    return made_[node];
  }

 private:
  [[nodiscard]] Ref fold(const Node& node) const {
    const ReductionAxes along{node.along.segment_axes, ReductionAxes::Rest::kept};
    if (along.results(node.args[0]->shape) != shape_ || node.args[0]->prim == Prim::grouped ||
        node.along.rest == ReductionAxes::Rest::slid)
      return {};
    const auto arg = [&node](std::size_t i) { return node.args[i] ? share(node.args[i]) : Ref{}; };
    if (node.note == Note::none)
      return make_shaped(node.prim, node.type, shape_, arg(0), arg(1), {}, along);
    return with_note(make_shaped(node.prim, node.type, shape_, arg(0), {}, {}, along), node.note,
                     arg(1), arg(2));
  }

  Ref formula(const Node& node) {
    if (node.arity == 0 || is_in_memory(node.prim) || category(node.prim) == Category::sink)
      return {};
    std::array<Ref, 3> args;
    for (std::size_t i = 0; i < node.arity; ++i) {
      args[i] = of(node.args[i]);
      if (!args[i]) return {};
    }
    return with_origin(make(node.prim, node.type, args[0], args[1], args[2]), node.origin);
  }

  Shape shape_;
  std::unordered_map<const Node*, Ref> made_;
};

/// Where a source has its elements: in its own memory, in its operand's, or in a temporary.
Layout layout_of(const Node& source) {
  if (is_leaf(source.prim)) return as_array(source).layout;
  if (source.prim != Prim::reload) return Layout::row_major(source.shape);
  Layout layout = as_array(*source.args[1]).layout;
  if (source.arity > 2)
    layout.offset = static_cast<std::int64_t>(as_scalar(*source.args[2]).bits[0]);
  return layout;
}

/// Of a source in an expression of shape `whole`. Null if strides cannot express it.
Ref view_of_source(const Ref& source, const Shape& whole, const Change& change) {
  const Layout own = layout_of(*source);
  const std::optional<Layout> changed = change(own.broadcast_to(whole));
  if (!changed) return {};
  if (is_broadcast_of(*changed, own)) return source;
  const Layout layout = without_repeats(*changed);
  if (is_leaf(source->prim)) return view_of_leaf(source, layout);
  if (layout.shape.rank() > source->shape.rank() && layout.is_contiguous() &&
      element_count(layout.shape) == element_count(source->shape)) {
    if (Ref kept = KeptAxes(layout.shape).of(source.get())) return kept;
  }
  return view_in_memory(source->prim == Prim::reload ? share(source->args[0]) : source, layout);
}

/// What only broadcasts to the view's shape.
Ref moved_down(const Ref& x, const Layout& of_rows, const Change& change) {
  if (const Subgraph top(x); top.is_small()) {
    if (Ref moved = top.rebuild(
            [&](const Ref& source) { return view_of_source(source, x->shape, change); }))
      return moved;
  }
  return view_in_memory(x, of_rows);
}

Ref view(const Ref& given, const Change& change) {
  Ref x = strong(given);
  const Layout rows = Layout::row_major(x->shape);
  const Layout picked = *change(rows);
  if (picked.offset == 0 && same_steps(picked, rows)) return x;
  return expand(moved_down(x, picked, change), picked.shape);
}

Change reshaping(const Shape& shape) {
  return [shape](const Layout& layout) { return layout.try_reshape(shape); };
}

}  // namespace

Ref slice(const Ref& x, int axis, std::optional<std::int64_t> start,
          std::optional<std::int64_t> stop, std::int64_t step) {
  return view(x, [=](const Layout& layout) { return layout.slice(axis, start, stop, step); });
}

Ref select(const Ref& x, int axis, std::int64_t index) {
  return view(x, [=](const Layout& layout) { return layout.select(axis, index); });
}

Ref transpose(const Ref& x, const std::optional<Dims>& axes) {
  return view(x, [&](const Layout& layout) { return layout.transpose(axes); });
}

Ref broadcast_to(const Ref& x, const Shape& shape) {
  return expand(strong(x), Layout::row_major(x->shape).broadcast_to(shape).shape);
}

Ref windows(const Ref& x, int axis, std::int64_t width, std::int64_t step) {
  return view(x, [=](const Layout& layout) { return layout.windows(axis, width, step); });
}

Ref reshape(const Ref& x, const Shape& shape) {
  const Shape wanted = Layout::row_major(x->shape).reshape(shape).shape;
  if (wanted == x->shape) return strong(x);
  // A chain of reshapes is one reshape of its start.
  const Ref start = x->note == Note::reshaped ? share(x->args[2]) : x;
  Ref result = view(start, reshaping(wanted));
  if (wanted == start->shape || Subgraph(result).reads_only_leaves()) return result;
  return with_note(make(Prim::expand, result->type, result, make_iota(wanted)), Note::reshaped, {},
                   start);
}

Ref picked(const Ref& x, std::int64_t count, const Pick& pick) {
  const auto of_source = [&](const Ref& source) {
    Ref memory = source->prim == Prim::reload ? share(source->args[0]) : source;
    // A reload's layout is that of a row-major copy, which a leaf's own memory is not.
    if (source->prim == Prim::reload && is_leaf(memory->prim))
      memory = make(Prim::expand, memory->type, memory, make_iota(memory->shape));
    return pick(memory, layout_of(*source).broadcast_to(x->shape));
  };
  const Subgraph top(x);
  const std::int64_t sources = top.is_small() ? top.sources() : 0;
  const bool is_plain = std::ranges::all_of(
      top.nodes(), [](const Node* node) { return node->arity == 0 || node->prim == Prim::expand; });
  if (sources > 0 && (is_plain || count <= element_count(x->shape) / sources))
    return top.rebuild(of_source);
  return x->prim == Prim::reload ? of_source(x) : pick(x, Layout::row_major(x->shape));
}

Ref before_reshape(const Ref& x) {
  if (!x->reads_reshaped) return {};
  const auto is_reshaped = [&x](const Node& node) {
    return node.note == Note::reshaped && node.shape == x->shape;
  };
  const Subgraph top(x, is_reshaped);
  const auto first =
      std::ranges::find_if(top.nodes(), [&](const Node* node) { return is_reshaped(*node); });
  if (first == top.nodes().end() || !top.is_small() || !top.reads_only_leaves()) return {};
  const Shape& shape = (*first)->args[2]->shape;
  const Ref before = top.rebuild([&](const Ref& source) {
    if (!is_reshaped(*source)) return view_of_source(source, x->shape, reshaping(shape));
    return source->args[2]->shape == shape ? share(source->args[2]) : Ref{};
  });
  return before ? expand(before, shape) : Ref{};
}

}  // namespace lanefold::detail
