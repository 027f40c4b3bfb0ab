#include "backends/cpu/run/stager.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/own_addresses.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Operand;
using detail::Prim;

std::int64_t size_of(const Operand& operand) {
  return static_cast<std::int64_t>(itemsize(operand.type));
}

bool loads(const Instruction& step, std::size_t operand) {
  return step.prim == Prim::array && step.immediate == operand;
}

/// And of a type that can be transposed.
bool is_loaded(const detail::Pass& pass, std::size_t operand) {
  return itemsize(pass.body.operands[operand].type) <= itemsize(DType::complex128) &&
         std::ranges::any_of(pass.body.code,
                             [=](const auto& step) { return loads(step, operand); });
}

/// The axis with the operand's shortest step, if it is loaded and that is not the last; or -1.
int nearest_axis(const detail::Pass& pass, std::size_t operand) {
  const Operand& own = pass.body.operands[operand];
  const int last = pass.shape.rank() - 1;
  if (!is_loaded(pass, operand)) return -1;
  int nearest = last;
  for (int axis = 0; axis < last; ++axis) {
    if (own.strides[axis] != 0 && std::abs(own.strides[axis]) < std::abs(own.strides[nearest]))
      nearest = axis;
  }
  return nearest == last ? -1 : nearest;
}

/// Whether the operand is loaded, is the same all along `axis`, and would be gathered.
bool is_spaced_row(const detail::Pass& pass, std::size_t operand, int axis) {
  const Operand& own = pass.body.operands[operand];
  return own.strides[axis] == 0 &&
         std::abs(own.strides[pass.shape.rank() - 1]) > tuning::longest_record &&
         is_loaded(pass, operand);
}

}  // namespace

int Stager::row_axis(const detail::Pass& pass) {
  if (pass.count() == 0 || pass.body.lags()) return -1;
  for (std::size_t operand = 0; operand < pass.body.operands.size(); ++operand) {
    if (const int axis = nearest_axis(pass, operand); axis >= 0) return axis;
  }
  return -1;
}

std::optional<Stager> Stager::for_cache(const detail::Pass& pass) {
  const int axis = row_axis(pass);
  if (axis < 0) return std::nullopt;
  std::int64_t bytes = 0;
  std::int64_t narrowest = itemsize(DType::complex128);
  for (std::size_t operand = 0; operand < pass.body.operands.size(); ++operand) {
    if (nearest_axis(pass, operand) != axis) continue;
    bytes += size_of(pass.body.operands[operand]);
    narrowest = std::min(narrowest, size_of(pass.body.operands[operand]));
  }
  // A short axis leaves its share of the block to the other.
  const auto elements = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(tuning::staged_bytes / std::max<std::int64_t>(bytes, 1)));
  const std::int64_t rows = std::min(pass.shape[axis], tuning::staged_run_bytes / narrowest);
  const auto widest = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(std::max(elements / rows, tuning::long_row)));
  const std::int64_t columns = std::min(pass.shape[pass.shape.rank() - 1], widest);
  const std::int64_t height = std::clamp(elements / columns / rows * rows, rows, pass.shape[axis]);
  const std::int64_t run = axis == pass.shape.rank() - 2 ? height * columns : columns;
  if (run < tuning::shortest_staged_run) return std::nullopt;
  return Stager(pass, height, columns);
}

Stager::Stager(const detail::Pass& pass, std::int64_t rows, std::int64_t columns)
    : pass_(pass), staged_(pass), axis_(row_axis(pass)), rows_(rows), columns_(columns) {
  const int last = pass.shape.rank() - 1;
  for (int axis = axis_ + 1; axis <= last; ++axis) row_distance_ *= pass.shape[axis];
  std::vector<Operand>& operands = staged_.body.operands;
  const std::size_t given = operands.size();
  memory_bytes_ = own_addresses::memory_bytes(2 * given);
  own_addresses::renumber(staged_.body);
  for (std::size_t from = 0; from < given; ++from) {
    const bool is_row = is_spaced_row(pass, from, axis_);
    if (nearest_axis(pass, from) != axis_ && !is_row) continue;
    const std::size_t size = itemsize(operands[from].type);
    Operand copy{false, operands.size(), operands[from].type,
                 detail::Layout::row_major(pass.shape).strides};
    // A block of whole rows may be dense, so that tiles go on from row to row. Otherwise its rows
    // are an odd number of cache lines apart, so that a column falls in different sets of the
    // cache.
    if (is_row || columns != row_distance_ || columns * size % 256 == 0) {
      for (int axis = 0; axis < last; ++axis) copy.strides[axis] = 0;
      copy.strides[axis_] = static_cast<std::int64_t>(((columns * size + 63) / 64 | 1) * 64 / size);
    }
    const std::int64_t held =
        is_row ? std::exchange(copy.strides[axis_], 0) : rows * copy.strides[axis_];
    for (Instruction& step : staged_.body.code) {
      if (loads(step, from)) step.immediate = copy.index;
    }
    copies_.push_back({from, copy.index, memory_bytes_, find_transpose_kernel(size)});
    memory_bytes_ += detail::round_up(held * size, 64);
    operands.push_back(copy);
  }
}

Tiling Stager::within_blocks(Tiling tiling) const {
  tiling.first_copy = pass_.body.operands.size();
  if (columns_ != row_distance_)
    tiling.prefetch_rows(axis_, columns_ * itemsize(staged_.body.operands.back().type));
  return tiling;
}

std::int64_t Stager::blocks() const {
  const std::int64_t height = pass_.shape[axis_];
  const std::int64_t width = pass_.shape[pass_.shape.rank() - 1];
  return pass_.count() / (height * width) * pieces(height, rows_) * pieces(width, columns_);
}

Block Stager::block(std::int64_t index) const {
  Block block{};
  std::int64_t distance = 1;
  const int last = pass_.shape.rank() - 1;
  for (int axis = last; axis >= 0; distance *= pass_.shape[axis--]) {
    const std::int64_t length = pass_.shape[axis];
    const std::int64_t each = axis == last ? columns_ : axis == axis_ ? rows_ : 1;
    const std::int64_t start = index % pieces(length, each) * each;
    index /= pieces(length, each);
    block.first += start * distance;
    if (axis == last) block.columns = std::min(each, length - start);
    if (axis == axis_) block.rows = std::min(each, length - start);
  }
  return block;
}

const detail::Arguments& Stager::begin(std::byte* memory,
                                       const detail::Arguments& arguments) const {
  for (const Copy& copy : copies_) own_addresses::in(memory)[copy.to] = memory + copy.home;
  return own_addresses::begin(memory, pass_.body.operands, arguments);
}

void Stager::fill(std::byte* memory, const Block& block) const {
  std::byte** addresses = own_addresses::in(memory);
  const Shape& shape = pass_.shape;
  for (const Copy& copy : copies_) {
    const Operand& from = staged_.body.operands[copy.from];
    const Strides& to = staged_.body.operands[copy.to].strides;
    const std::int64_t size = size_of(from);
    copy.transpose(memory + copy.home, to[axis_],
                   addresses[copy.from] + offset_of(shape, from.strides, block.first) * size,
                   {from.strides[axis_], from.strides[shape.rank() - 1]},
                   to[axis_] == 0 ? 1 : block.rows, block.columns);
    // Where element 0 would be, if the copy went on that far.
    addresses[copy.to] = memory + copy.home - offset_of(shape, to, block.first) * size;
  }
}

}  // namespace lanefold::cpu
