// Numbered tasks, shared among threads that each prepare once.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/worker.hpp"

namespace lanefold::cpu {

struct Tasks {
  std::int64_t count;
  std::int64_t elements;  ///< of all of them together

  /// How many threads may take part.
  [[nodiscard]] std::size_t seats() const {
    return std::min<std::size_t>(helpers_for(elements) + 1, std::max<std::int64_t>(count, 1));
  }

  /// Each thread calls `begin(memory, seat)`, with `bytes` of its own and a number below `seats`.
  /// That gives a function, which it calls with the number of each task that it claims.
  template <class Begin>
  void share(std::size_t bytes, const Begin& begin) const {
    const std::int64_t claimed = pieces(count, pieces(elements, tuning::shortest_chunk));
    std::atomic<std::int64_t> next = 0;
    std::atomic<std::size_t> seat = 0;
    work_with_memory(seats() - 1, bytes, [&](std::byte* memory) {
      auto work = begin(memory, seat++);
      for (std::int64_t first = 0; (first = next.fetch_add(claimed)) < count;) {
        if (first > 0) checkpoint();
        for (std::int64_t task = first; task < std::min(first + claimed, count); ++task) work(task);
      }
    });
  }
};

}  // namespace lanefold::cpu
