// The threads that work on one segment.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/sort/tuning.hpp"
#include "backends/cpu/threads.hpp"

namespace lanefold::cpu {

/// Consecutive places, cut into chunks for the threads.
struct Chunks {
  explicit Chunks(std::int64_t places)
      : length(places),
        size(pieces(places, tuning::most_chunks * tuning::shortest_chunk) * tuning::shortest_chunk),
        count(pieces(places, size)) {}

  [[nodiscard]] std::int64_t first(std::int64_t chunk) const { return chunk * size; }
  [[nodiscard]] std::int64_t end(std::int64_t chunk) const {
    return std::min(first(chunk + 1), length);
  }

  std::int64_t length;
  std::int64_t size;
  std::int64_t count;  ///< at most `tuning::most_chunks`
};

struct Crew {
  std::size_t helpers = 0;

  /// Calls `work(task)` for each task from 0 to `tasks`.
  template <class Work>
  void each(std::int64_t tasks, const Work& work) const {
    std::atomic<std::int64_t> next = 0;
    auto claim = [&] {
      for (std::int64_t task = next++; task < tasks; task = next++) {
        work(task);
        checkpoint();
      }
    };
    share_work(std::min<std::size_t>(helpers, std::max<std::int64_t>(tasks - 1, 0)), claim);
  }

  /// Calls `work(first, end)` for chunks that cover `n` places.
  template <class Work>
  void cover(std::int64_t n, const Work& work) const {
    if (n <= tuning::shortest_chunk) return work(std::int64_t{0}, n);
    const Chunks chunks(n);
    each(chunks.count, [&](std::int64_t chunk) { work(chunks.first(chunk), chunks.end(chunk)); });
  }
};

}  // namespace lanefold::cpu
