#include "backends/cpu/fold/columns.hpp"

#include <cstring>

namespace lanefold::cpu {

using detail::Prim;

Columns::Columns(const detail::Pass& pass, std::size_t width) : pass_(pass) {
  if (width == 0) return;
  const std::size_t lanes = detail::round_up(width, block_lanes);
  for (const detail::Fold& fold : pass.folds) {
    const ColumnKernels kernels = find_column_kernels(fold, pass.body.code[fold.value].type);
    const std::size_t state_bytes = state_kernels(fold.kind).bytes;
    columns_.push_back(
        {kernels, state_bytes, memory_bytes_, memory_bytes_ + lanes * kernels.run_bytes});
    memory_bytes_ += lanes * (kernels.run_bytes + state_bytes);
  }
}

Readers Columns::readers() const {
  Readers all;
  for (const detail::Fold& fold : pass_.folds) all += {{fold.value, fold.second}, {fold.value}, 1};
  return all;
}

void Columns::start(std::byte* memory, std::size_t n) const {
  for (const Column& column : columns_) column.kernels.start({memory + column.runs, 0, n});
}

void Columns::add(std::byte* memory, const Input* values, std::size_t segment, std::size_t n,
                  std::int64_t position, std::int64_t end) const {
  const auto slot = static_cast<int>(position % batch_length);
  for (std::size_t fold = 0; fold < columns_.size(); ++fold) {
    const detail::Fold& which = pass_.folds[fold];
    const Column& column = columns_[fold];
    const std::array in{values[which.value],
                        values[which.second >= 0 ? which.second : which.value]};
    const Lanes runs{memory + column.runs, segment, n};
    column.kernels.add(runs, in.data(), slot);
    if (slot == batch_length - 1 || position == end - 1)
      column.kernels.flush(runs, position - slot, 0);
  }
}

void Columns::settle(std::byte* memory, std::size_t n) const {
  for (const Column& column : columns_)
    column.kernels.settle({memory + column.runs, 0, n}, memory + column.states);
}

scalar::wide Columns::Column::packed(const std::byte* memory, std::size_t segment) const {
  const std::byte* block = memory + states + segment / block_lanes * block_lanes * state_bytes;
  scalar::wide state{};
  for (std::size_t word = 0; word < state_bytes / 8; ++word)
    std::memcpy(&state.limb[word], block + 8 * (word * block_lanes + segment % block_lanes), 8);
  return state;
}

void Columns::read(std::byte* memory, const detail::Instruction& instruction, std::size_t segment,
                   std::size_t n, std::byte* out) const {
  const Column& column = columns_[instruction.immediate];
  if (instruction.prim != Prim::state && instruction.prim != Prim::indexed_state)
    return column.kernels.read[result_row(instruction.prim)]({memory + column.states, segment, n},
                                                             out);
  for (std::size_t i = 0; i < n; ++i)
    reinterpret_cast<scalar::wide*>(out)[i] = column.packed(memory, segment + i);
}

void Columns::export_states(std::byte* memory, std::size_t n, FoldState* states) const {
  for (std::size_t segment = 0; segment < n; ++segment) {
    for (const Column& column : columns_) (states++)->packed = column.packed(memory, segment);
  }
}

}  // namespace lanefold::cpu
