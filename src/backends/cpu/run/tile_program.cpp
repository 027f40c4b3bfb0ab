#include "backends/cpu/run/tile_program.hpp"

#include <algorithm>
#include <cstring>

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;
using Kind = TileStep::Kind;
using Operands = std::array<Input, 3>;

/// Member by member, as the values were just stored: a wider load would wait for those stores.
[[gnu::always_inline]] inline void gather(const Instruction& instruction, const Input* values,
                                          Operands& operands) {
  for (std::size_t i = 0; i < operands.size() && instruction.args[i] >= 0; ++i) {
    const volatile Input& value = values[instruction.args[i]];
    operands[i] = {value.data, value.index_mask, value.later, value.rate, value.nearest};
  }
}

}  // namespace

void TileProgram::begin(std::byte* memory, const detail::Arguments& arguments,
                        const Results& results) const {
  Input* values = values_in(memory);
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    values[parameters_[i]] = {parameters(memory) + i, 0};
  if (tiling_.ahead > 0)
    *reinterpret_cast<bool*>(memory + stencil_home_) =
        (tiling_.holds_stencils || !prefetches_stencils()) && reads_stencil(arguments);
  const Call* call = uniform_calls_.data();
  for (const int value : steps_.uniform) {
    const Instruction& instruction = stage_.code[value];
    std::byte* home = memory + tiles_[value].home;
    if (call->kernel != nullptr) {
      Operands operands;
      gather(instruction, values, operands);
      call->kernel(home, operands.data(), 1);
    } else if (instruction.prim == Prim::array) {
      const OperandAccess& access = accesses_[instruction.immediate];
      access.gather(arguments.address(access.operand()), instruction.part, 0, 1, home);
    } else if (instruction.prim == Prim::address) {
      const std::byte* address = arguments.address(stage_.operands[instruction.immediate]);
      std::memcpy(home, static_cast<const void*>(&address), sizeof address);
    } else if (is_fold_result(instruction.prim)) {
      results(instruction, home);
    } else {
      const std::uint64_t bits = instruction.prim == Prim::constant
                                     ? arguments.scalars[instruction.immediate]
                                 : instruction.prim == Prim::literal ? instruction.immediate
                                                                     : 0;
      std::memcpy(home, &bits, sizeof bits);
    }
    values[value] = {home, 0};
    if (const std::size_t copies = tiles_[value].copies; copies > 1)
      call->fill(home + steps_.sizes[value], 1, home, 0, copies - 1);
    ++call;
  }
}

std::size_t TileProgram::tile_at(std::int64_t first, std::int64_t end, bool starts_segment) const {
  if (by_segments_ && row_ > tuning::longest_reduced_row) {
    // In even pieces, so that the last is not short.
    const std::int64_t left = row_ - first % row_;
    return std::min<std::size_t>(
        left, detail::round_up(left / pieces(left, tuning::longest_reduced_row), tile_padding));
  }
  if (by_segments_) {
    const auto most = static_cast<std::int64_t>(tile_ - tile_padding);
    return std::min({end - first, most - most % row_, plane_ - first % plane_});
  }
  // Where a segment starts, the elements before are a copy.
  const bool copies = starts_segment && lags_;
  std::int64_t n = std::min<std::int64_t>(end - first, copies ? tile_padding : tile_);
  if (row_ > 0) {
    const std::int64_t column = first % row_;
    n = plane_ > 0 && column == 0 && n > row_ ? std::min(n - n % row_, plane_ - first % plane_)
                                              : std::min(n, row_ - column);
  }
  // Kernels work in the arrays themselves on whole blocks; only the rest is copied.
  const auto length = static_cast<std::size_t>(n);
  return unpadded_ == 0 && length > tile_padding ? length - length % tile_padding : length;
}

TileProgram::Span TileProgram::span_of(std::byte* memory, const detail::Arguments& arguments,
                                       std::int64_t first, std::size_t n) const {
  const auto row = static_cast<std::size_t>(row_);
  return {memory,
          arguments,
          first,
          n,
          plane_ > 0 && n > row ? n / row : 1,
          by_segments_ || (unpadded_ > 0 ? n >= unpadded_ : n % tile_padding == 0)};
}

jit::Pointer TileProgram::pointer_to(const Span& span, int tile) const {
  const Input& value = values_in(span.memory)[tile];
  if (span.rows == 1 || value.index_mask == 0) return {value.data, 0};
  if (value.data != span.memory + tiles_[tile].home)
    return {value.data, accesses_[tiles_[tile].operand].row_step()};
  return {value.data, row_ * static_cast<std::int64_t>(steps_.sizes[tile])};
}

