// The folds of many segments side by side, so that a vector takes one element of each segment.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/fold/column_kernels.hpp"

namespace lanefold::cpu {

/// `memory` holds the runs and the states of up to `width` segments. Those are in a row of lanes,
/// or, if that would be short, in `abreast` such rows, which take positions in turn.
class Columns {
 public:
  /// `pass` outlives it. With a width of 0 it does nothing. Several rows abreast always have the
  /// whole width.
  Columns(const detail::Pass& pass, std::size_t width, std::size_t abreast);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  /// What `add` reads.
  static Readers readers(const detail::Pass& pass);

  /// Starts the first `n` segments.
  void start(std::byte* memory, std::size_t n) const;
  /// Gives an element to each of the `n` lanes from `lane`, which have had `turn` others in this
  /// batch. `values` has a tile for each instruction of a pass whose `folds` are like this one's.
  void add(std::byte* memory, std::span<const detail::Fold> folds, const Input* values,
           std::size_t lane, std::size_t n, std::size_t turn) const;
  /// Ends the batch of the first `n` lanes, which began at position `first`.
  void flush(std::byte* memory, std::size_t n, std::int64_t first) const;
  /// Turns the runs of the first `n` segments into states, for the functions below.
  void settle(std::byte* memory, std::size_t n) const;

  /// Writes the values of an instruction that reads a fold, for the `n` segments from `segment`.
  void read(std::byte* memory, const detail::Instruction& instruction, std::size_t segment,
            std::size_t n, std::byte* out) const;

  /// The states of one split of the segments, as they wait for those of the others.
  [[nodiscard]] std::size_t saved_bytes() const { return saved_bytes_; }
  void save(const std::byte* memory, std::byte* saved) const;
  void restore(std::byte* memory, const std::byte* saved) const;
  void merge(std::byte* memory, std::byte* saved, std::size_t n) const;

 private:
  struct Column {
    ColumnKernels kernels;
    std::size_t state_bytes;
    std::size_t runs;  ///< these two are offsets in the memory
    std::size_t states;
    std::size_t saved;  ///< an offset in what is saved

    [[nodiscard]] scalar::wide packed(const std::byte* memory, std::size_t segment) const;
  };

  const detail::Pass& pass_;
  std::size_t width_;
  std::size_t abreast_;
  std::vector<Column> columns_;
  std::size_t memory_bytes_ = 0;
  std::size_t saved_bytes_ = 0;
};

}  // namespace lanefold::cpu
