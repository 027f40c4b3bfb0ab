// A stage as a list of precompiled kernels, applied to one tile at a time.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "cpu/access.hpp"
#include "cpu/folder.hpp"
#include "cpu/kernel.hpp"
#include "plan/pass.hpp"

namespace lanefold::cpu {

/// How a pass moves through memory.
struct Pace {
  std::size_t tile;       ///< elements, at most
  std::size_t lone_tile;  ///< the same, if one kernel does all the work in the arrays themselves
  std::size_t ahead;      ///< bytes to prefetch ahead
  bool past_cache;        ///< whether stores bypass the cache
};

class Tape {
 public:
  /// The stage of `pass` that runs over `shape`: its body, or with rank 0 its epilogue.
  Tape(const detail::Pass& pass, const Shape& shape, const Folder& folder, const Pace& pace);

  /// Elements per tile: a multiple of `tile_padding`, and few enough to stay in the nearest cache.
  [[nodiscard]] std::size_t tile() const { return tile_; }
  /// Bytes that a thread must give it to work in, aligned to 64.
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes_; }

  /// The current tile of each instruction.
  static Input* values_in(std::byte* memory) { return reinterpret_cast<Input*>(memory); }

  /// Computes what is the same for every element. An epilogue is given the finished folds, and how
  /// many elements were selected.
  void begin(std::byte* memory, const detail::Arguments& arguments,
             const FoldState* states = nullptr, std::uint64_t kept = 0) const;
  /// Computes the `n` elements from flat index `first`, and folds them into `states`.
  void compute(std::byte* memory, const detail::Arguments& arguments, FoldState* states,
               std::int64_t first, std::size_t n) const;
  /// Stores them, after which tiles that point into the arrays may have changed.
  void store(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
             std::size_t n) const;

 private:
  struct Step {
    const detail::Instruction* instruction;
    int value;
    MapKernel kernel = nullptr;  ///< null for a leaf or a fold's result
    MoveKernel fill = nullptr;
    std::size_t home = 0;    ///< offset in the thread's memory
    int store = -1;          ///< a store whose memory the kernel may write directly
    bool may_borrow = true;  ///< of a load: whether it may point into the array
  };

  void choose_steps();
  [[nodiscard]] bool is_lone_kernel() const;
  void assign_homes();
  void load(const Step& step, std::byte* memory, const detail::Arguments& arguments,
            std::int64_t first, std::size_t n) const;

  const detail::Pass& pass_;
  const detail::Stage& stage_;
  const Folder& folder_;
  bool is_epilogue_;
  Pace pace_;
  std::vector<Access> accesses_;  ///< of each operand
  std::vector<Step> uniform_;
  std::vector<Step> varying_;
  std::vector<int> kept_;  ///< values that folds and stores read
  std::size_t tile_ = 0;
  std::size_t memory_bytes_ = 0;
};

}  // namespace lanefold::cpu
