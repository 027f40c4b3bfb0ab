#include "backends/cpu/run/across_runner.hpp"

#include <algorithm>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

using detail::Arguments;
using detail::Pass;

AcrossRunner::Rows::Rows(const Pass& given, std::optional<RowStack> stacking, Readers readers,
                         bool in_columns, const Tiling& tiling, std::optional<Isa> target)
    : stack(std::move(stacking)),
      pass(stack ? stack->stacked() : given),
      body(pass, false, readers += in_columns ? Columns::readers(pass) : Readers{}, tiling,
           target) {}

// Its memory holds the body's, and then the stack's.
std::size_t AcrossRunner::Rows::memory_bytes() const {
  return body.memory_bytes() + (stack ? stack->memory_bytes() : 0);
}

const Arguments& AcrossRunner::Rows::point(std::byte* memory, const Arguments& arguments) const {
  return stack ? stack->begin(memory + home + body.memory_bytes(), arguments) : arguments;
}

Body::Cursor AcrossRunner::Rows::begin(std::byte* memory, const Arguments& arguments) const {
  return body.begin(memory + home, point(memory, arguments));
}

AcrossRunner::AcrossRunner(const Pass& pass, const SegmentLayout& layout, const Folder& folder,
                           const Tables& tables, std::optional<Isa> target)
    : pass_(pass),
      layout_(layout),
      folder_(folder),
      stager_(layout.staged ? std::make_optional<Stager>(pass, layout.staged_rows, layout.block)
                            : std::nullopt),
      stacked_rows_(target ? RowStack::rows_for(pass, layout.length / layout.abreast) : 1),
      row_(rows_of(1, tables, target)),
      stack_(stacked_rows_ > 1 ? rows_of(stacked_rows_, tables, target) : std::nullopt),
      columns_(row_->pass, layout.turned ? 0 : layout.block, layout.abreast) {
  if (pass.prefix) scan_.emplace(pass, layout.block);
  if (layout.turned) transposer_.emplace(pass.body, folder.readers().values, layout.block);
  stager_home_ = scan_         ? scan_->memory_bytes()
                 : transposer_ ? transposer_->memory_bytes()
                               : columns_.memory_bytes();
  for (std::size_t i = 0; scan_ && i < pass.prefix->targets.size(); ++i) {
    const ColumnWriter writer(pass.prefix->targets[i], layout.block, layout.tiling.past_cache);
    writers_.emplace_back(writer, stager_home_);
    stager_home_ += writer.memory_bytes();
  }
  row_->home = stager_home_ + (stager_ ? stager_->memory_bytes() : 0);
  memory_bytes_ = row_->home + row_->memory_bytes();
  if (!stack_) return;
  stack_->home = memory_bytes_;
  memory_bytes_ += stack_->memory_bytes();
}

std::optional<AcrossRunner::Rows> AcrossRunner::rows_of(std::int64_t count, const Tables& tables,
                                                        std::optional<Isa> target) const {
  const Pass& pass = stager_ ? stager_->staged() : pass_;
  Tiling tiling = layout_.tiling;
  // Each row of a stack prefetches the one that takes its place in the next stack.
  if (count > 1 && tiling.ahead > 0) {
    tiling.ahead = count * layout_.abreast;
    tiling.ahead_axis = 0;
  }
  return std::make_optional<Rows>(
      pass,
      stacked_rows_ > 1 ? std::make_optional<RowStack>(pass, count, layout_.abreast) : std::nullopt,
      tables.readers() += folder_.readers(), !layout_.turned, tiling, target);
}

AcrossRunner::Cursor AcrossRunner::begin(std::byte* memory, const Arguments& arguments) const {
  const Arguments& staged = stager_ ? stager_->begin(memory + stager_home_, arguments) : arguments;
  return {memory, arguments, staged, row_->begin(memory, staged),
          stack_ ? std::optional(stack_->begin(memory, staged)) : std::nullopt};
}

void AcrossRunner::stage(Cursor& cursor, const Part& part, std::int64_t position) const {
  stager_->fill(cursor.memory + stager_home_,
                {position * layout_.segments + part.segment,
                 std::min(layout_.staged_rows, layout_.length - position),
                 static_cast<std::int64_t>(part.segments)});
  row_->point(cursor.memory, cursor.staged);
  if (stack_) stack_->point(cursor.memory, cursor.staged);
}

