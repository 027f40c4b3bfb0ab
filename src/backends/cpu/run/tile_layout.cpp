// Making a tile program: where each tile lies, and which step prefetches what.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backends/cpu/fold/state_kernels.hpp"
#include "backends/cpu/interpreter/map_kernels.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "backends/cpu/tuning.hpp"
#include "ir/fail.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Prim;
using Kind = TileStep::Kind;

std::vector<OperandAccess> accesses_of(const detail::Stage& stage, const Shape& shape,
                                       int row_rank) {
  std::vector<OperandAccess> accesses;
  accesses.reserve(stage.operands.size());
  for (const detail::Operand& operand : stage.operands)
    accesses.emplace_back(shape, operand, row_rank);
  return accesses;
}

bool loads_array(const TileStep& step) {
  return step.kind == Kind::load && step.instruction->prim == Prim::array;
}

bool has_long_rows(const Shape& shape) {
  return shape.rank() > 1 && shape[shape.rank() - 1] >= tuning::long_row;
}

/// Short turns each have a cost, and long ones leave much to the tail, where 8 elements cost as
/// much as two turns do.
int longest_turn(std::int64_t row) {
  return std::ranges::min(std::array{64, 32, 16, 8}, {}, [row](int turn) {
    return turn > row / 2 && turn > 8 ? row : row / turn + 2 * pieces(row % turn + 1, 8);
  });
}

}  // namespace

TileProgram::TileProgram(const detail::Pass& pass, const detail::Stage& stage, const Shape& shape,
                         const Purpose& purpose, const Tiling& tiling)
    : pass_(pass),
      stage_(stage),
      is_single_(shape.rank() == 0),
      row_(purpose.by_segments ? pass.segment_length() : 0),
      by_segments_(purpose.by_segments),
      words_(purpose.words),
      lags_(stage.lags()),
      tiling_(tiling),
      accesses_(accesses_of(stage, shape, by_segments_ ? shape.rank() - pass.segment_rank : 1)),
      steps_(stage, accesses_, is_single_, by_segments_ || has_long_rows(shape), purpose),
      parameters_(purpose.parameters),
      tiles_(steps_.sizes.size()) {
  for (const int value : steps_.uniform) uniform_calls_.push_back(call_of(stage.code[value]));
  for (const TileStep& step : steps_.varying)
    calls_.push_back(step.kind == Kind::loop ? Call{} : call_of(*step.instruction));
  choose_direct_tiles(purpose);
  assign_prefetches(purpose.readers);
  const jit::Prefetching prefetching = best_prefetching(has_lone_prefetcher());
  if (prefetching == jit::Prefetching::interleaved && tiling_.ahead > 0)
    tiling_.ahead = jit::interleaved_pages * jit::page_bytes;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    if (steps_.varying[i].kind != Kind::loop) continue;
    jit::Source& source = steps_.varying[i].source;
    for (const Prefetch& prefetch : calls_[i].prefetches)
      source.prefetch_rates.push_back(static_cast<int>(prefetch.rate));
    source.prefetching = prefetching;
    source.in_place = pass.in_place;
    if (by_segments_) source.longest_turn = longest_turn(row_);
    source.streams = tiling_.past_cache;
    calls_[i].loop = jit::Loop::find(source);
  }
  by_segments_ ? choose_segments() : choose_rows(shape);
  assign_homes(purpose.readers);
}

std::size_t TileProgram::count(Kind kind) const {
  return static_cast<std::size_t>(std::ranges::count(steps_.varying, kind, &TileStep::kind));
}

std::string method_of(std::span<const TileProgram* const> programs, std::optional<Isa> target) {
  std::size_t loops = 0;
  std::size_t kernels = 0;
  for (const TileProgram* program : programs) {
    loops += program->count(Kind::loop);
    kernels += program->count(Kind::kernel);
  }
  if (loops == 0 || !target) return target ? "with no loop to compile" : "interpreted";
  return detail::join(
      "compiled for ", name(*target), ": ", loops, loops == 1 ? " loop" : " loops",
      kernels == 0 ? "" : detail::join(", and ", kernels, kernels == 1 ? " call" : " calls"));
}

