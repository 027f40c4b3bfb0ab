// The states of a pass's folds, and adding tiles to them by their descriptions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "backends/cpu/fold/column_kernels.hpp"
#include "backends/cpu/fold/exact_adder.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// States come as arrays with one element per fold of the pass, and then room for an `ExactState`
/// for each exact fold.
class Folder {
 public:
  /// `pass` outlives it. `add` leaves out the folds of which `adds` is false.
  Folder(const detail::Pass& pass, const std::function<bool(std::size_t fold)>& adds);

  /// What `add` reads.
  [[nodiscard]] const Readers& readers() const { return readers_; }
  /// The length of an array of states.
  [[nodiscard]] std::size_t slots() const { return slots_; }

  void start(FoldState* states) const;
  /// Adds the `n` elements from position `first`; `values` has a tile for each instruction.
  void add(FoldState* states, const Input* values, std::int64_t first, std::size_t n) const;
  void merge(FoldState* states, const FoldState* others) const;
  /// Readies the states of a whole segment to be read, and stores the digits that the pass asks
  /// for.
  void finish(FoldState* states, const detail::Arguments& arguments, const Shape& segments,
              std::int64_t segment) const;
  /// Writes the value of an instruction that reads a fold.
  void read(const FoldState* states, const detail::Instruction& instruction, void* out) const;

 private:
  /// A fold that the skeleton adds to, by its description.
  struct DescribedStep {
    std::size_t fold;
    std::array<int, 2> operands;
    decltype(ColumnKernels::add_tile) add;
  };

  struct ExactStep {
    ExactAdder adder;
    std::size_t fold;
    std::size_t slot;
    bool adds;

    [[nodiscard]] ExactState& in(FoldState* states) const {
      return *reinterpret_cast<ExactState*>(states + slot);
    }
    [[nodiscard]] const ExactState& in(const FoldState* states) const {
      return *reinterpret_cast<const ExactState*>(states + slot);
    }
  };

  const detail::Pass& pass_;
  std::vector<ExactStep> exacts_;
  std::vector<DescribedStep> described_;
  std::vector<const StateKernels*> kernels_;  ///< of each fold; null for an exact one
  Readers readers_;
  std::size_t slots_;
};

}  // namespace lanefold::cpu
