// An accumulator's last update, kept to be run again. A block like the last one then takes no
// merging of graphs and no memory: the same passes read it, and write to the states before last.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/accumulation.hpp"
#include "runtime/executable.hpp"

namespace lanefold::detail {

/// What an update was given: a statistic's results, or a report's operands.
struct Update {
  const Stream* stream;
  Subject subject;
  std::span<const AnyExpr> operands;
  std::array<double, 2> tolerances{};
};

class RepeatedUpdate {
 public:
  /// Of the update that has made `after` from `before`, with `formulas` for the words. Null unless
  /// it is on the host and can be repeated. It keeps no block.
  static std::unique_ptr<RepeatedUpdate> of(const Update& update, const Accumulation& before,
                                            const Accumulation& after,
                                            std::span<const Ref> formulas);

  /// Gives `current`, which this update has made, with the block appended. Null if that differs
  /// from the last block in more than its addresses.
  std::shared_ptr<Accumulation> repeat(const Update& update,
                                       const std::shared_ptr<const Accumulation>& current);

 private:
  struct Length {
    std::int64_t step;
    int scalar;  ///< the word of the request that moves an extreme's position by it; or -1
  };

  bool pair_states(const Accumulation& before, const Accumulation& after,
                   std::span<const Ref> formulas, std::vector<const Node*>& old_words);
  bool trace_slots(const Request& operands, std::span<const Node* const> old_words);
  void point(std::size_t slot, const ArrayNode& array);
  void point_at_states(const Accumulation& current, StreamState& stream);

  std::vector<std::uint64_t> signature_;
  RequestBuilder request_;
  std::shared_ptr<const Executable> executable_;
  std::shared_ptr<Accumulation> spare_;  ///< the one before last
  /// Of each word, in the order of the request's outputs: the slot that reads it, or -1.
  std::vector<int> sources_;
  /// The slots of `request_` that are the block's arrays, each with its slot among the operands.
  std::vector<std::pair<std::size_t, std::size_t>> borrowed_;
  std::vector<Length> lengths_;  ///< of each state
};

}  // namespace lanefold::detail