void AcrossRunner::run(Cursor& cursor, const Part& part, FoldState* states,
                       Tables::ThreadCounts& counts) const {
  if (stager_) stage(cursor, part, 0);
  transposer_ ? run_turned(cursor, part, states, counts) : run_columns(cursor, part, counts);
}

std::int64_t AcrossRunner::lanes_at(const Part& part, std::int64_t position) const {
  return std::min(layout_.abreast, part.end - position) * static_cast<std::int64_t>(part.segments);
}

/// Runs the part's segments at one position, or at those that lie abreast. `take(values, lane, n)`
/// sees each tile before it is stored, and `stored(first, n)` afterwards.
template <class Take, class Stored>
void AcrossRunner::run_row(const Rows& rows, Body::Cursor& cursor, const Part& part,
                           std::int64_t position, const Take& take, const Stored& stored) const {
  const std::int64_t width = lanes_at(part, position);
  const std::int64_t origin = position * layout_.segments + part.segment;
  const auto take_lanes = [&](const Input* values, std::int64_t first, std::size_t n) {
    take(values, static_cast<std::size_t>(first - origin), n);
  };
  rows.body.run(cursor, {origin, origin + width, origin, layout_.segments, layout_.segments},
                nullptr, take_lanes, stored);
}

void AcrossRunner::run_turned(Cursor& cursor, const Part& part, FoldState* states,
                              Tables::ThreadCounts& counts) const {
  const std::size_t slots = folder_.slots();
  for (std::size_t segment = 0; segment < part.segments; ++segment)
    folder_.start(states + segment * slots);
  for (std::int64_t start = part.start; start < part.end; start += tuning::turned_rows) {
    const auto rows = std::min<std::size_t>(tuning::turned_rows, part.end - start);
    for (std::size_t row = 0; row < rows; ++row) {
      const auto put = [&](const Input* values, std::size_t segment, std::size_t n) {
        transposer_->put(cursor.memory, values, row, segment, n);
        counts.add(values, n);
      };
      run_row(*row_, cursor.row, part, start + row, put, Body::nothing);
    }
    for (std::size_t segment = 0; segment < part.segments; ++segment)
      folder_.add(states + segment * slots, transposer_->tiles_of(cursor.memory, segment), start,
                  rows);
    checkpoint();
  }
}

void AcrossRunner::run_columns(Cursor& cursor, const Part& part,
                               Tables::ThreadCounts& counts) const {
  std::byte* work = cursor.memory;
  columns_.start(work, part.segments);
  if (scan_) scan_->start(work, cursor.row.uniform_values(), part.segments);
  const auto write = [&](std::int64_t first, std::size_t n) {
    for (const auto& [writer, home] : writers_) {
      writer.write(work + home, scan_->results_in(work),
                   {part.segment, static_cast<std::int64_t>(part.segments)}, first, n,
                   cursor.arguments);
    }
  };
  for (std::int64_t position = part.start; position < part.end;) {
    const std::int64_t batch = position;
    for (std::size_t turn = 0; turn < batch_length && position < part.end; ++turn) {
      if (stager_ && position > 0 && position % layout_.staged_rows == 0)
        stage(cursor, part, position);
      const bool stacks = stack_ && position + stacked_rows_ * layout_.abreast <= part.end;
      const Rows& rows = stacks ? *stack_ : *row_;
      const auto add = [&](const Input* values, std::size_t lane, std::size_t n) {
        columns_.add(work, rows.pass.folds, values, lane, n, turn);
        if (scan_) scan_->add(work, values, lane, n);
        counts.add(values, n);
      };
      run_row(rows, stacks ? *cursor.stack : cursor.row, part, position, add, write);
      position += (stacks ? stacked_rows_ : 1) * layout_.abreast;
    }
    columns_.flush(work, lanes_at(part, batch), batch);
    const auto width = static_cast<std::int64_t>(part.segments);
    checkpoint(batch * width, position * width);
  }
  columns_.settle(work, part.segments);
}

}  // namespace lanefold::cpu