/// Whether a lone loop reads several shifted views of one array. Most of those are in the cache
/// already.
bool TileProgram::reads_stencil(const detail::Arguments& arguments) const {
  if (streamed_.size() < 3 || count(Kind::kernel) > 0 || !tiling_.prefetched.empty() ||
      tiling_.ahead_axis >= 0)
    return false;
  const auto address = [&](std::size_t access) {
    return reinterpret_cast<std::intptr_t>(arguments.address(accesses_[access].operand()));
  };
  const auto is_near = [&](std::size_t a, std::size_t b) {
    return std::abs(address(a) - address(b)) < tuning::stencil_bytes;
  };
  int pairs = 0;
  for (std::size_t i = 0; i < streamed_.size() && pairs < 2; ++i) {
    for (std::size_t k = 0; k < i; ++k) pairs += is_near(streamed_[i], streamed_[k]) ? 1 : 0;
  }
  return pairs >= 2;
}

/// Whether this run reads a stencil, and leaves its prefetching to the hardware.
bool TileProgram::leaves_stencil(const std::byte* memory) const {
  return tiling_.ahead > 0 && *reinterpret_cast<const bool*>(memory + stencil_home_);
}

std::int64_t TileProgram::bytes_ahead(std::size_t operand) const {
  const auto ahead = static_cast<std::int64_t>(tiling_.ahead);
  if (tiling_.ahead_axis < 0) return ahead;
  const detail::Operand& own = accesses_[operand].operand();
  return ahead * own.strides[tiling_.ahead_axis] * static_cast<std::int64_t>(itemsize(own.type));
}

/// Null if the array's tile is not in one piece.
const std::byte* TileProgram::later(const Span& span, const Prefetch& prefetch) const {
  const std::byte* tile =
      reinterpret_cast<const std::byte**>(span.memory + streams_home_)[prefetch.array];
  return tile == nullptr ? nullptr : tile + prefetch.start * span.n;
}

void TileProgram::entrust(const Span& span, std::span<const Prefetch> prefetches,
                          Input* operands) const {
  for (std::size_t i = 0; tiling_.ahead > 0 && i < prefetches.size(); ++i) {
    Input& operand = operands[prefetches[i].operand];
    operand.later = later(span, prefetches[i]);
    operand.rate = operand.later == nullptr ? 0 : static_cast<std::uint32_t>(prefetches[i].rate);
  }
}

std::byte* TileProgram::target(const Span& span, int tile) const {
  std::byte* out = nullptr;
  if (tiles_[tile].operand >= 0 && span.is_direct) {
    const OperandAccess& access = accesses_[tiles_[tile].operand];
    out = access.direct(span.arguments.address(access.operand()), span.first, span.row());
  }
  return out != nullptr ? out : span.memory + tiles_[tile].home;
}

void TileProgram::load(const TileStep& step, const Span& span, Lag lag) const {
  const Instruction& instruction = *step.instruction;
  const int tile = step.writes[0];
  const std::size_t size = steps_.sizes[tile];
  const OperandAccess& access = accesses_[step.access];
  std::byte* base = span.arguments.address(access.operand());
  Input& value = values_in(span.memory)[tile];
  if (step.rows) {
    const std::byte* table = nullptr;
    std::memcpy(static_cast<void*>(&table), values_in(span.memory)[step.reads[0]].data,
                sizeof table);
    const auto n = static_cast<std::int64_t>(span.n);
    const std::byte* direct =
        tiles_[tile].operand < 0 && span.rows == 1 && span.n % tile_padding == 0
            ? step.rows->direct(access.shape(), span.arguments, table, span.first, n)
            : nullptr;
    std::byte* out = target(span, tile);
    if (direct == nullptr)
      step.rows->copy(access.shape(), span.arguments, table, span.first, n, out);
    value = Input::of_tile(direct != nullptr ? direct : out);
    return;
  }
  if (step.loads_column) {
    value = Input::of_tile(access.address(base, span.first));
    return;
  }
  if (!instruction.lagging) lag = {0, 0};
  if (tiles_[tile].operand >= 0 && lag.fresh == 0 && span.is_direct) {
    if (const std::byte* direct = access.direct(base, span.first - lag.distance, span.row())) {
      // Neighbours come from one array, which needs prefetching once.
      const bool prefetches = tiling_.ahead > 0 && streamed_.empty() && !instruction.lagging;
      value = {direct, ~std::size_t{0}, direct + bytes_ahead(step.access),
               prefetches ? static_cast<std::uint32_t>(size) : 0, tiling_.nearest};
      return;
    }
  }
  std::byte* home = span.memory + tiles_[tile].home;
  value = Input::of_tile(home);
  const int part = size == itemsize(instruction.type) ? instruction.part : OperandAccess::all_parts;
  const auto take = [&](std::int64_t from, std::size_t count, std::byte* to) {
    if (instruction.prim == Prim::iota) return access.offsets(from, count, to);
    access.gather(base, part, from, count, to);
  };
  if (lag.fresh > 0) take(span.first, lag.fresh, home);
  if (span.n > lag.fresh) {
    take(span.first + static_cast<std::int64_t>(lag.fresh) - lag.distance, span.n - lag.fresh,
         home + lag.fresh * size);
  }
}

/// What an array's tile must start at a multiple of, for the loop to bypass the cache.
std::size_t TileProgram::streamed_alignment(const TileStep& loop, const Span& span,
                                            int tile) const {
  if (span.rows > 1 && !accesses_[tiles_[tile].operand].is_contiguous()) return line_bytes;
  return loop.source.aligns_rows() ? steps_.sizes[tile] : jit::stream_alignment;
}

