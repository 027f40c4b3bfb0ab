#include "backends/cpu/fold/folder.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cpu/fold/float_tiles.hpp"
#include "backends/cpu/fold/terms.hpp"
#include "backends/cpu/run/access.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;
using Real = scalar::Ops<double>;

}  // namespace

Folder::Folder(const detail::Pass& pass) : pass_(pass), slots_(pass.folds.size()) {
  std::vector<std::optional<Measured>> waiting;
  for (const detail::Fold& fold : pass.folds) {
    searches_.push_back(find_fold_kernels(Source::plain, pass.body.code[fold.value].type).search);
    kernels_.push_back(is_described(fold.kind) ? &state_kernels(fold.kind) : nullptr);
    waiting.push_back(has_tile_kernels(fold.kind) ? recognise(pass.body, fold) : std::nullopt);
  }
  std::vector<bool> fed(waiting.size());
  for (std::size_t fold = 0; fold < waiting.size(); ++fold) {
    if (fed[fold]) continue;
    for (const ReductionKernel& kernel : waiting[fold]
                                             ? reduction_kernels(waiting[fold]->terms.type)
                                             : std::span<const ReductionKernel>()) {
      if (kernel.source != waiting[fold]->terms.source) continue;
      ReductionStep step{&kernel, waiting[fold]->terms.type, waiting[fold]->terms.operands, {}};
      unsigned covered = 0;
      for (std::size_t other = fold; other < waiting.size(); ++other) {
        if (fed[other] || !waiting[other] || waiting[other]->terms != waiting[fold]->terms)
          continue;
        const unsigned measure = waiting[other]->measure & kernel.measures & ~covered;
        if (measure != 0) step.uses.push_back({other, measure});
        covered |= measure;
      }
      // A kernel pays if at most one of its measures is wasted, and that is not a relative error.
      const unsigned wasted = kernel.measures & ~covered;
      if ((covered & waiting[fold]->measure) == 0 || std::popcount(wasted) > 1 ||
          (wasted & measure::relative) != 0 ||
          (wasted == measure::squares && std::popcount(covered) == 4)) {
        continue;
      }
      for (const Use& use : step.uses) fed[use.fold] = true;
      inputs_.insert(inputs_.end(), step.operands.begin(), step.operands.end());
      reductions_.push_back(std::move(step));
      break;
    }
    if (fed[fold]) continue;
    const detail::Fold& which = pass.folds[fold];
    if (which.kind == Prim::fold_exact) {
      inputs_.insert(inputs_.end(), {which.value, which.second});
      exacts_.push_back({ExactAdder(pass.body, which), fold, slots_});
      slots_ += (sizeof(ExactState) - 1) / sizeof(FoldState) + 1;
      continue;
    }
    if (!has_tile_kernels(which.kind)) {
      const std::array operands{which.value, which.second >= 0 ? which.second : which.value};
      inputs_.insert(inputs_.end(), operands.begin(), operands.end());
      described_.push_back(
          {fold, operands, find_column_kernels(which, pass.body.code[which.value].type).add_tile});
      continue;
    }
    const Terms terms = fold_terms(pass.body, which);
    const FoldKernels kernels = find_fold_kernels(terms.source, terms.type);
    inputs_.insert(inputs_.end(), terms.operands.begin(), terms.operands.end());
    plain_folds_.push_back({fold, terms.operands,
                            which.kind == Prim::fold_total ? kernels.total : nullptr,
                            which.kind == Prim::fold_max ? kernels.max : kernels.min});
  }
}

void Folder::start(FoldState* states) const {
  for (const ExactStep& step : exacts_) step.in(states).start();
  for (std::size_t fold = 0; fold < kernels_.size(); ++fold) {
    if (kernels_[fold] != nullptr) kernels_[fold]->start(states[fold]);
  }
}

void Folder::merge(FoldState* states, const FoldState* others) const {
  for (const ExactStep& step : exacts_) step.in(states).merge(step.in(others));
  for (std::size_t fold = 0; fold < kernels_.size(); ++fold) {
    if (kernels_[fold] != nullptr) kernels_[fold]->merge(states[fold], others[fold]);
  }
}

void Folder::add_extreme(std::size_t fold, FoldState& state, std::uint64_t key, const Input* values,
                         std::int64_t first, std::size_t n) const {
  if (key <= state.max.key && state.max.index >= 0) return;
  const detail::Fold& which = pass_.folds[fold];
  const std::size_t at =
      which.indexed ? searches_[fold](values[which.value], n, key, which.kind == Prim::fold_max)
                    : 0;
  state.max = {key, first + static_cast<std::int64_t>(at)};
}

