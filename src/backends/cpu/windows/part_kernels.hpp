// The CPU's skeleton of a fold over windows or grouped rows: each vector lane has a part of the
// fold's description. Kernels work on whole blocks of `block_lanes`, and their output may be one of
// their inputs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/fold/column_kernels.hpp"

namespace lanefold::cpu {

/// A row of parts, as an array for each of a part's words.
struct PartRow {
  std::byte* first;
  std::size_t spacing;  ///< from each array to the next, in bytes
};

/// Moves the numbers of one part from or to a lane.
template <bool Stores>
struct WordMover {
  PartRow row;
  std::size_t lane;
  const void* part;

  template <class Number>
  [[gnu::always_inline]] void operator()(Number& number) const {
    const std::size_t word =
        (reinterpret_cast<const std::byte*>(&number) - static_cast<const std::byte*>(part)) /
        sizeof number;
    Number& held = reinterpret_cast<Number*>(row.first + word * row.spacing)[lane];
    (Stores ? held : number) = Stores ? number : held;
  }
};

/// A row of a fold's operands. Lane `i` has the position `positions[i] + offset`.
struct TermRow {
  const void* x;
  const void* y;
  const std::int64_t* positions;
  std::int64_t offset;
};

struct PartKernels {
  std::size_t words;
  std::size_t word_bytes;
  scalar::wide none;  ///< starts with the part of no element
  /// Joins an element to each part.
  void (*extend)(PartRow out, PartRow parts, const TermRow& terms, std::size_t blocks);
  void (*join)(PartRow out, PartRow parts, PartRow others, std::size_t blocks);
  /// Gives each of `n` lanes, in whole blocks, the part of no element.
  void (*clear)(PartRow out, std::size_t n);
  /// Writes the adjacent states of `n` lanes, or merges into them.
  void (*spill)(std::byte* states, bool merges, PartRow parts, std::size_t n);
  /// By `result_row`; null for a result that the fold lacks.
  std::array<void (*)(void* out, PartRow parts, std::size_t blocks),
             detail::described_results.size()>
      read;
};

/// Whether the fold's terms, which are float64, may also be given as float32.
constexpr bool takes_singles(detail::Prim fold) {
  return fold == detail::Prim::fold_sum || fold == detail::Prim::fold_moments;
}

PartKernels find_part_kernels(const detail::Fold& fold, DType term);

}  // namespace lanefold::cpu
