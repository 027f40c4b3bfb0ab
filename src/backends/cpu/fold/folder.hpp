// The folds of a pass, tile by tile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/fold/column_kernels.hpp"
#include "backends/cpu/fold/exact_adder.hpp"
#include "backends/cpu/fold/fold_kernels.hpp"
#include "backends/cpu/fold/reduction_kernels.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// States come as arrays with one element per fold of the pass, and then room for an `ExactState`
/// for each exact fold.
class Folder {
 public:
  explicit Folder(const detail::Pass& pass);

  /// What `add` reads. It computes the rest of the terms itself.
  [[nodiscard]] Readers readers() const {
    return {inputs_, reductions_.size() + plain_folds_.size() + exacts_.size() + described_.size()};
  }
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
  /// A fold that a reduction feeds.
  struct Use {
    std::size_t fold;
    unsigned measure;
  };
  struct ReductionStep {
    const ReductionKernel* kernel;
    DType type;
    std::array<int, 2> operands;
    std::vector<Use> uses;
  };

  /// A fold with a kernel of its own: `total`, or `extreme` if that is null.
  struct PlainStep {
    std::size_t fold;
    std::array<int, 2> operands;
    TotalKernel total;
    ExtremeKernel extreme;
  };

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

    [[nodiscard]] ExactState& in(FoldState* states) const {
      return *reinterpret_cast<ExactState*>(states + slot);
    }
    [[nodiscard]] const ExactState& in(const FoldState* states) const {
      return *reinterpret_cast<const ExactState*>(states + slot);
    }
  };

  void add_reduction(const ReductionStep& step, FoldState* states, const Input* values,
                     std::int64_t first, std::size_t n) const;
  void add_extreme(std::size_t fold, FoldState& state, std::uint64_t key, const Input* values,
                   std::int64_t first, std::size_t n) const;

  const detail::Pass& pass_;
  std::vector<SearchKernel> searches_;  ///< of each fold
  std::vector<ReductionStep> reductions_;
  std::vector<ExactStep> exacts_;
  std::vector<PlainStep> plain_folds_;
  std::vector<DescribedStep> described_;
  std::vector<const StateKernels*> kernels_;  ///< of each fold; null for an exact one
  std::vector<int> inputs_;
  std::size_t slots_;
};

}  // namespace lanefold::cpu
