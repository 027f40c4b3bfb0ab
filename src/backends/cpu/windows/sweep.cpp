#include "backends/cpu/windows/sweep.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/run/tasks.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;

/// Whole blocks of lanes, and a little more so that rows fall into different sets of the cache.
std::int64_t pitch_for(std::int64_t lanes) {
  return static_cast<std::int64_t>(detail::round_up(lanes, block_lanes)) + 16;
}

std::size_t lane_blocks(const WindowTile& tile) {
  return static_cast<std::size_t>(pieces(tile.lanes(), block_lanes));
}

/// The lanes of the blocks that windows end in follow the tile's own. If they are near, the two
/// overlap.
std::int64_t leading_lane(const Level& level, const WindowTile& tile) {
  return std::min(level.reach, tile.blocks) * tile.columns;
}

/// The one result that is read of a fold with several words, if it has the size of one.
std::optional<detail::Prim> only_result(const detail::Pass& pass, std::size_t fold,
                                        const PartKernels& kernels) {
  std::optional<detail::Prim> found;
  for (const detail::Instruction& step : pass.epilogue.code) {
    if (!is_fold_result(step.prim) || step.immediate != fold) continue;
    if (found || kernels.words == 1 || itemsize(step.type) != kernels.word_bytes)
      return std::nullopt;
    found = step.prim;
  }
  return found;
}

}  // namespace

LevelSweep::LevelSweep(const detail::Pass& pass, const Level& level,
                       std::span<const SlidingFold> folds, const Lines* lines, const Tables& tables)
    : level_(level),
      folds_(folds),
      lines_(lines),
      tables_(tables),
      pitch_(pitch_for(level.largest.lanes())),
      loaded_pitch_(
          pitch_for(leading_lane(level, level.largest) + level.largest.columns + pitch_ - 16)),
      window_pitch_(pitch_for(level.rows * level.largest.lanes() + block_lanes)) {
  const auto operand = [&](int value) {
    const auto source = static_cast<std::size_t>(value);
    const auto index = static_cast<std::size_t>(std::ranges::find(loaded_, source, &Rows::source) -
                                                loaded_.begin());
    if (index == loaded_.size()) add_rows(source, itemsize(pass.body.code[value].type));
    return index;
  };
  for (const auto& [fold, kernels, offset] : folds) {
    if (lines != nullptr) {
      sources_.push_back({operand(fold.value), operand(fold.operands()[1])});
      continue;
    }
    sources_.push_back({loaded_.size(), loaded_.size() + (kernels.words > 1 ? 1 : 0)});
    for (std::size_t word = 0; word < kernels.words; ++word)
      add_rows(offset + word * kernels.word_bytes, kernels.word_bytes);
  }
  positions_ = memory_.add<std::int64_t>(pitch_);
  for (const SlidingFold& each : folds) {
    early_.push_back(lines != nullptr ? only_result(pass, early_.size(), each.kernels)
                                      : std::nullopt);
    const std::size_t bytes = (early_.back() ? 1 : each.kernels.words) * each.kernels.word_bytes;
    window_homes_.push_back(memory_.add<std::byte>(window_pitch_ * bytes).home);
  }
  cleared_bytes_ = memory_.bytes;
  for (const SlidingFold& each : folds) {
    const std::size_t bytes = each.kernels.words * each.kernels.word_bytes;
    part_homes_.push_back(memory_.add<std::byte>((suffixes + level.rows) * pitch_ * bytes).home);
    part_movers_.emplace_back(each.kernels.word_bytes, level.rows, pitch_);
  }
  if (lines == nullptr) return;
  early_rows_ = memory_.add<std::byte>(level.rows * pitch_ * sizeof(double));
  picked_ = memory_.add<std::byte>(Lines::longest_read * sizeof(scalar::wide));
  body_memory_ = memory_.add<std::byte>(lines->body().memory_bytes());
  epilogue_memory_ = memory_.add<std::byte>(lines->epilogue_bytes());
}

void LevelSweep::add_rows(std::size_t source, std::size_t bytes) {
  loaded_.push_back({source, bytes,
                     memory_.add<std::byte>(level_.rows * loaded_pitch_ * bytes).home,
                     RowMover(bytes, level_.rows, loaded_pitch_)});
}

