// Finds the first k elements in the order of a long segment, without storing it.
//
// If k is small, one read finds the least key of each short group of elements. The first k elements
// all lie in the first k groups by that key, whatever the data, and only those are read again.
// Otherwise a search finds the kth key, and the elements up to it are counted and then copied.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backends/cpu/run/regions.hpp"
#include "backends/cpu/sort/stable_order.hpp"
#include "backends/cpu/sort/sweeps.hpp"

namespace lanefold::cpu {

template <class K>
class FirstKeys {
 public:
  FirstKeys(std::int64_t length, std::int64_t k, std::size_t element_bytes);

  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

  struct Found {
    std::int64_t count;  ///< less than k if the mask keeps fewer
    unsigned seen;
  };
  /// Writes their keys and positions, in the order of the positions.
  Found find(const LongSegment& segment, K* keys, std::int64_t* positions,
             std::byte* scratch) const;

 private:
  void read_groups(const LongSegment& segment, KeyReader::Cursor& cursor, std::int64_t first,
                   std::int64_t n, K* keys) const;
  std::optional<Found> by_groups(const LongSegment& segment, K* keys, std::int64_t* positions,
                                 std::byte* scratch) const;
  Found by_rank(const LongSegment& segment, K* keys, std::int64_t* positions,
                std::byte* scratch) const;

  StableOrder<K> order_;
  std::int64_t k_;
  std::int64_t group_;  ///< elements; 0 if groups would not fit the scratch
  std::size_t scratch_bytes_;
  Region<K> candidates_;  ///< the groups' minima, and then the keys of the first k groups
  Region<K> work_;
  Region<std::int64_t> groups_;
};

}  // namespace lanefold::cpu
