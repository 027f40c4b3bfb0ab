// Sorts and selects keys in place. No data makes it take more than a partition for each bit of a
// key, beyond twice the usual number.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/sort/crew.hpp"
#include "backends/cpu/sort/sort_kernels.hpp"

namespace lanefold::cpu {

/// Takes one key from each of as many stretches, at places that follow no period.
template <class K, std::size_t Size>
void draw_evenly(std::span<K, Size> sample, const K* keys, std::int64_t n) {
  const std::uint64_t step = static_cast<std::uint64_t>(n) / sample.size();
  const std::uint64_t within = std::bit_floor(step) - 1;
  for (std::uint64_t i = 0; i < sample.size(); ++i)
    sample[i] = keys[i * step + (i * 0x9E3779B97F4A7C15 >> 24 & within)];
}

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

  /// Of more than `kernels.few`.
  bool is_sorted(const K* keys, std::int64_t n, Crew crew) const;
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

  K bound_for(const K* keys, Part& part) const;
  Part split(K* keys, Part& part) const;
  void finish(K* keys, Part part) const;
  void arrange(K* keys, std::int64_t n, std::span<const std::int64_t> ranks, Crew crew) const;
};

}  // namespace lanefold::cpu
