#include "backends/cpu/fold/folder.hpp"

#include <cstring>

#include "backends/cpu/run/access.hpp"

namespace lanefold::cpu {

using detail::Prim;

Folder::Folder(const detail::Pass& pass, const std::function<bool(std::size_t)>& adds)
    : pass_(pass), slots_(pass.folds.size()) {
  for (std::size_t index = 0; index < pass.folds.size(); ++index) {
    const detail::Fold& fold = pass.folds[index];
    kernels_.push_back(is_described(fold.kind) ? &state_kernels(fold.kind) : nullptr);
    if (adds(index)) readers_ += {{fold.value, fold.second}, {fold.value}, 1};
    if (fold.kind == Prim::fold_exact) {
      exacts_.push_back({ExactAdder(pass.body, fold), index, slots_, adds(index)});
      slots_ += (sizeof(ExactState) - 1) / sizeof(FoldState) + 1;
    } else if (adds(index)) {
      described_.push_back({index, fold.operands(),
                            find_column_kernels(fold, pass.body.code[fold.value].type).add_tile});
    }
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

void Folder::add(FoldState* states, const Input* values, std::int64_t first, std::size_t n) const {
  for (const ExactStep& step : exacts_) {
    if (step.adds) step.adder.add(step.in(states), values, n);
  }
  for (const DescribedStep& step : described_) {
    const std::array in{values[step.operands[0]], values[step.operands[1]]};
    step.add(states[step.fold], in.data(), first, n);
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
  if (gives_state(instruction.prim)) return put(state.packed);
  kernels_[instruction.immediate]->read[result_row(instruction.prim)](state, out);
}

}  // namespace lanefold::cpu