void Folder::add_reduction(const ReductionStep& step, FoldState* states, const Input* values,
                           std::int64_t first, std::size_t n) const {
  const std::array in{values[step.operands[0]], values[step.operands[1]]};
  FloatReduction reduction;
  for (const auto [fold, what] : step.uses) {
    const FoldState& state = states[fold];
    if (what == measure::moments) {
      const bool is_scaled = pass_.folds[fold].kind == Prim::fold_scaled_moments;
      const double centre = is_scaled ? state.scaled_moments.moments.centre : state.moments.centre;
      if (std::isfinite(centre) &&
          (!is_scaled || lf_scaled_moments_band(state.scaled_moments) == 0))
        reduction.centre = centre;
    }
    if (what == measure::relative && state.max.index >= 0) {
      reduction.relative = Real::from_key(state.max.key, true);
    }
  }
  step.kernel->run(in.data(), n, reduction);
  const FloatTile tile{*step.kernel, step.type, in.data(), n, reduction};
  for (const auto [fold, what] : step.uses) {
    FoldState& state = states[fold];
    const detail::Fold& which = pass_.folds[fold];
    const Prim kind = which.kind;
    if (kind == Prim::fold_sum) {
      state.sum = lf_sum_merge(state.sum, tile.sum(what));
    } else if (kind == Prim::fold_scaled_sum || kind == Prim::fold_distances) {
      tile.add_to(state.scaled_sum, which, what);
    } else if (kind == Prim::fold_dot) {
      tile.add_to(state.dot);
    } else if (kind == Prim::fold_squares) {
      tile.add_to(state.squares, which);
    } else if (kind == Prim::fold_moments) {
      tile.add_to(state.moments);
    } else if (kind == Prim::fold_scaled_moments) {
      tile.add_to(state.scaled_moments);
    } else {
      const double found = what == measure::min       ? reduction.min
                           : what == measure::max     ? reduction.max
                           : what == measure::abs_max ? reduction.abs_max
                                                      : reduction.relative;
      add_extreme(fold, state, Real::to_key(found, kind == Prim::fold_max), values, first, n);
    }
  }
}

void Folder::add(FoldState* states, const Input* values, std::int64_t first, std::size_t n) const {
  for (const ReductionStep& step : reductions_) add_reduction(step, states, values, first, n);
  for (const ExactStep& step : exacts_) step.adder.add(step.in(states), values, n);
  for (const DescribedStep& step : described_) {
    const std::array in{values[step.operands[0]], values[step.operands[1]]};
    step.add(states[step.fold], in.data(), first, n);
  }
  for (const PlainStep& step : plain_folds_) {
    const std::array in{values[step.operands[0]], values[step.operands[1]]};
    FoldState& state = states[step.fold];
    if (step.total != nullptr) {
      state.total = lf_total_merge(state.total, step.total(in.data(), n));
    } else {
      add_extreme(step.fold, state, step.extreme(in.data(), n), values, first, n);
    }
  }
}

void Folder::finish(FoldState* states, const detail::Arguments& arguments, const Shape& segments,
                    std::int64_t segment) const {
  for (const ExactStep& step : exacts_) {
    scalar::lf_exact& total = step.in(states).total;
    lf_exact_carry(&total);
    const int digits = pass_.folds[step.fold].digits;
    if (digits < 0) continue;
    const detail::Operand& row = pass_.epilogue.operands[digits];
    std::int64_t offset = 0;
    OperandAccess(segments, row).offsets(segment, 1, reinterpret_cast<std::byte*>(&offset));
    std::memcpy(arguments.address(row) + 8 * offset, total.digit, sizeof total.digit);
  }
}

void Folder::read(const FoldState* states, const detail::Instruction& instruction,
                  void* out) const {
  const FoldState& state = states[instruction.immediate];
  const auto put = [out](const auto& value) { std::memcpy(out, &value, sizeof value); };
  for (const ExactStep& step : exacts_) {
    if (step.fold != instruction.immediate) continue;
    const scalar::lf_exact* total = &step.in(states).total;
    if (instruction.prim == Prim::scale) return put(lf_exact_scale(total));
    if (instruction.prim == Prim::nonfinite) return put(lf_exact_nonfinite(total));
    return put(lf_exact_value(total));
  }
  if (instruction.prim == Prim::state || instruction.prim == Prim::indexed_state)
    return put(state.packed);
  kernels_[instruction.immediate]->read[result_row(instruction.prim)](state, out);
}

}  // namespace lanefold::cpu