PartRow LevelSweep::windows(const Worker& worker, std::size_t fold) const {
  return {worker.memory + window_homes_[fold], window_pitch_ * folds_[fold].kernels.word_bytes};
}

PartRow LevelSweep::parts(const Worker& worker, std::size_t fold, std::int64_t row) const {
  const std::size_t bytes = pitch_ * folds_[fold].kernels.word_bytes;
  return {worker.memory + part_homes_[fold] + row * bytes, (suffixes + level_.rows) * bytes};
}

/// Calls `work(worker, tile)` for every tile. Kernels also work on lanes that nothing was loaded
/// to, and those must hold proper values.
template <class Work>
void LevelSweep::share(const Arguments& arguments, const Work& work) const {
  const Tasks tasks{level_.tiles(), 2 * level_.length * level_.columns};
  tasks.share(memory_.bytes, [&](std::byte* memory, std::size_t /*seat*/) {
    Worker worker{memory, arguments, std::nullopt};
    std::memset(memory, 0, cleared_bytes_);
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      for (const Kept row : {empty, core})
        folds_[fold].kernels.clear(parts(worker, fold, row), level_.largest.lanes());
    }
    if (lines_ != nullptr) {
      worker.body.emplace(lines_->body().begin(body_memory_.in(memory), arguments));
      lines_->begin_epilogue(epilogue_memory_.in(memory), arguments);
    }
    return [&, worker](std::int64_t index) mutable { work(worker, level_.tile(index)); };
  });
}

/// Loads the tile's columns, at the positions from `first` that exist, to the lanes from `lane`.
void LevelSweep::load(Worker& worker, const WindowTile& tile, std::int64_t lane, std::int64_t first,
                      std::int64_t end) const {
  end = std::min(end, level_.length);
  const std::int64_t together = tile.columns == level_.columns ? end - first : 1;
  for (std::int64_t position = first; position < end; position += together) {
    const std::int64_t start = position * level_.columns + tile.column;
    const std::int64_t count = together * tile.columns;
    const auto spread = [&](const Rows& rows, const void* from, std::int64_t at, std::int64_t n) {
      rows.mover.spread(worker.memory + rows.home + lane * rows.bytes, tile.columns,
                        static_cast<const std::byte*>(from),
                        (position - first) * tile.columns + at - start, n);
    };
    const auto take = [&](const Input* values, std::int64_t at, std::size_t n) {
      for (const Rows& rows : loaded_)
        spread(rows, values[rows.source].data, at, static_cast<std::int64_t>(n));
      const Input& leader = values[loaded_.front().source];
      if (leader.rate == 0 || tile.columns != level_.columns) return;
      worker.later = {static_cast<const std::byte*>(leader.data) + n * leader.rate,
                      static_cast<std::size_t>(level_.rows * tile.lanes() * leader.rate)};
    };
    if (worker.body) {
      lines_->body().run(*worker.body, {start, start + count, 0, 0, 1}, nullptr, take,
                         Body::nothing);
      continue;
    }
    for (const Rows& rows : loaded_) {
      spread(rows, tables_.elements.array(worker.arguments, rows.source) + start * rows.bytes,
             start, count);
    }
  }
}

/// Gives each lane the first position of its block, if a fold keeps positions.
void LevelSweep::number_lanes(const Worker& worker, const WindowTile& tile) const {
  if (lines_ == nullptr ||
      std::ranges::none_of(folds_, [](const SlidingFold& each) { return each.fold.indexed; }))
    return;
  std::int64_t* positions = positions_.in(worker.memory);
  for (std::int64_t block = tile.block; block < tile.block + tile.blocks; ++block)
    positions = std::fill_n(positions, tile.columns, block * level_.rows);
}

