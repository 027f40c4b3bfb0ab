#include "backends/cpu/run/stager.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/run/access.hpp"
#include "backends/cpu/run/own_addresses.hpp"
#include "backends/cpu/run/row_fetch.hpp"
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

/// Whether the operand is stored, and has adjacent elements along `axis`.
bool is_stored_along(const detail::Pass& pass, std::size_t operand, int axis) {
  const Operand& own = pass.body.operands[operand];
  return own.strides[axis] == 1 && itemsize(own.type) <= itemsize(DType::complex128) &&
         pass.body.writes(operand);
}

/// The sizes of the elements that blocks along `axis` transpose.
struct Transposed {
  Transposed(const detail::Pass& pass, int axis, bool with_stores) {
    for (std::size_t operand = 0; operand < pass.body.operands.size(); ++operand) {
      if (nearest_axis(pass, operand) != axis &&
          !(with_stores && is_stored_along(pass, operand, axis)))
        continue;
      bytes += size_of(pass.body.operands[operand]);
      narrowest = std::min(narrowest, size_of(pass.body.operands[operand]));
    }
  }

  std::int64_t bytes = 0;
  std::int64_t narrowest = itemsize(DType::complex128);
};

/// See `RowFetch::better_last_axis`.
int table_axis(const detail::Pass& pass) {
  if (pass.body.lags()) return -1;
  for (const Instruction& step : pass.body.code) {
    const std::optional<RowFetch> fetch = RowFetch::of(pass.body, step);
    if (const int axis = fetch ? fetch->better_last_axis() : -1; axis >= 0) return axis;
  }
  return -1;
}

/// With `axis` and the last exchanged, if that leaves less to transpose, or `follows_table`.
std::optional<detail::Pass> turned(const detail::Pass& given, int axis, bool follows_table) {
  const int last = given.shape.rank() - 1;
  if (!given.folds.empty() || !given.tables.empty() || given.in_place ||
      std::min(given.shape[axis], given.shape[last]) < tuning::shortest_turned_axis)
    return std::nullopt;
  detail::Pass pass = given;
  std::swap(pass.shape[axis], pass.shape[last]);
  for (Operand& operand : pass.body.operands)
    std::swap(operand.strides[axis], operand.strides[last]);
  for (const detail::Store& store : pass.body.stores) {
    if (!is_stored_along(pass, store.operand, axis) &&
        pass.body.operands[store.operand].strides[last] != 1)
      return std::nullopt;
  }
  if (!follows_table && Transposed(pass, axis, true).bytes >= Transposed(given, axis, false).bytes)
    return std::nullopt;
  return pass;
}

}  // namespace

int Stager::row_axis(const detail::Pass& pass) {
  if (pass.count() == 0 || pass.body.lags()) return -1;
  for (std::size_t operand = 0; operand < pass.body.operands.size(); ++operand) {
    if (const int axis = nearest_axis(pass, operand); axis >= 0) return axis;
  }
  return -1;
}

std::optional<Stager> Stager::for_cache(const detail::Pass& given) {
  const int of_loads = row_axis(given);
  const int of_table = table_axis(given);
  const int axis = of_loads >= 0 ? of_loads : of_table;
  if (axis < 0) return std::nullopt;
  const std::optional<detail::Pass> other = turned(given, axis, axis == of_table);
  if (!other && of_loads < 0) return std::nullopt;
  const detail::Pass& pass = other ? *other : given;
  const auto [bytes, narrowest] = Transposed(pass, axis, other.has_value());
  // A short axis leaves its share of the block to the other.
  const auto elements = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(tuning::staged_bytes / std::max<std::int64_t>(bytes, 1)));
  const std::int64_t rows =
      std::min(pass.shape[axis], other ? TransposedWriter::best_rows(narrowest)
                                       : tuning::staged_run_bytes / narrowest);
  const auto widest = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(std::max(elements / rows, tuning::long_row)));
  const std::int64_t columns = std::min(pass.shape[pass.shape.rank() - 1], widest);
  const std::int64_t height = std::clamp(elements / columns / rows * rows, rows, pass.shape[axis]);
  const std::int64_t run = axis == pass.shape.rank() - 2 ? height * columns : columns;
  if (run < tuning::shortest_staged_run) return std::nullopt;
  return Stager(pass, axis, height, columns, other.has_value());
}

