// A stage as a list of precompiled kernels, applied to one tile at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/prefetch_plan.hpp"
#include "backends/cpu/run/tiling.hpp"
#include "planner/pass.hpp"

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
              Readers readers, const Tiling& tiling);

  /// The length of the tile at flat index `first`, which stops at `end` at the latest.
  [[nodiscard]] std::size_t tile_at(std::int64_t first, std::int64_t end,
                                    bool starts_segment = false) const;
  /// Bytes that a thread must give it to work in, aligned to 64.
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// The current tile of each instruction.
  static Input* values_in(std::byte* memory) { return reinterpret_cast<Input*>(memory); }

  /// Computes what is the same for every element; with rank 0, that is everything.
  void begin(std::byte* memory, const detail::Arguments& arguments,
             const Results& results = {}) const;
  /// Computes the `n` elements from flat index `first`.
  void compute(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
               std::size_t n, Lag lag, const Results& results = {}) const;
  /// Stores them, after which tiles that point into the arrays may have changed.
  void store(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
             std::size_t n) const;

 private:
  struct KernelCall {
    const detail::Instruction* instruction;
    int value;
    std::array<int, 4> args;     ///< the instruction's, unless the step does an operand's work too
    MapKernel kernel = nullptr;  ///< null for a leaf or a fold's result
    MoveKernel fill = nullptr;
    std::size_t home = 0;    ///< offset in the thread's memory
    int store = -1;          ///< a store whose memory the kernel may write directly
    bool may_borrow = true;  ///< of a load: whether it may point into the array
    bool is_rare = false;    ///< whether it is needed only where the test of a Prim::mostly fails

    /// Whether its kernel runs for every tile.
    [[nodiscard]] bool always_runs() const {
      return kernel != nullptr && !is_rare && instruction->prim != detail::Prim::mostly;
    }
  };

  void choose_steps();
  void fuse_steps();
  void choose_direct_stores();
  [[nodiscard]] bool is_lone_kernel(std::size_t kernels) const;
  void assign_homes(std::size_t kernels);
  [[nodiscard]] std::size_t copies_of(const KernelCall& uniform) const;
  void assign_prefetches(const std::vector<int>& folded);
  void load(const KernelCall& step, std::byte* memory, const detail::Arguments& arguments,
            std::int64_t first, std::size_t n, Lag lag) const;
  /// Without `rare_steps`, it gives up, and gives false, as soon as the tile needs one.
  bool run_steps(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                 std::size_t n, Lag lag, const Results& results, bool rare_steps) const;

  const detail::Pass& pass_;
  const detail::Stage& stage_;
  bool is_single_;    ///< whether it has rank 0
  std::int64_t row_;  ///< the length of the rows at which tiles stop; 0 if they do not
  bool lags_;
  Tiling tiling_;
  std::vector<OperandAccess> accesses_;  ///< of each operand
  std::vector<KernelCall> uniform_;
  std::vector<KernelCall> varying_;
  std::vector<int> kept_;  ///< values that folds and stores read
  /// Unless there are none, no array prefetches itself. The carriers are the kernels of `varying_`,
  /// and then a reader for each of `folded_`; the arrays are the operands in `streamed_`.
  std::vector<Prefetch> prefetches_;
  std::vector<int> folded_;
  std::vector<std::size_t> streamed_;
  /// A multiple of `tile_padding`, and few enough elements to stay in the nearest cache.
  std::size_t tile_ = 0;
  std::size_t streams_home_ = 0;  ///< of the address of each streamed array's tile
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