TileProgram::Call TileProgram::call_of(const Instruction& instruction) const {
  Call call{nullptr, find_move_kernels(itemsize(instruction.type)).move};
  if (takes_states(instruction.prim)) {
    call.kernel = find_state_kernel(stage_, instruction);
  } else if (instruction.arity() > 0) {
    call.kernel =
        find_map_kernel(instruction.prim, instruction.type, stage_.code[instruction.args[0]].type);
  }
  return call;
}

void TileProgram::choose_direct_tiles(const Purpose& purpose) {
  std::vector<int> stored_to(tiles_.size(), -1);
  std::vector<int> uses(tiles_.size());
  for (const detail::Store& store : steps_.stores) {
    if (store.values[1] < 0) stored_to[store.values[0]] = store.operand;
  }
  for (const int tile : steps_.kept) ++uses[tile];
  // In place, an array may be written only when nothing can still read it through a pointer.
  bool is_last_read = !purpose.may_repeat && !purpose.is_usual;
  for (const TileStep& step : steps_.varying) {
    if (!loads_array(step)) continue;
    const int tile = step.writes[0];
    const auto is_stored = [tile](const detail::Store& store) {
      return std::ranges::count(store.values, tile) > 0;
    };
    if (steps_.sizes[tile] != accesses_[step.access].element_bytes() ||
        (pass_.in_place && std::ranges::any_of(steps_.stores, is_stored)))
      continue;
    tiles_[tile].operand = static_cast<int>(step.access);
    is_last_read = is_last_read && uses[tile] == 0;
  }
  for (const TileStep& step : steps_.varying) {
    for (const int tile : step.reads) ++uses[tile];
  }
  for (TileStep& step : steps_.varying) {
    if ((step.kind == Kind::load && !step.rows) || step.kind == Kind::result ||
        (pass_.in_place && !(is_last_read && &step == &steps_.varying.back())) ||
        (tiling_.past_cache && step.kind != Kind::loop))
      continue;
    for (std::size_t i = 0; i < step.writes.size(); ++i) {
      const int tile = step.writes[i];
      tiles_[tile].operand = stored_to[tile];
      if (step.kind == Kind::loop)
        step.source.outputs[i].may_stream =
            stored_to[tile] >= 0 && uses[tile] == 1 && !pass_.in_place;
    }
  }
}

/// The tiles that something other than a loop touches.
std::vector<int> TileProgram::padded_tiles() const {
  // A tile that a loop stores has that store as its only other use.
  std::vector<int> touched = steps_.kept;
  for (const TileStep& step : steps_.varying) {
    if (step.kind == Kind::loop) {
      for (std::size_t k = 0; k < step.writes.size(); ++k) {
        if (step.source.outputs[k].may_stream) std::erase(touched, step.writes[k]);
      }
    } else if (step.kind == Kind::load && step.instruction->lagging) {
      if (!accesses_[step.access].is_contiguous()) touched.push_back(step.writes[0]);
    } else {
      touched.insert(touched.end(), step.reads.begin(), step.reads.end());
    }
  }
  return touched;
}

void TileProgram::choose_rows(const Shape& shape) {
  const auto in_array = [this](int tile) { return tiles_[tile].operand >= 0; };
  for (const Call& call : calls_)
    unpadded_ = std::max(unpadded_, call.loop ? call.loop->shortest_row() : 0);
  if (pass_.in_place || std::ranges::any_of(padded_tiles(), in_array)) unpadded_ = 0;
  if (shape.rank() < 2) return;
  const std::int64_t row = shape[shape.rank() - 1];
  const bool has_gaps = std::ranges::any_of(tiles_, [this](const Tile& tile) {
    return tile.operand >= 0 && accesses_[tile.operand].has_adjacent_rows() &&
           !accesses_[tile.operand].is_contiguous();
  });
  if (!has_gaps && std::ranges::none_of(steps_.varying, &TileStep::loads_column)) return;
  if (unpadded_ > 0 && row >= std::max<std::int64_t>(unpadded_, tuning::short_row)) {
    plane_ = row * shape[shape.rank() - 2];
  } else {
    unpadded_ = 0;
  }
  if (plane_ > 0 || row >= tuning::long_row) row_ = row;
}

