// The work on one level's tiles, with a lane for each block and column. See level.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "backends/cpu/run/regions.hpp"
#include "backends/cpu/windows/level.hpp"
#include "backends/cpu/windows/lines.hpp"
#include "backends/cpu/windows/part_kernels.hpp"

namespace lanefold::cpu {

/// A part of each fold, for each position and column of a level, in the scratch. Each word of a
/// fold has an array.
struct PartTable {
  std::size_t home = 0;
  std::int64_t size = 0;  ///< of each array, in words

  /// `offset` is that of the word among those of all folds.
  [[nodiscard]] std::byte* array(const detail::Arguments& arguments, std::size_t offset) const {
    return arguments.scratch + home + offset * size;
  }
};

struct SlidingFold {
  detail::Fold fold;
  PartKernels kernels;
  std::size_t offset;  ///< the bytes of the earlier folds' parts
};

class LevelSweep {
 public:
  /// Where a level's parts come from and go to. The lowest has no `elements` or `windows`, but its
  /// lines. The highest has no `totals` or `cores`.
  struct Tables {
    PartTable elements;
    PartTable windows;
    PartTable totals;
    PartTable cores;  ///< the windows over the totals
  };
  /// `lines` is null above the lowest level. It and `folds` outlive the sweep.
  LevelSweep(const detail::Pass& pass, const Level& level, std::span<const SlidingFold> folds,
             const Lines* lines, const Tables& tables);

  /// Writes the `totals`.
  void add_blocks(const detail::Arguments& arguments) const;
  /// Needs the `cores`.
  void slide(const detail::Arguments& arguments) const;

 private:
  /// An array for each row of a tile's blocks.
  struct Rows {
    std::size_t source;  ///< a value of the body, or the offset of a word in a `PartTable`
    std::size_t bytes;   ///< of an element
    std::size_t home;
    RowMover mover;
  };
  struct Worker {
    std::byte* memory;
    const detail::Arguments& arguments;
    std::optional<Body::Cursor> body;
    /// What is left to prefetch of the next tile, if the body only points into an array.
    mutable std::span<const std::byte> later{};
  };
  /// The rows of parts that each fold keeps in a thread's memory, before those of its suffixes.
  enum Kept : std::uint8_t { empty, core, prefix, suffixes };

  void add_rows(std::size_t source, std::size_t bytes);
  template <class Work>
  void share(const detail::Arguments& arguments, const Work& work) const;
  [[nodiscard]] PartRow parts(const Worker& worker, std::size_t fold, std::int64_t row) const;
  void load(Worker& worker, const WindowTile& tile, std::int64_t lane, std::int64_t first,
            std::int64_t end) const;
  void number_lanes(const Worker& worker, const WindowTile& tile) const;
  void extend(const Worker& worker, std::size_t fold, PartRow out, PartRow from,
              const WindowTile& tile, std::int64_t lane, std::int64_t row,
              std::int64_t offset) const;
  template <class Copy>
  void for_each_run(const Worker& worker, std::size_t fold, const PartTable& table,
                    const WindowTile& tile, std::int64_t first, std::int64_t end,
                    const Copy& copy) const;
  void slide_tile(Worker& worker, const WindowTile& tile) const;
  void slide_fold(const Worker& worker, std::size_t fold, const WindowTile& tile) const;
  [[nodiscard]] PartRow windows(const Worker& worker, std::size_t fold) const;
  void read(const Worker& worker, const WindowTile& tile, const detail::Instruction& result,
            std::span<const Lines::Run> runs, std::byte* out) const;

  Level level_;
  std::span<const SlidingFold> folds_;
  const Lines* lines_;
  Tables tables_;
  std::int64_t pitch_;         ///< of parts, in lanes
  std::int64_t loaded_pitch_;  ///< of what is loaded, which reaches past the tile
  Regions memory_;
  std::vector<Rows> loaded_;
  /// For each fold, where `loaded_` has its operands, or its first word.
  std::vector<std::array<std::size_t, 2>> sources_;
  std::size_t cleared_bytes_ = 0;
  std::vector<std::size_t> part_homes_;
  std::vector<RowMover> part_movers_;
  std::int64_t window_pitch_;
  std::vector<std::size_t> window_homes_;  ///< of each fold's parts, in the order of the tile
  /// For each fold whose parts are larger than the one result that is read, that result. It is then
  /// what goes back to the order of the tile.
  std::vector<std::optional<detail::Prim>> early_;
  Region<std::byte> early_rows_;
  Region<std::byte> picked_;  ///< those of them that the epilogue reads at a time
  Region<std::int64_t> positions_;
  Region<std::byte> body_memory_;
  Region<std::byte> epilogue_memory_;
};

}  // namespace lanefold::cpu
