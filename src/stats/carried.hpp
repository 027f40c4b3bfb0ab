// Fold states that outlive a pass. They are ordinary values, and the sink's own merge is a
// primitive, so it runs in the epilogue of the pass that reads the later block, on any back end.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/graph.hpp"

namespace lanefold::detail {

struct Carried {
  /// The state of a fold, a table or a `top_k` over one block. An extreme has a position only if it
  /// is `indexed`.
  static Carried of(const Ref& fold, bool indexed);

  /// Appends the elements of a state of the same kind. Neither is empty.
  void append(const Carried& later);

  /// In a word that `append` has made: the constant that holds the earlier length, or null.
  static const Node* offset_in(const Node& word);

  /// What a result such as Prim::value would read from one fold over all the elements.
  [[nodiscard]] Ref read(Prim result, DType type) const;

  Prim kind{};
  Note note = Note::none;
  std::int64_t length = 0;  ///< of each segment
  /// A described fold's state comes first, as a wide for each segment. A table has its counters,
  /// and an exact sum a row of digits for each segment. A shifted sum has its value and its shift,
  /// and a `top_k` its values and their indices.
  std::vector<Ref> words;
  ReductionAxes along{};  ///< these two are of a `top_k`
  bool descending = false;
};

}  // namespace lanefold::detail