Stager::Stager(const detail::Pass& pass, int axis, std::int64_t rows, std::int64_t columns,
               bool is_turned)
    : given_(pass.body.operands),
      staged_(pass),
      axis_(axis),
      rows_(rows),
      columns_(columns),
      is_turned_(is_turned) {
  const int last = pass.shape.rank() - 1;
  for (int each = axis + 1; each <= last; ++each) row_distance_ *= pass.shape[each];
  std::vector<Operand>& operands = staged_.body.operands;
  const std::size_t given = operands.size();
  memory_bytes_ = own_addresses::memory_bytes(2 * given);
  own_addresses::renumber(staged_.body);
  for (std::size_t from = 0; from < given; ++from) {
    const bool is_row = is_spaced_row(pass, from, axis_);
    const bool is_store = is_turned && is_stored_along(pass, from, axis_);
    if (nearest_axis(pass, from) != axis_ && !is_row && !is_store) continue;
    const std::int64_t size = size_of(operands[from]);
    Operand copy{false, operands.size(), operands[from].type,
                 detail::Layout::row_major(pass.shape).strides};
    // A block of whole rows may be dense, so that tiles go on from row to row.
    if (is_row || columns != row_distance_ || columns * size % 256 == 0) {
      for (int each = 0; each < last; ++each) copy.strides[each] = 0;
      copy.strides[axis_] = odd_pitch(columns, size);
    }
    const std::int64_t held =
        is_row ? std::exchange(copy.strides[axis_], 0) : rows * copy.strides[axis_];
    for (Instruction& step : staged_.body.code) {
      if (loads(step, from)) step.immediate = copy.index;
    }
    for (detail::Store& store : staged_.body.stores) {
      if (std::cmp_equal(store.operand, from)) store.operand = static_cast<int>(copy.index);
    }
    copies_.push_back({from, copy.index, memory_bytes_, find_transpose_kernel(size), {}});
    if (is_store) copies_.back().writer.emplace(size, rows);
    memory_bytes_ += detail::round_up(held * size, 64);
    operands.push_back(copy);
  }
  writer_home_ = memory_bytes_;
  for (const Copy& copy : copies_) {
    if (copy.writer)
      memory_bytes_ = std::max(memory_bytes_, writer_home_ + copy.writer->memory_bytes());
  }
}

Tiling Stager::within_blocks(Tiling tiling) const {
  tiling.first_copy = given_.size();
  tiling.past_cache = tiling.past_cache && !is_turned_;
  if (columns_ != row_distance_)
    tiling.prefetch_rows(axis_, columns_ * itemsize(staged_.body.operands.back().type));
  return tiling;
}

std::int64_t Stager::blocks() const {
  const std::int64_t height = staged_.shape[axis_];
  const std::int64_t width = staged_.shape[staged_.shape.rank() - 1];
  return staged_.count() / (height * width) * pieces(height, rows_) * pieces(width, columns_);
}

Block Stager::block(std::int64_t index) const {
  Block block{};
  std::int64_t distance = 1;
  const int last = staged_.shape.rank() - 1;
  for (int axis = last; axis >= 0; distance *= staged_.shape[axis--]) {
    const std::int64_t length = staged_.shape[axis];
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
  for (const Copy& copy : copies_) own_addresses::in(memory)[copy.cached] = memory + copy.home;
  return own_addresses::begin(memory, given_, arguments);
}

void Stager::fill(std::byte* memory, const Block& block) const {
  std::byte** addresses = own_addresses::in(memory);
  const Shape& shape = staged_.shape;
  for (const Copy& copy : copies_) {
    const Operand& from = staged_.body.operands[copy.given];
    const Strides& to = staged_.body.operands[copy.cached].strides;
    const std::int64_t size = size_of(from);
    if (!copy.writer)
      copy.transpose(memory + copy.home, to[axis_],
                     addresses[copy.given] + offset_of(shape, from.strides, block.first) * size,
                     {from.strides[axis_], from.strides[shape.rank() - 1]},
                     to[axis_] == 0 ? 1 : block.rows, block.columns);
    // Where element 0 would be, if the copy went on that far.
    addresses[copy.cached] = memory + copy.home - offset_of(shape, to, block.first) * size;
  }
}

void Stager::drain(std::byte* memory, const Block& block, bool past_cache) const {
  for (const Copy& copy : copies_) {
    if (!copy.writer) continue;
    const Operand& target = staged_.body.operands[copy.given];
    const std::int64_t pitch = staged_.body.operands[copy.cached].strides[axis_];
    std::byte* to = own_addresses::in(memory)[copy.given] +
                    offset_of(staged_.shape, target.strides, block.first) * size_of(target);
    copy.writer->write(memory + writer_home_,
                       {memory + copy.home, pitch, block.rows, block.columns}, to,
                       target.strides[staged_.shape.rank() - 1], past_cache);
  }
}

}  // namespace lanefold::cpu
