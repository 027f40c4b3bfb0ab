#include "cpu/columns.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold::cpu {

using detail::Prim;

// One cache line more, so that the words of a state fall in different sets of the cache.
Columns::Columns(const detail::Pass& pass, std::size_t width)
    : pass_(pass), pitch_(detail::round_up(width, 8) + 8), fill_(find_move_kernels(8).move) {
  if (width == 0) return;
  for (const detail::Fold& fold : pass.folds) {
    const ColumnKernels kernels = find_column_kernels(fold, pass.body.code[fold.value].type);
    columns_.push_back({kernels, memory_bytes_});
    memory_bytes_ += kernels.words * pitch_ * sizeof(std::uint64_t);
  }
}

std::vector<int> Columns::inputs() const {
  std::vector<int> values;
  for (const detail::Fold& fold : pass_.folds)
    values.insert(values.end(), {fold.value, fold.mask, fold.second});
  return values;
}

void Columns::start(std::byte* memory, const FoldState* fresh, std::size_t n) const {
  for (std::size_t fold = 0; fold < columns_.size(); ++fold) {
    std::array<std::uint64_t, sizeof(FoldState) / 8> state{};
    std::memcpy(state.data(), fresh + fold, columns_[fold].kernels.words * 8);
    for (std::size_t word = 0; word < columns_[fold].kernels.words; ++word)
      fill_(words(memory, fold, 0).at<std::uint64_t>(word), 1, &state[word], 0, n);
  }
}

void Columns::add(std::byte* memory, const Input* values, std::size_t line, std::size_t n,
                  std::int64_t position) const {
  for (std::size_t fold = 0; fold < columns_.size(); ++fold) {
    const detail::Fold& which = pass_.folds[fold];
    const int other = std::max(which.mask, which.second);
    const std::array in{values[which.value], values[other >= 0 ? other : which.value]};
    columns_[fold].kernels.add(words(memory, fold, line), in.data(), n, position);
  }
}

void Columns::read(std::byte* memory, const detail::Instruction& instruction, std::size_t line,
                   std::size_t n, std::byte* out) const {
  const ColumnKernels& kernels = columns_[instruction.immediate].kernels;
  const Words states = words(memory, instruction.immediate, line);
  if (const auto member = member_read_by(instruction.prim)) {
    std::memcpy(out, states.at<std::uint64_t>(*member), 8 * n);
  } else {
    (instruction.prim == Prim::value     ? kernels.value
     : instruction.prim == Prim::residue ? kernels.residue
                                         : kernels.factor)(states, n, out);
  }
}

void Columns::export_states(std::byte* memory, std::size_t n, FoldState* states) const {
  for (std::size_t line = 0; line < n; ++line) {
    for (std::size_t fold = 0; fold < columns_.size(); ++fold) {
      auto* state = reinterpret_cast<std::byte*>(states++);
      for (std::size_t word = 0; word < columns_[fold].kernels.words; ++word)
        std::memcpy(state + 8 * word, words(memory, fold, line).at<std::uint64_t>(word), 8);
    }
  }
}

}  // namespace lanefold::cpu
