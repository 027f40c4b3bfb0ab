// Cuts a stage into the steps that a tile takes: loads, precompiled kernels and compiled loops.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "backends/cpu/jit/source.hpp"
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/row_fetch.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// What a stage is run for besides its stores, and how.
struct Purpose {
  /// With none, every operation is a kernel, and there are no reductions.
  std::optional<Isa> target{};
  Readers readers{};
  std::vector<jit::Reduction> reductions{};
  std::vector<int> parameters{};  ///< float64 constants, which the caller sets before each tile
  std::vector<bool> finite{};     ///< empty, or as `jit::Source::finite`
  bool is_usual = false;    ///< whether a tile is given up if the test of a Prim::mostly fails
  bool may_repeat = false;  ///< whether the caller may compute a tile again
  /// Whether each tile is whole segments, or a piece of one past `tuning::longest_reduced_row`, and
  /// the reductions are of each. Their words go to the operands in `words`, which have room for a
  /// vector after the last.
  bool by_segments = false;
  std::vector<std::size_t> words{};
};

/// Whether a tile may be given up, if its purpose `is_usual`.
inline bool has_guards(const detail::Stage& stage) {
  return std::ranges::count(stage.code, detail::Prim::mostly, &detail::Instruction::prim) > 0;
}

/// Tiles have the numbers of their instructions. Those past the last hold records or columns.
struct TileStep {
  enum class Kind : std::uint8_t {
    load,
    result,  ///< reads a fold
    kernel,
    guard,  ///< a Prim::mostly that is taken to be usual
    loop,
  };

  Kind kind;
  const detail::Instruction* instruction;  ///< null for a loop
  std::vector<int> reads;
  std::vector<int> writes;
  std::size_t access = 0;     ///< of a load
  bool loads_column = false;  ///< and whether it only points a loop to one number for each row
  jit::Source source{};
  std::size_t guards = 0;  ///< a loop's last reductions, which count bools that must all be true
  std::optional<RowFetch> rows{};  ///< of a load from the table whose address it reads
};

struct Steps {
  /// A stage of rank 0 `is_single`. `accesses` has one for each operand, and gets more for records.
  /// If no tile is to go on from a part of a row to the next row, loops may take `columns`.
  Steps(const detail::Stage& stage, std::vector<OperandAccess>& accesses, bool is_single,
        bool columns, const Purpose& purpose);

  std::vector<int> uniform;  ///< the values that are the same for every element, in order
  std::vector<TileStep> varying;
  std::vector<detail::Store> stores;  ///< from tiles
  std::vector<int> kept;              ///< the tiles that readers and stores need
  std::vector<std::size_t> sizes;     ///< of an element of each tile
};

}  // namespace lanefold::cpu
