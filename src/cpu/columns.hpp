// The folds of many lines side by side, so that a vector takes one element of each line.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/column_kernels.hpp"
#include "cpu/folder.hpp"
#include "cpu/move_kernels.hpp"

namespace lanefold::cpu {

/// `memory` holds the states of up to `width` lines.
class Columns {
 public:
  /// `pass` outlives it.
  Columns(const detail::Pass& pass, std::size_t width);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  /// The instructions whose values `add` reads.
  [[nodiscard]] std::vector<int> inputs() const;

  /// Gives the first `n` lines the states that `Folder::start` made.
  void start(std::byte* memory, const FoldState* fresh, std::size_t n) const;
  /// Adds the element at `position` of the `n` lines from `line`.
  void add(std::byte* memory, const Input* values, std::size_t line, std::size_t n,
           std::int64_t position) const;
  /// Writes the values, for the `n` lines from `line`, of an instruction that reads a fold.
  void read(std::byte* memory, const detail::Instruction& instruction, std::size_t line,
            std::size_t n, std::byte* out) const;
  /// Gives the states of the first `n` lines as `Folder` keeps them, line after line.
  void export_states(std::byte* memory, std::size_t n, FoldState* states) const;

 private:
  struct Column {
    ColumnKernels kernels;
    std::size_t home;
  };

  [[nodiscard]] Words words(std::byte* memory, std::size_t fold, std::size_t line) const {
    return {reinterpret_cast<std::uint64_t*>(memory + columns_[fold].home) + line, pitch_};
  }

  const detail::Pass& pass_;
  std::size_t pitch_;
  MoveKernel fill_;
  std::vector<Column> columns_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
