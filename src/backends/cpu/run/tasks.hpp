// Numbered tasks, shared among threads that each prepare once.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/move_kernels.hpp"
#include "backends/cpu/run/worker.hpp"

namespace lanefold::cpu {

/// Deals out the numbers below `count`. Each thread starts on a range of its own, which is the same
/// in every pass, so that it finds in its cache what it last read or wrote there. Then it helps
/// with the other ranges.
///
/// A thread claims runs of neighbours, since what it prefetches at the end of one task is the start
/// of the next. The runs shrink towards the end of a range, so that the threads finish together.
class Claims {
 public:
  Claims(std::int64_t count, std::size_t threads)
      : Claims(count, std::min(threads, most_ranges), threads, tuning::longest_claim) {}

  /// With one range, so that the tasks start in rising order if runs are of one.
  static Claims from_the_start(std::int64_t count, std::size_t threads, std::int64_t longest_run) {
    return {count, 1, threads, longest_run};
  }

  /// Calls `work` with each number that this thread gets, until none is left.
  template <class Work>
  void for_each(const Work& work) {
    for (std::size_t i = 0, own = thread_number(); i < used_; ++i) {
      auto& [next, last] = ranges_[(own + i) % used_];
      for (std::int64_t left = 0; (left = last - next.load(std::memory_order_relaxed)) > 0;) {
        const std::int64_t run = std::clamp<std::int64_t>(left / runs_, 1, longest_);
        std::int64_t first = next.fetch_add(run);
        for (const std::int64_t end = std::min(first + run, last); first < end; ++first)
          work(first);
      }
    }
  }

 private:
  /// More threads than this share the ranges.
  static constexpr std::size_t most_ranges = 32;

  struct alignas(64) Range {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  Claims(std::int64_t count, std::size_t ranges, std::size_t threads, std::int64_t longest)
      : used_(ranges),
        runs_(4 * pieces(static_cast<std::int64_t>(threads), static_cast<std::int64_t>(ranges))),
        longest_(longest) {
    const auto parts = static_cast<std::int64_t>(ranges);
    for (std::int64_t i = 0; i < parts; ++i) {
      ranges_[i].next.store(count * i / parts, std::memory_order_relaxed);
      ranges_[i].end = count * (i + 1) / parts;
    }
  }

  std::size_t used_;
  std::int64_t runs_;  ///< what is left of a range always makes at least this many
  std::int64_t longest_;
  std::array<Range, most_ranges> ranges_{};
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
