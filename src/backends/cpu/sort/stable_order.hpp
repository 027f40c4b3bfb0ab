// Orders stored keys, and equal ones by their places.
#pragma once

#include <cstdint>

#include "backends/cpu/sort/quicksort.hpp"

namespace lanefold::cpu {

template <class K>
class StableOrder {
 public:
  Quicksort<K> of_keys;
  Quicksort<std::int64_t> of_words;

  /// Writes the places of all the keys, in that order.
  void order(std::int64_t* places, const K* keys, std::int64_t n, Crew crew = {}) const;

  /// Writes the places of the first `k` keys of that order, rising, and gives the largest of those
  /// keys. `k` is from 1 to `n`, and `work` has the room below.
  K choose(std::int64_t* places, const K* keys, std::int64_t n, std::int64_t k, K* work) const;

  static std::int64_t work_to_choose(std::int64_t n) { return n + key_slack + n / shortest_group; }

 private:
  void reorder(std::int64_t* places, std::int64_t n, const K* keys, int place_bits) const;
  bool order_by_classes(std::int64_t* places, const K* keys, std::int64_t n, int place_bits,
                        Crew crew) const;
  void settle_ties(std::int64_t* words, std::int64_t n, const K* keys, int place_bits) const;
};

}  // namespace lanefold::cpu
