// The CPU's skeleton of a fold: each vector lane has a run of the fold's description. The kernels
// leave a tile's padding out.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "backends/cpu/fold/state_kernels.hpp"
#include "backends/cpu/kernel.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// Runs and states lie in blocks of this many; see lanes.hpp.
inline constexpr std::size_t block_lanes = tile_padding;
/// How many elements a run takes between flushes.
inline constexpr int batch_length = 16;

/// Some lanes of consecutive blocks.
struct Lanes {
  std::byte* blocks;
  std::size_t first;
  std::size_t count;
};

/// Copies the words of one lane's state, which has `bytes`.
inline void read_lane(const std::byte* blocks, std::size_t bytes, std::size_t lane,
                      scalar::wide& state) {
  const std::byte* block = blocks + lane / block_lanes * block_lanes * bytes;
  for (std::size_t word = 0; word < bytes / 8; ++word)
    std::memcpy(&state.limb[word], block + 8 * (word * block_lanes + lane % block_lanes), 8);
}

/// `in` is always the fold's two operands; the second is not read if there is none.
struct ColumnKernels {
  std::size_t run_bytes;
  void (*start)(Lanes runs);
  /// Gives each run one element.
  void (*add)(Lanes runs, const Input* in, int slot);
  /// A run's batch began at position `first`, plus `step` for each lane before it in its block.
  void (*flush)(Lanes runs, std::int64_t first, std::int64_t step);
  /// Writes the state of each run to the same lane of `states`.
  void (*settle)(Lanes runs, std::byte* states);
  /// Merges as many others into the states, lane by lane.
  void (*merge)(Lanes states, Lanes others);
  /// By `result_row`; null for a result that the fold lacks.
  std::array<void (*)(Lanes states, void* out), detail::described_results.size()> read;
  /// Adds `n` elements of one segment, from position `first`.
  void (*add_tile)(FoldState& state, const Input* in, std::int64_t first, std::size_t n);
};

ColumnKernels find_column_kernels(const detail::Fold& fold, DType term);

}  // namespace lanefold::cpu