/// Joins a row of what is loaded from `lane` on. Past its block, that is a row of the next.
/// `offset` is the distance of its positions from the first of the tile's blocks.
void LevelSweep::extend(const Worker& worker, std::size_t fold, PartRow out, PartRow from,
                        const WindowTile& tile, std::int64_t lane, std::int64_t row,
                        std::int64_t offset) const {
  const std::int64_t place =
      lane + (row < level_.rows ? row * loaded_pitch_
                                : (row - level_.rows) * loaded_pitch_ + tile.columns);
  const auto address = [&](std::size_t which) {
    const Rows& rows = loaded_[sources_[fold][which]];
    return worker.memory + rows.home + place * rows.bytes;
  };
  const PartKernels& kernels = folds_[fold].kernels;
  if (lines_ != nullptr) {
    // A row's share, so that memory works while the kernels do.
    const std::size_t share =
        std::min<std::size_t>(worker.later.size(), tile.lanes() * loaded_.front().bytes);
    for (std::size_t byte = 0; byte < share; byte += 64) prefetch(worker.later.data() + byte);
    worker.later = worker.later.subspan(share);
    kernels.extend(out, from, {address(0), address(1), positions_.in(worker.memory), offset},
                   lane_blocks(tile));
  } else {
    kernels.join(out, from, {address(0), static_cast<std::size_t>(address(1) - address(0))},
                 lane_blocks(tile));
  }
}

/// Calls `copy(word, within, in_table, bytes)` for pieces that cover the fold's words of the tile's
/// columns, at the table's positions from `first` to `end`. `within` counts the bytes before.
template <class Copy>
void LevelSweep::for_each_run(const Worker& worker, std::size_t fold, const PartTable& table,
                              const WindowTile& tile, std::int64_t first, std::int64_t end,
                              const Copy& copy) const {
  const std::size_t bytes = folds_[fold].kernels.word_bytes;
  const std::int64_t together = tile.columns == level_.columns ? end - first : 1;
  for (std::size_t word = 0; word < folds_[fold].kernels.words; ++word) {
    std::byte* array = table.array(worker.arguments, folds_[fold].offset + word * bytes);
    for (std::int64_t position = first; position < end; position += together) {
      copy(word, (position - first) * tile.columns * bytes,
           array + (position * level_.columns + tile.column) * bytes,
           together * tile.columns * bytes);
    }
  }
}

void LevelSweep::add_blocks(const Arguments& arguments) const {
  share(arguments, [&](Worker& worker, const WindowTile& tile) {
    const std::int64_t end = tile.block + tile.blocks;
    load(worker, tile, 0, tile.block * level_.rows, end * level_.rows);
    number_lanes(worker, tile);
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      const PartRow total = parts(worker, fold, prefix);
      for (std::int64_t row = 0; row < level_.rows; ++row)
        extend(worker, fold, total, row == 0 ? parts(worker, fold, empty) : total, tile, 0, row,
               row);
      for_each_run(worker, fold, tables_.totals, tile, tile.block, end,
                   [total](std::size_t word, std::size_t within, std::byte* to, std::size_t bytes) {
                     std::memcpy(to, total.first + word * total.spacing + within, bytes);
                   });
    }
  });
}

void LevelSweep::slide(const Arguments& arguments) const {
  share(arguments, [this](Worker& worker, const WindowTile& tile) { slide_tile(worker, tile); });
}

void LevelSweep::slide_tile(Worker& worker, const WindowTile& tile) const {
  const std::int64_t first = tile.block * level_.rows;
  const std::int64_t end = std::min(first + tile.blocks * level_.rows, level_.length);
  if (lines_ != nullptr && !lines_->has_results(first, end)) return;
  const std::int64_t ahead = level_.reach * level_.rows;
  const bool is_near = level_.reach <= tile.blocks;
  const std::int64_t last = end + ahead + level_.extra - 1;
  load(worker, tile, 0, first, is_near ? last : end);
  if (!is_near) load(worker, tile, leading_lane(level_, tile), first + ahead, last);
  number_lanes(worker, tile);
  for (std::size_t fold = 0; fold < folds_.size(); ++fold) slide_fold(worker, fold, tile);
  if (lines_ == nullptr) return;
  const auto results = [&](const detail::Instruction& result, std::span<const Lines::Run> runs,
                           std::byte* out) { read(worker, tile, result, runs, out); };
  lines_->finish(epilogue_memory_.in(worker.memory), worker.arguments, tile, first, end,
                 std::cref(results));
}