/// Whether a loop is to bypass the cache in a tile of several rows. Rows with gaps must fill whole
/// lines, as those that are partly written cost far more.
bool TileProgram::streams_rows(const TileStep& loop) const {
  return std::ranges::all_of(loop.writes, [&](int tile) {
    if (tiles_[tile].operand < 0) return true;
    const OperandAccess& access = accesses_[tiles_[tile].operand];
    if (!access.is_contiguous()) {
      const auto bytes = row_ * static_cast<std::int64_t>(steps_.sizes[tile]);
      return access.has_adjacent_rows() && bytes % line_bytes == 0 &&
             access.row_step() % line_bytes == 0;
    }
    return access.row_step() % jit::stream_alignment == 0 ||
           (loop.source.aligns_rows() && row_ >= tuning::shortest_aligned_row);
  });
}

/// Tiles have any length, so only a padded copy, or a loop that fits a row, does without a home.
void TileProgram::choose_segments() {
  plane_ = row_ * pass_.shape[pass_.segment_rank - 1];
  std::vector<int> homed = padded_tiles();
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const TileStep& step = steps_.varying[i];
    const bool overruns = calls_[i].loop && std::cmp_less(row_, calls_[i].loop->shortest_row());
    if (overruns) homed.insert(homed.end(), step.reads.begin(), step.reads.end());
    if (overruns || (calls_[i].loop && tiling_.past_cache && !streams_rows(step)))
      homed.insert(homed.end(), step.writes.begin(), step.writes.end());
  }
  for (const int tile : homed) {
    const int operand = tiles_[tile].operand;
    if (operand >= 0 && !is_copy(operand) && accesses_[operand].step() != 0)
      tiles_[tile].operand = -1;
  }
}

bool TileProgram::is_copy(std::size_t access) const {
  return accesses_[access].operand().index >= tiling_.first_copy;
}

void TileProgram::assign_prefetches(const Readers& readers) {
  std::vector<std::size_t> arrays;
  const auto stream = [&](std::size_t operand) {
    if (!accesses_[operand].has_adjacent_rows() || std::ranges::count(streamed_, operand) > 0)
      return;
    streamed_.push_back(operand);
    arrays.push_back(accesses_[operand].element_bytes());
  };
  std::ranges::for_each(tiling_.prefetched, stream);
  for (const TileStep& step : steps_.varying) {
    if (loads_array(step) && tiling_.prefetched.empty() && !is_copy(step.access))
      stream(step.access);
  }
  // The processor fetches what is to be written only if that comes in long runs.
  for (const detail::Store& store : steps_.stores) {
    if (tiling_.ahead_axis >= 0 && !tiling_.past_cache && !is_copy(store.operand))
      stream(store.operand);
  }
  std::vector<Carrier> carriers;
  std::vector<std::vector<Prefetch>*> shares;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const TileStep& step = steps_.varying[i];
    if (step.kind == Kind::loop) {
      carriers.push_back({cost_of(step.source), std::vector(arrays.size(), ~std::size_t{0})});
    } else if (step.kind == Kind::kernel) {
      carriers.push_back({cost_of(step.instruction->prim), {}});
      for (const int tile : step.reads) carriers.back().bytes.push_back(steps_.sizes[tile]);
    } else {
      continue;
    }
    shares.push_back(&calls_[i].prefetches);
  }
  if (carriers.empty()) return streamed_.clear();
  readers_prefetches_.reserve(readers.carriers.size());
  for (const int value : std::set(readers.carriers.begin(), readers.carriers.end())) {
    carriers.push_back({cost_of(Prim::fold_sum), {steps_.sizes[value]}});
    shares.push_back(&readers_prefetches_.emplace_back(value, std::vector<Prefetch>{}).second);
  }
  for (const Prefetch& prefetch : plan_prefetches(carriers, arrays))
    shares[prefetch.carrier]->push_back(prefetch);
}

/// See `best_prefetching`.
bool TileProgram::has_lone_prefetcher() const {
  const auto is_dense = [this](std::size_t operand) { return accesses_[operand].is_contiguous(); };
  return count(Kind::loop) == 1 && count(Kind::kernel) == 0 && readers_prefetches_.empty() &&
         tiling_.ahead_axis < 0 && tiling_.prefetched.empty() &&
         std::ranges::all_of(streamed_, is_dense);
}