bool TileProgram::run_loop(const TileStep& step, const Call& call, const Span& span) const {
  Input* values = values_in(span.memory);
  std::byte* frame = span.memory + frame_home_;
  jit::Pointer* pointer = jit::Loop::pointers(frame);
  for (const int tile : step.reads) *pointer++ = pointer_to(span, tile);
  const bool is_held = tiling_.holds_stencils && leaves_stencil(span.memory);
  unsigned mode = tiling_.past_cache && !is_held && (span.rows == 1 || streams_rows(step))
                      ? jit::mode::stream
                      : 0;
  for (std::size_t i = 0; i < step.writes.size(); ++i) {
    const int tile = step.writes[i];
    const std::byte* out = target(span, tile);
    values[tile] = Input::of_tile(out);
    *pointer++ = pointer_to(span, tile);
    if (mode == 0 || !step.source.outputs[i].may_stream) continue;
    if (out == span.memory + tiles_[tile].home ||
        reinterpret_cast<std::uintptr_t>(out) % streamed_alignment(step, span, tile) != 0)
      mode = 0;
  }
  for (std::size_t i = 0; step.source.reduces_rows && i < words_.size(); ++i) {
    const OperandAccess& access = accesses_[words_[i]];
    *pointer++ = {access.address(span.arguments.address(access.operand()), span.first),
                  access.row_step()};
  }
  for (std::size_t i = 0; tiling_.ahead > 0 && i < call.prefetches.size(); ++i) {
    const std::byte* from = later(span, call.prefetches[i]);
    const OperandAccess& access = accesses_[streamed_[call.prefetches[i].array]];
    const auto share = static_cast<std::int64_t>(call.prefetches[i].rate * span.row());
    *pointer++ = {from != nullptr ? from : frame,
                  access.is_contiguous() ? share : access.row_step()};
    if (from != nullptr) mode |= jit::mode::prefetch;
  }
  call.loop->run(frame, span.rows, span.row(), mode);
  const std::span found(call.loop->reduced(frame), step.source.reductions.size());
  return std::ranges::all_of(found.last(step.guards),
                             [&span](const jit::Reduced& held) { return held.first == span.n; });
}

bool TileProgram::compute(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                          std::size_t n, Lag lag, const Results& results) const {
  const Span span = span_of(memory, arguments, first, n);
  Input* values = values_in(memory);
  for (std::size_t i = 0; tiling_.ahead > 0 && i < streamed_.size(); ++i) {
    const OperandAccess& access = accesses_[streamed_[i]];
    const std::byte* now =
        leaves_stencil(memory)
            ? nullptr
            : access.direct(arguments.address(access.operand()), first, span.row());
    reinterpret_cast<const std::byte**>(memory + streams_home_)[i] =
        now == nullptr ? nullptr : now + bytes_ahead(streamed_[i]);
  }
  const Call* next = calls_.data();
  for (const TileStep& step : steps_.varying) {
    const Call& call = *next++;
    if (step.kind == Kind::load) {
      load(step, span, lag);
      continue;
    }
    if (step.kind == Kind::loop) {
      if (!run_loop(step, call, span)) return false;
      continue;
    }
    std::byte* out = target(span, step.writes[0]);
    if (step.kind == Kind::result) {
      results(*step.instruction, out);
    } else if (step.kind == Kind::guard) {
      const Input& test = values[step.reads[0]];
      const Input& usual = values[step.reads[1]];
      if (std::memchr(test.data, 0, test.index_mask == 0 ? 1 : n) != nullptr) return false;
      if (usual.data != out) call.fill(out, 1, usual.data, usual.index_mask == 0 ? 0 : 1, n);
    } else {
      Operands operands;
      gather(*step.instruction, values, operands);
      entrust(span, call.prefetches, operands.data());
      call.kernel(out, operands.data(), n);
    }
    values[step.writes[0]] = Input::of_tile(out);
  }
  for (const auto& [tile, prefetches] : readers_prefetches_)
    entrust(span, prefetches, &values[tile]);
  return true;
}

void TileProgram::store(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                        std::size_t n) const {
  const Input* values = values_in(memory);
  for (const detail::Store& store : steps_.stores) {
    const Tile& tile = tiles_[store.values[0]];
    const void* re = values[store.values[0]].data;
    if (tile.operand == store.operand && re != memory + tile.home) continue;
    const OperandAccess& access = accesses_[store.operand];
    access.scatter(arguments.address(access.operand()), first, n, re,
                   store.values[1] < 0 ? nullptr : values[store.values[1]].data,
                   tiling_.past_cache);
  }
}

std::int64_t TileProgram::run(std::byte* memory, const detail::Arguments& arguments,
                              std::int64_t first, std::int64_t end) const {
  while (first < end) {
    const std::size_t n = tile_at(first, end);
    if (!compute(memory, arguments, first, n, {})) break;
    store(memory, arguments, first, n);
    first += static_cast<std::int64_t>(n);
  }
  return first;
}

}  // namespace lanefold::cpu
