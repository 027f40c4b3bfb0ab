// The tables of a pass, tile by tile.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "backends/cpu/table/table_kernels.hpp"

namespace lanefold::cpu {

/// Each thread counts in memory of its own, and adds that to the tables when it is done. A table
/// that is large for its elements has no such copies.
class Tables {
 public:
  /// `pass` outlives it. At most `threads` work on it.
  Tables(const detail::Pass& pass, std::size_t threads);

  [[nodiscard]] std::size_t scratch_bytes() const { return threads_ * thread_bytes_; }
  [[nodiscard]] Readers readers() const;

  /// One run of the pass. It starts by clearing the tables.
  class Run {
   public:
    Run(const Tables& tables, const detail::Arguments& arguments, std::byte* scratch);

   private:
    friend class Tables;
    const Tables& tables_;
    const detail::Arguments& arguments_;
    std::byte* scratch_;
    std::atomic<std::size_t> threads_ = 0;
  };

  /// One thread's part of a run.
  class ThreadCounts {
   public:
    explicit ThreadCounts(Run& run) : run_(run) {}

    /// Counts `n` elements; `values` has a tile for each instruction.
    void add(const Input* values, std::size_t n) {
      if (!run_.tables_.steps_.empty()) count(values, n);
    }
    /// Adds what it has counted to the tables.
    void flush();

   private:
    void count(const Input* values, std::size_t n);
    [[nodiscard]] TableMemory memory_of(std::size_t table) const;

    Run& run_;
    std::byte* own_ = nullptr;
    std::int64_t pending_ = 0;  ///< elements since the last flush
  };

 private:
  struct Counter {
    TableKernel kernel;
    int copy_bits;     ///< -1 if the threads have no copy
    std::size_t home;  ///< within a thread's memory
  };

  const detail::Pass& pass_;
  std::size_t threads_;
  std::vector<Counter> steps_;
  std::size_t thread_bytes_ = 0;
};

}  // namespace lanefold::cpu
