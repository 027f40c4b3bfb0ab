// The folds of many segments side by side, so that a vector takes one element of each segment.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/fold/column_kernels.hpp"

namespace lanefold::cpu {

/// `memory` holds the runs and the states of up to `width` segments.
class Columns {
 public:
  /// `pass` outlives it. With a width of 0 it does nothing.
  Columns(const detail::Pass& pass, std::size_t width);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  /// What `add` reads.
  [[nodiscard]] Readers readers() const;

  /// Starts the first `n` segments, at a position that is a multiple of `batch_length`.
  void start(std::byte* memory, std::size_t n) const;
  /// Adds the element at `position` of the `n` segments from `segment`; `values` has a tile for
  /// each instruction. Positions come in order, up to the one before `end`.
  void add(std::byte* memory, const Input* values, std::size_t segment, std::size_t n,
           std::int64_t position, std::int64_t end) const;
  /// Turns the runs of the first `n` segments into states, for the two functions below.
  void settle(std::byte* memory, std::size_t n) const;

  /// Writes the values of an instruction that reads a fold, for the `n` segments from `segment`.
  void read(std::byte* memory, const detail::Instruction& instruction, std::size_t segment,
            std::size_t n, std::byte* out) const;
  /// Writes the states of the first `n` segments, segment after segment.
  void export_states(std::byte* memory, std::size_t n, FoldState* states) const;

 private:
  struct Column {
    ColumnKernels kernels;
    std::size_t state_bytes;
    std::size_t runs;  ///< these two are offsets in the memory
    std::size_t states;

    [[nodiscard]] scalar::wide packed(const std::byte* memory, std::size_t segment) const;
  };

  const detail::Pass& pass_;
  std::vector<Column> columns_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