void LevelSweep::slide_fold(const Worker& worker, std::size_t fold, const WindowTile& tile) const {
  PartRow after = parts(worker, fold, core);
  if (level_.reach > 1) {
    for_each_run(worker, fold, tables_.cores, tile, tile.block + 1,
                 std::min(tile.block + tile.blocks + 1, level_.blocks),
                 [after](std::size_t word, std::size_t within, std::byte* from, std::size_t bytes) {
                   std::memcpy(after.first + word * after.spacing + within, from, bytes);
                 });
  }
  for (std::int64_t row = level_.rows; row-- > 0;) {
    const PartRow suffix = parts(worker, fold, suffixes + row);
    extend(worker, fold, suffix, std::exchange(after, suffix), tile, 0, row, row);
  }
  const PartKernels& kernels = folds_[fold].kernels;
  const std::optional<detail::Prim> early = early_[fold];
  std::byte* results = early_rows_.in(worker.memory);
  const PartRow before = parts(worker, fold, prefix);
  const std::int64_t lane = leading_lane(level_, tile);
  for (std::int64_t row = 0, taken = 0; row < level_.rows; ++row) {
    for (; taken < level_.extra + row; ++taken) {
      extend(worker, fold, before, taken == 0 ? parts(worker, fold, empty) : before, tile, lane,
             taken, level_.reach * level_.rows + taken);
    }
    const PartRow window = parts(worker, fold, suffixes + row);
    if (taken > 0) kernels.join(window, window, before, lane_blocks(tile));
    if (early) {
      kernels.read[result_row(*early)](results + row * pitch_ * kernels.word_bytes, window,
                                       lane_blocks(tile));
    }
  }
  const PartRow rows = parts(worker, fold, suffixes);
  const PartRow all = windows(worker, fold);
  if (early) return part_movers_[fold].collect(all.first, tile, results);
  for (std::size_t word = 0; word < kernels.words; ++word)
    part_movers_[fold].collect(all.first + word * all.spacing, tile,
                               rows.first + word * rows.spacing);
  if (lines_ != nullptr) return;
  for_each_run(worker, fold, tables_.windows, tile, tile.block * level_.rows,
               std::min((tile.block + tile.blocks) * level_.rows, level_.length),
               [all](std::size_t word, std::size_t within, std::byte* to, std::size_t bytes) {
                 std::memcpy(to, all.first + word * all.spacing + within, bytes);
               });
}

void LevelSweep::read(const Worker& worker, const WindowTile& tile,
                      const detail::Instruction& result, std::span<const Lines::Run> runs,
                      std::byte* out) const {
  const PartKernels& kernels = folds_[result.immediate].kernels;
  const std::size_t bytes = kernels.word_bytes;
  const PartRow all = windows(worker, result.immediate);
  const std::int64_t count = runs.back().done + runs.back().count;
  const std::int64_t blocks = pieces(count, block_lanes);
  const auto pick = [&, move = find_move_kernels(bytes).move](std::byte* to, std::size_t word) {
    for (const Lines::Run& run : runs)
      move(to + run.done * bytes, 1, all.first + word * all.spacing + run.place * bytes, run.step,
           run.count);
    move(to + count * bytes, 1, &kernels.none.limb[word], 0, blocks * block_lanes - count);
  };
  if (early_[result.immediate]) {
    pick(out, 0);
  } else {
    PartRow wanted{all.first + runs.front().place * bytes, all.spacing};
    if (runs.size() > 1 || runs.front().step > 1) {
      wanted = {picked_.in(worker.memory), Lines::longest_read * bytes};
      for (std::size_t word = 0; word < kernels.words; ++word)
        pick(wanted.first + word * wanted.spacing, word);
    }
    kernels.read[result_row(result.prim)](out, wanted, blocks);
  }
  if (result.prim != detail::Prim::position) return;
  // A position counts from the start of its window.
  auto* positions = reinterpret_cast<std::int64_t*>(out);
  for (const Lines::Run& run : runs) {
    std::int64_t start = tile.block * level_.rows + run.place / tile.columns;
    std::int64_t column = run.place % tile.columns;
    for (std::int64_t i = 0; i < run.count; ++i) {
      *positions++ -= start;
      if (++column < tile.columns) continue;
      column = 0;
      start += run.step;
    }
  }
}

}  // namespace lanefold::cpu
