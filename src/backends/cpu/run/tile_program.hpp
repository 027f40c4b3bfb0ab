// A stage's steps with their memory, applied to one tile at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "backends/cpu/jit/loop.hpp"
#include "backends/cpu/run/prefetch_plan.hpp"
#include "backends/cpu/run/steps.hpp"
#include "backends/cpu/run/tiling.hpp"

namespace lanefold::cpu {

/// Where a tile finds the elements before its own, for Prim::previous.
struct Lag {
  std::int64_t distance;  ///< in flat indices
  std::size_t fresh;      ///< how many elements, from the tile's first, start a segment
};

/// Writes the values of an instruction that reads a fold or a selection. Give it a `std::cref`,
/// which takes no allocation.
using Results = std::function<void(const detail::Instruction&, std::byte* out)>;

class TileProgram {
 public:
  /// A stage of `pass` that runs over `shape`. All three outlive it.
  TileProgram(const detail::Pass& pass, const detail::Stage& stage, const Shape& shape,
              const Purpose& purpose, const Tiling& tiling);

  /// The length of the tile at flat index `first`, which stops at `end` at the latest.
  [[nodiscard]] std::size_t tile_at(std::int64_t first, std::int64_t end,
                                    bool starts_segment = false) const;
  /// Bytes that a thread must give it to work in, aligned to 64.
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }
  [[nodiscard]] std::size_t count(TileStep::Kind kind) const;

  /// The current tile of each instruction.
  static Input* values_in(std::byte* memory) { return reinterpret_cast<Input*>(memory); }
  /// The purpose's parameters, in its order.
  [[nodiscard]] double* parameters(std::byte* memory) const {
    return reinterpret_cast<double*>(memory + parameters_home_);
  }
  /// What the purpose's reductions have found in the current tile.
  [[nodiscard]] const jit::Reduced* reduced(const std::byte* memory) const {
    return calls_.back().loop->reduced(memory + frame_home_);
  }

  /// Computes what is the same for every element; with rank 0, that is everything.
  void begin(std::byte* memory, const detail::Arguments& arguments,
             const Results& results = {}) const;
  /// Computes the `n` elements from flat index `first`. Gives false if it has given them up, and
  /// then no input has changed.
  bool compute(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
               std::size_t n, Lag lag, const Results& results = {}) const;
  /// Stores them, after which tiles that point into the arrays may have changed.
  void store(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
             std::size_t n) const;
  /// Does both, tile by tile, for a stage that neither lags nor reads a fold. Gives the first
  /// element that it has given up, or else `end`.
  std::int64_t run(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                   std::int64_t end) const;

 private:
  struct Tile {
    std::size_t home = 0;  ///< offset in the thread's memory
    /// The access in whose own memory it lies, wherever that has it whole; or -1.
    int operand = -1;
    std::size_t copies = 1;  ///< of a uniform value
  };
  /// What runs a step.
  struct Call {
    MapKernel kernel = nullptr;
    MoveKernel fill = nullptr;
    std::shared_ptr<const jit::Loop> loop{};
    std::vector<Prefetch> prefetches{};
  };
  /// The elements that a tile covers.
  struct Span {
    std::byte* memory;
    const detail::Arguments& arguments;
    std::int64_t first;
    std::size_t n;
    std::size_t rows;  ///< unless it is 1, they are whole rows, and loops take them one by one
    bool is_direct;    ///< whether tiles may lie in the arrays

    [[nodiscard]] std::size_t row() const { return rows == 1 ? n : n / rows; }
  };

  [[nodiscard]] Call call_of(const detail::Instruction& instruction) const;
  void choose_direct_tiles(const Purpose& purpose);
  [[nodiscard]] std::vector<int> padded_tiles() const;
  void choose_rows(const Shape& shape);
  void choose_segments();
  [[nodiscard]] bool streams_rows(const TileStep& loop) const;
  [[nodiscard]] bool is_copy(std::size_t access) const;
  void assign_prefetches(const Readers& readers);
  [[nodiscard]] bool has_lone_prefetcher() const;
  [[nodiscard]] bool needs_home(const TileStep& step, int tile) const;
  std::size_t share_homes();
  void assign_homes(const Readers& readers);

  [[nodiscard]] Span span_of(std::byte* memory, const detail::Arguments& arguments,
                             std::int64_t first, std::size_t n) const;
  [[nodiscard]] jit::Pointer pointer_to(const Span& span, int tile) const;
  [[nodiscard]] std::size_t streamed_alignment(const TileStep& loop, const Span& span,
                                               int tile) const;
  [[nodiscard]] bool reads_stencil(const detail::Arguments& arguments) const;
  [[nodiscard]] bool leaves_stencil(const std::byte* memory) const;
  [[nodiscard]] std::int64_t bytes_ahead(std::size_t operand) const;
  [[nodiscard]] const std::byte* later(const Span& span, const Prefetch& prefetch) const;
  void entrust(const Span& span, std::span<const Prefetch> prefetches, Input* operands) const;
  [[nodiscard]] std::byte* target(const Span& span, int tile) const;
  void load(const TileStep& step, const Span& span, Lag lag) const;
  [[nodiscard]] bool run_loop(const TileStep& step, const Call& call, const Span& span) const;

  const detail::Pass& pass_;
  const detail::Stage& stage_;
  bool is_single_;        ///< whether it has rank 0
  std::int64_t row_ = 0;  ///< the length of the rows at which tiles stop; 0 if they do not
  /// If only loops touch the arrays, tiles there need no padding from this many elements on, and
  /// may have several rows. Otherwise it is 0.
  std::size_t unpadded_ = 0;
  std::int64_t plane_ = 0;  ///< then, the elements over which rows are evenly spaced
  bool by_segments_;        ///< see `Purpose`; rows are then segments
  std::vector<std::size_t> words_;
  bool lags_;
  Tiling tiling_;
  std::vector<OperandAccess> accesses_;  ///< of each operand, and then of records
  Steps steps_;
  std::vector<int> parameters_;
  std::vector<Tile> tiles_;
  std::vector<Call> uniform_calls_;
  std::vector<Call> calls_;
  /// The operands that the steps prefetch. If there are none, an array's readers do that.
  std::vector<std::size_t> streamed_;
  std::vector<std::pair<int, std::vector<Prefetch>>> readers_prefetches_;  ///< by the tile read
  /// A multiple of `tile_padding`, and few enough elements to stay in the nearest cache.
  std::size_t tile_ = 0;
  std::size_t streams_home_ = 0;  ///< of the address of each streamed array's later tile
  std::size_t stencil_home_ = 0;  ///< of what `leaves_stencil` gives
  std::size_t parameters_home_ = 0;
  std::size_t frame_home_ = 0;  ///< of whichever loop runs
  std::size_t memory_bytes_ = 0;
};

/// How the programs compute their tiles, for `explain`.
std::string method_of(std::span<const TileProgram* const> programs, std::optional<Isa> target);

}  // namespace lanefold::cpu
