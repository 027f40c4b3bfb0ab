// The planner's second step: which pass does what.
#pragma once

#include <vector>

#include "planner/simplify.hpp"

namespace lanefold::detail {

/// Where an item is computed, if that is one place. Other items are recomputed by each user's pass.
struct Placement {
  int pass = -1;
  bool in_epilogue = false;
  int phase = 0;  ///< of a fold, or of the last fold that an item of the epilogue needs
};

/// What a pass runs over.
struct IterationDomain {
  Shape shape;
  ReductionAxes along;
  int phases = 1;
  int cluster = 0;  ///< see clusters.hpp; a negative one stands for the folds of one grouping

  /// Such a pass has no other sink, and so stores nothing.
  [[nodiscard]] bool is_grouped() const { return cluster < 0; }
  [[nodiscard]] Shape results() const { return along.results(shape); }
};

struct PassAssignment {
  std::vector<IterationDomain> domains;  ///< of each pass
  /// Of each item. Folds are in a body; so are the items that are stored rather than recomputed.
  std::vector<Placement> items;
  std::vector<Placement> outputs;
  /// Where each piece of each concatenation is stored. The concat has the last of those passes.
  std::vector<std::vector<Placement>> pieces;
};

/// Whether a scan or a selection writes an output of this shape itself.
bool is_direct(const Simplified& graph, const std::array<int, 2>& values, const Shape& shape);

/// Whether a table, an ordering or a concat works in this output itself.
bool fills_directly(const Request& request, const Simplified& graph, std::size_t output);

/// Puts each fold, table, prefix operation and store in the first pass of its domain that comes
/// after what it needs and has room. Arithmetic on the folds' results goes in their pass's
/// epilogue, and what needs that for its own segment may go in a later phase of the same pass.
PassAssignment place(const Request& request, const Simplified& graph, const CostModel& model);

}  // namespace lanefold::detail
