// Sorts and selects keys in place. No data makes it take more than a partition for each bit of a
// key, beyond twice the usual number.
#pragma once

#include <cstdint>
#include <span>

#include "backends/cpu/sort/crew.hpp"
#include "backends/cpu/sort/sort_kernels.hpp"

namespace lanefold::cpu {

template <class K>
class Quicksort {
 public:
  SortKernels<K> kernels = find_sort_kernels<K>();

  void sort(K* keys, std::int64_t n, Crew crew = {}) const {
    if (n <= kernels.few) return kernels.sort_few(keys, n);
    if (!is_sorted(keys, n, crew)) arrange(keys, n, {}, crew);
  }

  /// Puts at each of the ranks, which rise, the key that a sort would. No key before it is then
  /// larger, and none after it smaller.
  void select(K* keys, std::int64_t n, std::span<const std::int64_t> ranks, Crew crew = {}) const {
    if (!ranks.empty()) arrange(keys, n, ranks, crew);
  }

  /// Of at least one key.
  KeyRange<K> extremes(const K* keys, std::int64_t n, Crew crew = {}) const;

 private:
  struct Part {
    std::int64_t first;
    std::int64_t end;
    KeyRange<K> range;
    std::span<const std::int64_t> ranks;  ///< none for all
    int patience;                         ///< partitions left before pivots halve the range

    [[nodiscard]] std::int64_t size() const { return end - first; }
  };

  bool is_sorted(const K* keys, std::int64_t n, Crew crew) const;
  K bound_for(const K* keys, Part& part) const;
  Part split(K* keys, Part& part) const;
  void finish(K* keys, Part part) const;
  void arrange(K* keys, std::int64_t n, std::span<const std::int64_t> ranks, Crew crew) const;
};

}  // namespace lanefold::cpu
