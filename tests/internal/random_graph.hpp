// Seeded formulas over arrays of any type, length and layout.
#pragma once

#include <random>
#include <vector>

#include "lanefold/lanefold.hpp"

namespace lanefold::test {

/// Graphs with the same seed are the same, but each has arrays of its own.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed);

  struct Output {
    AnyArray whole;  ///< contiguous, with all the elements around the target
    /// For a float statistic, which may round otherwise: the sum of its terms' magnitudes.
    std::optional<AnyExpr> scale;
  };
  std::vector<Assignment> assignments;
  std::vector<Output> outputs;

 private:
  struct Placed {
    AnyArray whole;
    AnyArray view;
  };

  std::size_t below(std::size_t count) { return random_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class Range>
  auto pick(const Range& all) {
    return *(std::begin(all) + below(std::size(all)));
  }

  Number random_number(DType part);
  Placed new_array(DType type, const Shape& shape, bool is_input, bool may_turn = true);
  AnyExpr recent_value();
  void add_operation();
  void add_many_live_values();
  void add_store(const AnyExpr& value);
  void add_report();
  void add_statistic();

  std::mt19937_64 random_;
  Shape shape_;
  std::vector<DType> types_;
  std::size_t special_rarity_;  ///< one element in this many is at an edge of its type
  bool has_odd_layouts_;
  std::vector<Placed> inputs_;  ///< those that no store has replaced
  std::vector<AnyExpr> values_;
};

}  // namespace lanefold::test
