#include "lanefold/provenance.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "lanefold/elementwise.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

/// Until it is set, no expression needs to be searched.
std::atomic<bool> any_marked = false;

/// The deleter of a marked array's owner, since only a deleter's type can be asked for.
struct Mark {
  AnyArray array;
  Provenance provenance;

  void operator()(const void* /*data*/) const {}
};

template <class T>
void add_new(std::vector<T>& all, const std::vector<T>& more) {
  for (const T& each : more) {
    if (std::ranges::count(all, each) == 0) all.push_back(each);
  }
}

void keep_narrower(std::optional<DType>& kept, std::optional<DType> other) {
  if (other && (!kept || itemsize(*other) < itemsize(*kept))) kept = other;
}

bool is_narrow_step(const Node& node) {
  constexpr std::array wrapping{Prim::add,    Prim::sub, Prim::mul,
                                Prim::negate, Prim::abs, Prim::left_shift};
  return is_integral(node.type) && node.type != DType::bool_ && itemsize(node.type) < 8 &&
         std::ranges::count(wrapping, node.prim) > 0;
}

struct Findings {
  Provenance provenance;
  std::vector<const Node*> narrow_steps;
  bool is_marked = false;
};

Findings search(const AnyExpr& expr) {
  Findings found;
  if (!any_marked.load(std::memory_order_relaxed)) return found;
  std::unordered_map<const Node*, bool> reads_marked{{nullptr, false}};
  std::vector<const Node*> pending{Access::node(expr).get()};
  while (!pending.empty()) {
    const Node* node = pending.back();
    // The arguments past the operands lead from a view to its array.
    for (const Node* arg : node->args) {
      if (!reads_marked.contains(arg)) pending.push_back(arg);
    }
    if (pending.back() != node) continue;
    pending.pop_back();
    const Mark* mark =
        node->prim == Prim::array ? std::get_deleter<Mark>(as_array(*node).owner) : nullptr;
    // A truth value, such as a comparison's, is no longer a sample.
    const bool reads = mark != nullptr || std::ranges::any_of(node->args, [&](const Node* arg) {
                         return reads_marked.at(arg) && arg->type != DType::bool_;
                       });
    if (!reads_marked.emplace(node, reads).second) continue;
    if (reads && is_narrow_step(*node)) found.narrow_steps.push_back(node);
    if (mark == nullptr) continue;
    found.is_marked = true;
    add_new(found.provenance.sample_formats, mark->provenance.sample_formats);
    add_new(found.provenance.sample_rates, mark->provenance.sample_rates);
    keep_narrower(found.provenance.computed_in, mark->provenance.computed_in);
  }
  return found;
}

}  // namespace

AnyArray with_provenance(const AnyArray& array, Provenance provenance) {
  any_marked = true;
  const ArrayNode& node = Access::array(array);
  const std::shared_ptr<const void> owner(node.data, Mark{array, std::move(provenance)});
  return AnyArray(AnyExpr(make_array(node.place, node.type, node.data, node.layout, node.writable,
                                     node.buffer, owner)));
}

Provenance provenance_of(const AnyExpr& expr) { return search(expr).provenance; }

AnyArray inheriting(const AnyArray& result, const AnyExpr& source) {
  Findings found = search(source);
  if (!found.is_marked) return result;
  for (const Node* step : found.narrow_steps)
    keep_narrower(found.provenance.computed_in, step->type);
  return with_provenance(result, std::move(found.provenance));
}

std::vector<NarrowStep> narrow_steps(const AnyExpr& expr) {
  std::vector<NarrowStep> steps;
  for (const Node* node : search(expr).narrow_steps) {
    std::vector<AnyExpr> operands;
    operands.reserve(node->arity);
    for (std::size_t i = 0; i < node->arity; ++i)
      operands.push_back(lanefold::cast(AnyExpr(share(node->args[i])), DType::int64));
    steps.push_back({AnyExpr(share(node)), expression(op_of(node->prim), operands)});
  }
  return steps;
}

}  // namespace lanefold::detail
