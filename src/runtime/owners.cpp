#include <unordered_set>

#include "lanefold/array.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {

std::vector<std::shared_ptr<const void>> owners_of(const AnyExpr& expr) {
  std::vector<std::shared_ptr<const void>> owners;
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending{Access::node(expr).get()};
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    if (node->prim == Prim::array && as_array(*node).owner.use_count() > 0)
      owners.push_back(as_array(*node).owner);
    // The arguments past the operands lead from a view to its array.
    pending.insert(pending.end(), node->args.begin(), node->args.end());
  }
  return owners;
}

}  // namespace lanefold::detail
