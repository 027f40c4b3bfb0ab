// Finds the keys that have given ranks in a long segment, without storing it.
//
// A sample brackets each rank. One read then counts the keys below each bracket and keeps those
// inside, among which the rank is selected. If that fails, or there are many ranks, reads count the
// keys in ever narrower bins, until those that hold a rank are few enough to keep.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/sort/sweeps.hpp"

namespace lanefold::cpu {

/// The scratch that a selection among this many elements may take.
std::size_t selection_bytes(std::int64_t count, std::size_t element_bytes);

template <class K>
struct Ranked {
  std::int64_t count = -1;          ///< of the elements that the mask keeps
  std::vector<std::int64_t> ranks;  ///< rising
  std::vector<K> keys;              ///< of each

  [[nodiscard]] K at(std::int64_t rank) const {
    return keys[std::ranges::lower_bound(ranks, rank) - ranks.begin()];
  }
};

/// Both neighbours of each level, which rise. There are none if an element is NaN. `scratch` has
/// the segment's `selection_bytes`.
template <class K>
Ranked<K> search_levels(const LongSegment& segment, std::span<const double> levels,
                        std::byte* scratch);

/// The rank `k - 1`, or the last if there are fewer.
template <class K>
Ranked<K> search_kth(const LongSegment& segment, std::int64_t k, std::byte* scratch);

}  // namespace lanefold::cpu
