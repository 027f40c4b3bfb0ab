// A concat is no sink. Each of its pieces is an ordinary store to a slice of what the concat fills.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "planner/batches.hpp"
#include "planner/placement.hpp"
#include "planner/temporaries.hpp"

namespace lanefold::detail {

/// `concat` and `item` are items.
struct Piece {
  int concat;
  int item;
  std::int64_t start;  ///< along the axis
  Placement stage;
};

std::vector<Piece> pieces_of(const Simplified& graph, const PassAssignment& placement, int concat);

/// What each concat fills.
class ConcatTargets {
 public:
  /// A temporary, or one of the request's slots.
  struct Memory {
    bool is_temporary;
    std::size_t index;
  };

  void add(int concat, Memory memory) { targets_[concat].push_back(memory); }

  /// Where a stage of this shape stores the piece.
  [[nodiscard]] std::vector<Operand> slices(const Simplified& graph,
                                            std::span<const Temporary> temporaries,
                                            const Piece& piece, const Shape& shape) const;

  [[nodiscard]] PiecedMemory memory() const;

 private:
  std::unordered_map<int, std::vector<Memory>> targets_;
};

}  // namespace lanefold::detail