/// Whether a tile of more than `tile_padding` elements may lie outside the arrays.
bool TileProgram::needs_home(const TileStep& step, int tile) const {
  if (step.loads_column) return false;
  if (tiles_[tile].operand < 0) return true;
  const OperandAccess& access = accesses_[tiles_[tile].operand];
  const bool lags = step.kind == Kind::load && step.instruction->lagging;
  return !access.is_contiguous() && !(access.has_adjacent_rows() && row_ > 0 && !lags);
}

/// Counts the homes that tiles need in bytes per element, and gives their sum. One is reused only
/// for elements of the same size, so a kernel may overwrite its own operand.
std::size_t TileProgram::share_homes() {
  std::vector<const TileStep*> last_use(tiles_.size());
  for (const TileStep& step : steps_.varying) {
    for (const int tile : step.reads) last_use[tile] = &step;
  }
  for (const int tile : steps_.kept) last_use[tile] = nullptr;

  std::size_t width = 0;
  std::multimap<std::size_t, std::size_t> spare;
  std::map<int, std::size_t> home_of;
  for (const TileStep& step : steps_.varying) {
    const auto release = [&](int tile) {
      if (last_use[tile] != &step) return;
      if (const auto own = home_of.extract(tile)) spare.emplace(steps_.sizes[tile], own.mapped());
    };
    if (step.kind != Kind::loop) std::ranges::for_each(step.reads, release);
    for (const int tile : step.writes) {
      if (!needs_home(step, tile)) continue;
      const auto reused = spare.extract(steps_.sizes[tile]);
      tiles_[tile].home = home_of[tile] =
          reused ? reused.mapped() : std::exchange(width, width + steps_.sizes[tile]);
    }
    std::ranges::for_each(step.reads, release);
  }
  return width;
}

void TileProgram::assign_homes(const Readers& readers) {
  const std::size_t width = share_homes();
  // A lone step reads each element of an array once. Between several, the arrays' tiles must stay
  // in the cache too.
  const bool is_lone = steps_.varying.size() - count(Kind::load) + readers.kernels <= 1;
  std::size_t resident = width;
  for (const TileStep& step : steps_.varying) {
    if (!is_lone && loads_array(step) && !step.loads_column && !needs_home(step, step.writes[0]))
      resident += steps_.sizes[step.writes[0]];
    if (step.kind == Kind::loop) continue;
    for (const int tile : step.reads) tiles_[tile].copies = tile_padding;
  }
  tile_ = is_lone ? tiling_.lone_tile : tiling_.tile;
  while (tile_ > tuning::shortest_tile &&
         tile_ * resident >
             (is_lone && !pass_.in_place ? tuning::lone_working_bytes : tiling_.working_bytes))
    tile_ /= 2;
  if (by_segments_)
    tile_ = std::max(tile_,
                     detail::round_up(std::min(row_, tuning::longest_reduced_row), tile_padding)) +
            tile_padding;
  // A uniform value that is stored is spread over a whole tile.
  for (const int tile : steps_.kept) tiles_[tile].copies = is_single_ ? 1 : tile_;

  const auto take = [this](std::size_t bytes) {
    return std::exchange(memory_bytes_, memory_bytes_ + detail::round_up(bytes, 64));
  };
  take(tiles_.size() * sizeof(Input));
  streams_home_ = take(streamed_.size() * sizeof(std::byte*) + sizeof(bool));
  stencil_home_ = streams_home_ + streamed_.size() * sizeof(std::byte*);
  parameters_home_ = take(parameters_.size() * sizeof(double));
  std::size_t frame = 0;
  for (const Call& call : calls_) frame = std::max(frame, call.loop ? call.loop->frame_bytes() : 0);
  frame_home_ = take(frame);
  const std::size_t shared = take(width * tile_);
  for (const TileStep& step : steps_.varying) {
    for (const int tile : step.writes) {
      tiles_[tile].home = needs_home(step, tile) ? shared + tiles_[tile].home * tile_
                                                 : take(steps_.sizes[tile] * tile_padding);
    }
  }
  for (const int value : steps_.uniform)
    tiles_[value].home = take(steps_.sizes[value] * std::max(tiles_[value].copies, tile_padding));
}

}  // namespace lanefold::cpu
