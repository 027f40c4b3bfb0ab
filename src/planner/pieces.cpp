#include "planner/pieces.hpp"

namespace lanefold::detail {

std::vector<Piece> pieces_of(const Simplified& graph, const PassAssignment& placement, int concat) {
  const std::size_t number = graph.items[concat].immediate;
  const auto& [axis, items] = graph.concatenations[number];
  std::vector<Piece> pieces;
  std::int64_t start = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    pieces.push_back({concat, items[i], start, placement.pieces[number][i]});
    start += graph.items[items[i]].shape[axis];
  }
  return pieces;
}

std::vector<Operand> ConcatTargets::slices(const Simplified& graph,
                                           std::span<const Temporary> temporaries,
                                           const Piece& piece, const Shape& shape) const {
  const auto targets = targets_.find(piece.concat);
  if (targets == targets_.end()) return {};
  const Item& concat = graph.items[piece.concat];
  const int axis = graph.concatenations[concat.immediate].axis;
  const std::int64_t end = piece.start + graph.items[piece.item].shape[axis];
  std::vector<Operand> all;
  for (const auto [is_temporary, index] : targets->second) {
    const Layout& whole = is_temporary ? temporaries[index].layout : graph.views[index].layout;
    const Layout own = whole.slice(axis, piece.start, end, 1);
    all.push_back({is_temporary, index, concat.type, own.broadcast_to(shape).strides, own.offset});
  }
  return all;
}

PiecedMemory ConcatTargets::memory() const {
  PiecedMemory all;
  for (const auto& [concat, targets] : targets_) {
    for (const auto [is_temporary, index] : targets) all.emplace(is_temporary, index);
  }
  return all;
}

}  // namespace lanefold::detail
