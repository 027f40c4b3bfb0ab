// Numbered tasks, shared among threads that each prepare once.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/move_kernels.hpp"
#include "backends/cpu/run/worker.hpp"

namespace lanefold::cpu {

/// Deals out the numbers below `count`, in rising order. A thread claims runs of neighbours, since
/// what it prefetches at the end of one task is the start of the next. The runs shrink towards the
/// end, so that the threads finish together.
class Claims {
 public:
  Claims(std::int64_t count, std::size_t threads, std::int64_t longest = tuning::longest_claim)
      : count_(count), runs_(4 * static_cast<std::int64_t>(threads)), longest_(longest) {}

  /// Calls `work` with each number that this thread gets, until none is left.
  template <class Work>
  void for_each(const Work& work) {
    for (std::int64_t first = 0; first < count_;) {
      const std::int64_t left = count_ - next_.load(std::memory_order_relaxed);
      const std::int64_t run = std::clamp<std::int64_t>(left / runs_, 1, longest_);
      first = next_.fetch_add(run);
      for (const std::int64_t end = std::min(first + run, count_); first < end; ++first)
        work(first);
    }
  }

 private:
  std::int64_t count_;
  std::int64_t runs_;  ///< what is left always makes at least this many
  std::int64_t longest_;
  std::atomic<std::int64_t> next_ = 0;
};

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
    const std::int64_t together = pieces(count, pieces(elements, tuning::shortest_chunk));
    Claims claims(pieces(count, together), seats());
    std::atomic<std::size_t> seat = 0;
    work_with_memory(seats() - 1, bytes, [&](std::byte* memory) {
      auto work = begin(memory, seat++);
      claims.for_each([&](std::int64_t chunk) {
        if (chunk > 0) checkpoint();
        const std::int64_t end = std::min((chunk + 1) * together, count);
        for (std::int64_t task = chunk * together; task < end; ++task) work(task);
      });
      finish_streaming();
    });
  }
};

}  // namespace lanefold::cpu
