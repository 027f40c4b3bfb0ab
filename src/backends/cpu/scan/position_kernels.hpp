// The kernels of a selection of positions, as in `nonzero`. A position waits for its chunk's turn
// as a 16-bit offset, so only those that are kept are ever computed in 64 bits.
#pragma once

#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// Whether a target of the pass's prefix operation gets the flat indices that a selection keeps.
bool takes_positions(const detail::Pass& pass, const detail::Target& target);

struct PositionKernels {
  /// Writes the offsets of the true bools, counting from `first`, and gives their number. It may
  /// write a tile's padding.
  std::size_t (*find)(std::uint16_t* out, const Input& keep, std::uint16_t first, std::size_t n);
  /// Writes exactly `n` positions.
  void (*widen)(std::int64_t* out, const std::uint16_t* offsets, std::int64_t first, std::size_t n);
};

PositionKernels find_position_kernels();

}  // namespace lanefold::cpu
