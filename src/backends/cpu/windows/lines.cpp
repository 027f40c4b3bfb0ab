#include "backends/cpu/windows/lines.hpp"

#include <algorithm>
#include <array>

#include "backends/cpu/rows/short_integers.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

using detail::Instruction;
using detail::Pass;
using detail::Sliding;

Body body_of(const Pass& pass, const Sliding& sliding, std::int64_t columns,
             std::optional<Isa> target) {
  const Pass plain = over_lines(pass, sliding);
  Readers readers;
  for (const detail::Fold& fold : pass.folds) readers += {{fold.value, fold.second}, {}, 1};
  Tiling tiling = tiling_of(plain);
  if (columns > tuning::window_columns)
    tiling.prefetch_rows(sliding.axis, tuning::window_columns * sizeof(float));
  return {plain, false, readers, tiling, target};
}

Pass shortened(Pass pass) {
  shorten_integers(pass);
  return pass;
}

/// The epilogue reads from the cache, but may store as much as a plain pass does.
Tiling epilogue_tiling(const Pass& pass) {
  Pass stores;
  stores.shape = pass.segment_shape();
  stores.body = pass.epilogue;
  stores.in_place = pass.in_place;
  Tiling tiling = Tiling::in_cache(Lines::longest_read);
  tiling.past_cache = tiling_of(stores).past_cache;
  return tiling;
}

}  // namespace

Pass over_lines(const Pass& pass, const Sliding& sliding) {
  Pass plain;
  plain.shape = pass.segment_shape();
  plain.shape[sliding.axis] = sliding.line_length();
  plain.body = pass.body;
  for (detail::Operand& operand : plain.body.operands) {
    operand.strides[sliding.axis] = operand.strides[pass.segment_rank];
    operand.strides = Strides(std::span(operand.strides.begin(), pass.segment_rank));
  }
  return plain;
}

Lines::Lines(const Pass& pass, const Sliding& sliding, std::optional<Isa> target)
    : pass_(pass),
      sliding_(sliding),
      segment_shape_(pass.segment_shape()),
      columns_(detail::element_count(
          Shape(std::span(segment_shape_.begin() + sliding.axis + 1, segment_shape_.end())))),
      positions_(pass.segments() / columns_ / sliding.windows * sliding.line_length()),
      body_(body_of(pass, sliding, columns_, target)),
      shortened_(shortened(pass)),
      epilogue_(shortened_, shortened_.epilogue, segment_shape_,
                {.target = target, .is_usual = has_guards(shortened_.epilogue)},
                epilogue_tiling(pass)) {
  if (has_guards(shortened_.epilogue))
    careful_.emplace(pass_, pass_.epilogue, segment_shape_, Purpose{target}, epilogue_tiling(pass));
}

std::size_t Lines::epilogue_bytes() const {
  return epilogue_.memory_bytes() + (careful_ ? careful_->memory_bytes() : 0);
}

void Lines::begin_epilogue(std::byte* memory, const detail::Arguments& arguments) const {
  epilogue_.begin(memory, arguments);
  if (careful_) careful_->begin(memory + epilogue_.memory_bytes(), arguments);
}

std::int64_t Lines::windows_before(std::int64_t position) const {
  const std::int64_t length = sliding_.line_length();
  return position / length * sliding_.windows +
         std::min(sliding_.windows, (position % length + sliding_.step - 1) / sliding_.step);
}

void Lines::finish(std::byte* memory, const detail::Arguments& arguments, const WindowTile& tile,
                   std::int64_t first, std::int64_t end, const Read& read) const {
  std::array<Run, longest_read> runs;  // NOLINT(*-member-init): only the first `used` are read
  std::size_t used = 0;
  const auto find_runs = [&](std::int64_t next, std::int64_t count) {
    used = 0;
    for (std::int64_t done = 0; done < count; done += runs[used++].count) {
      const std::int64_t window = (next + done) / columns_;
      const std::int64_t column = (next + done) % columns_ - tile.column;
      const std::int64_t in_line = window % sliding_.windows;
      const std::int64_t start =
          window / sliding_.windows * sliding_.line_length() + in_line * sliding_.step;
      const bool is_even = sliding_.step == 1 || columns_ == 1;
      const std::int64_t left = (is_even ? sliding_.windows - in_line : 1) * columns_ - column;
      runs[used] = {done, std::min(count - done, left), (start - first) * tile.columns + column,
                    columns_ == 1 ? sliding_.step : 1};
    }
  };
  const auto results = [&](const Instruction& result, std::byte* out) {
    read(result, std::span(runs).first(used), out);
  };
  // Gives how many results it has stored, which is 0 if the program gives them up.
  const auto take = [&](const TileProgram& program, std::byte* own, std::int64_t next,
                        std::int64_t stop) -> std::int64_t {
    const std::size_t n = program.tile_at(next, stop);
    find_runs(next, static_cast<std::int64_t>(n));
    if (!program.compute(own, arguments, next, n, {}, std::cref(results))) return 0;
    program.store(own, arguments, next, n);
    return static_cast<std::int64_t>(n);
  };
  const std::int64_t last = windows_before(end);
  const std::int64_t together = tile.columns == columns_ ? last - windows_before(first) : 1;
  for (std::int64_t window = windows_before(first); window < last; window += together) {
    std::int64_t next = window * columns_ + tile.column;
    for (const std::int64_t stop = next + together * tile.columns; next < stop;) {
      const std::int64_t taken = take(epilogue_, memory, next, stop);
      next += taken == 0 && careful_
                  ? take(*careful_, memory + epilogue_.memory_bytes(), next, stop)
                  : taken;
    }
  }
}

}  // namespace lanefold::cpu
