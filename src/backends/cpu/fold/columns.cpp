#include "backends/cpu/fold/columns.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold::cpu {

Columns::Columns(const detail::Pass& pass, std::size_t width, std::size_t abreast)
    : pass_(pass), width_(width), abreast_(abreast) {
  if (width == 0) return;
  const std::size_t lanes = detail::round_up(width * abreast, block_lanes);
  for (const detail::Fold& fold : pass.folds) {
    const ColumnKernels kernels = find_column_kernels(fold, pass.body.code[fold.value].type);
    const std::size_t state_bytes = state_kernels(fold.kind).bytes;
    columns_.push_back({kernels, state_bytes, memory_bytes_,
                        memory_bytes_ + lanes * kernels.run_bytes, saved_bytes_});
    saved_bytes_ += detail::round_up(width, block_lanes) * state_bytes;
    memory_bytes_ += lanes * (kernels.run_bytes + state_bytes);
  }
}

Readers Columns::readers(const detail::Pass& pass) {
  Readers all;
  for (const detail::Fold& fold : pass.folds) all += {{fold.value, fold.second}, {fold.value}, 1};
  return all;
}

void Columns::start(std::byte* memory, std::size_t n) const {
  for (const Column& column : columns_)
    column.kernels.start({memory + column.runs, 0, n * abreast_});
}

void Columns::add(std::byte* memory, std::span<const detail::Fold> folds, const Input* values,
                  std::size_t lane, std::size_t n, std::size_t turn) const {
  for (std::size_t fold = 0; fold < columns_.size(); ++fold) {
    const detail::Fold& which = folds[fold];
    const std::array in{values[which.value], values[which.operands()[1]]};
    columns_[fold].kernels.add({memory + columns_[fold].runs, lane, n}, in.data(),
                               static_cast<int>(turn * abreast_));
  }
}

void Columns::flush(std::byte* memory, std::size_t n, std::int64_t first) const {
  for (std::size_t fold = 0; fold < columns_.size(); ++fold) {
    // Each row's batch begins a position after the last one's.
    const std::size_t together = pass_.folds[fold].indexed ? std::min(width_, n) : n;
    std::int64_t position = first;
    for (std::size_t lane = 0; lane < n; lane += together)
      columns_[fold].kernels.flush({memory + columns_[fold].runs, lane, together}, position++, 0);
  }
}

void Columns::settle(std::byte* memory, std::size_t n) const {
  for (const Column& column : columns_) {
    column.kernels.settle({memory + column.runs, 0, n * abreast_}, memory + column.states);
    std::byte* states = memory + column.states;
    for (std::size_t left = abreast_; left > 1; left -= left / 2) {
      const std::size_t half = left / 2 * n;
      column.kernels.merge({states, 0, half}, {states, left * n - half, half});
    }
  }
}

scalar::wide Columns::Column::packed(const std::byte* memory, std::size_t segment) const {
  scalar::wide state{};
  read_lane(memory + states, state_bytes, segment, state);
  return state;
}

void Columns::read(std::byte* memory, const detail::Instruction& instruction, std::size_t segment,
                   std::size_t n, std::byte* out) const {
  const Column& column = columns_[instruction.immediate];
  if (!gives_state(instruction.prim))
    return column.kernels.read[result_row(instruction.prim)]({memory + column.states, segment, n},
                                                             out);
  for (std::size_t i = 0; i < n; ++i)
    reinterpret_cast<scalar::wide*>(out)[i] = column.packed(memory, segment + i);
}

void Columns::save(const std::byte* memory, std::byte* saved) const {
  const std::size_t lanes = detail::round_up(width_, block_lanes);
  for (const Column& column : columns_)
    std::memcpy(saved + column.saved, memory + column.states, lanes * column.state_bytes);
}

void Columns::restore(std::byte* memory, const std::byte* saved) const {
  const std::size_t lanes = detail::round_up(width_, block_lanes);
  for (const Column& column : columns_)
    std::memcpy(memory + column.states, saved + column.saved, lanes * column.state_bytes);
}

void Columns::merge(std::byte* memory, std::byte* saved, std::size_t n) const {
  for (const Column& column : columns_)
    column.kernels.merge({memory + column.states, 0, n}, {saved + column.saved, 0, n});
}

}  // namespace lanefold::cpu
