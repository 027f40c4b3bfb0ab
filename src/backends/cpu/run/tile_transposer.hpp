// Turns rows, which have one element of each of many segments, into a tile for each segment. That
// serves folds whose states are too large to have one in each lane.
#pragma once

#include <cstddef>
#include <vector>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/move_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// `memory` holds up to `tuning::turned_rows` rows of up to `width` segments.
class TileTransposer {
 public:
  /// For these instructions of `body`; -1 is none.
  TileTransposer(const detail::Stage& body, const std::vector<int>& values, std::size_t width);

  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// Takes the `n` segments from `segment` of one row. `values` has a tile for each instruction.
  void put(std::byte* memory, const Input* values, std::size_t row, std::size_t segment,
           std::size_t n) const;
  /// The tiles of one segment, by instruction, until the next call.
  const Input* tiles_of(std::byte* memory, std::size_t segment) const;

 private:
  struct Shelf {
    int value;
    std::size_t bytes;  ///< of an element
    std::size_t pitch;  ///< elements from one segment to the next
    std::size_t home;
    MoveKernel move;

    [[nodiscard]] std::byte* at(std::byte* memory, std::size_t segment, std::size_t row) const {
      return memory + home + (segment * pitch + row) * bytes;
    }
  };

  std::vector<Shelf> shelves_;
  std::size_t memory_bytes_;
};

}  // namespace lanefold::cpu
