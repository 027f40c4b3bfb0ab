#include "backends/cpu/run/line_runner.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/fold/columns.hpp"
#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/interpreter/tape.hpp"
#include "backends/cpu/run/line_layout.hpp"
#include "backends/cpu/run/turntable.hpp"
#include "backends/cpu/run/worker.hpp"
#include "backends/cpu/scan/chainer.hpp"
#include "backends/cpu/scan/column_scan.hpp"
#include "backends/cpu/table/tables.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Instruction;
using detail::Pass;

constexpr std::int64_t pieces(std::int64_t count, std::int64_t each) {
  return std::max<std::int64_t>((count + each - 1) / each, 1);
}

/// Threads claim parts: one segment of each line of a block. If lines have several segments, a
/// second round merges those and finishes the blocks.
class LineRunner final : public detail::Kernel {
 public:
  explicit LineRunner(const Pass& given)
      : layout_(given),
        pass_(layout_.across ? lines_last(given) : given),
        line_shape_(given.line_shape()),
        width_(static_cast<std::size_t>(layout_.block)),
        blocks_(pieces(layout_.lines, layout_.block)),
        segments_(pieces(layout_.length, layout_.segment)),
        helpers_(helpers_for(std::max(given.count(), layout_.lines))),
        folder_(pass_),
        tables_(pass_, helpers_ + 1),
        slots_(folder_.slots()),
        in_columns_(layout_.across && !layout_.turned),
        columns_(pass_, in_columns_ ? width_ : 0),
        body_(pass_, pass_.body, pass_.shape,
              tables_.readers(in_columns_ ? Readers{columns_.inputs(), pass_.folds.size()}
                                          : folder_.readers()),
              layout_.pace),
        epilogue_(pass_, pass_.epilogue, line_shape_, {}, {tuning::shortest_tile, 0, 0, false}) {
    if (pass_.chain && layout_.across) column_scan_.emplace(pass_, width_);
    if (pass_.chain && !layout_.across) chainer_.emplace(pass_, layout_.pace.past_cache);
    if (layout_.turned) turntable_.emplace(pass_.body, folder_.readers().values, width_);
    work_home_ =
        detail::round_up(width_ * std::max<std::size_t>(slots_, 1) * sizeof(FoldState), 64);
    body_home_ = work_home_ + (column_scan_ ? column_scan_->memory_bytes()
                               : chainer_   ? chainer_->memory_bytes()
                               : turntable_ ? turntable_->memory_bytes()
                                            : columns_.memory_bytes());
    epilogue_home_ = body_home_ + body_.memory_bytes();
  }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return saved_bytes() + tables_.scratch_bytes();
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    Tables::Run tables(tables_, arguments,
                       tables_.scratch_bytes() > 0 ? arguments.scratch + saved_bytes() : nullptr);
    share(arguments, tables, blocks_ * segments_, &LineRunner::run_part);
    if (segments_ > 1 && slots_ > 0) share(arguments, tables, blocks_, &LineRunner::merge_segments);
  }

 private:
  /// Some lines, and some positions in each.
  struct Part {
    std::int64_t line;
    std::size_t lines;
    std::int64_t start;
    std::int64_t end;
  };
  /// What a thread works with.
  struct Worker {
    std::byte* memory;
    const Arguments& arguments;
    Tables::Share counts;
  };
  using Task = void (LineRunner::*)(Worker&, std::int64_t) const;

  /// Of the segments' states, which come first in the scratch.
  [[nodiscard]] std::size_t saved_bytes() const {
    return segments_ > 1 ? segments_ * layout_.lines * slots_ * sizeof(FoldState) : 0;
  }

  // A thread's memory holds a block's states or carries, what works on them, and the two tapes'.
  void share(const Arguments& arguments, Tables::Run& tables, std::int64_t count, Task task) const {
    std::atomic<std::int64_t> next = 0;
    const auto work = [&](std::byte* memory) {
      body_.begin(memory + body_home_, arguments);
      epilogue_.begin(memory + epilogue_home_, arguments);
      Worker worker{memory, arguments, Tables::Share(tables)};
      for (std::int64_t index = next++; index < count; index = next++) {
        if (index > 0) checkpoint();
        (this->*task)(worker, index);
      }
      worker.counts.flush();
      if (layout_.pace.past_cache) finish_streaming();
    };
    work_with_memory(std::min<std::size_t>(helpers_, count - 1),
                     epilogue_home_ + epilogue_.memory_bytes(), work);
  }

  [[nodiscard]] Part part_of(std::int64_t block, std::int64_t segment) const {
    const std::int64_t line = block * layout_.block;
    const std::int64_t start = segment * layout_.segment;
    return {line, static_cast<std::size_t>(std::min(layout_.block, layout_.lines - line)), start,
            std::min(start + layout_.segment, layout_.length)};
  }

  [[nodiscard]] FoldState* saved(const Arguments& arguments, std::int64_t segment,
                                 std::int64_t line) const {
    return reinterpret_cast<FoldState*>(arguments.scratch) +
           (segment * layout_.lines + line) * slots_;
  }

  void run_part(Worker& worker, std::int64_t index) const {
    const std::int64_t segment = index % segments_;
    const Part part = part_of(index / segments_, segment);
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    if (turntable_) {
      fold_turned(worker, part);
    } else if (layout_.across) {
      run_across(worker, part);
    } else if (chainer_) {
      scan_along(worker, part);
    } else {
      fold_along(worker, part);
    }
    if (slots_ == 0) return;
    if (segments_ == 1) return finish(worker, part, in_columns_);
    if (in_columns_) columns_.export_states(worker.memory + work_home_, part.lines, states);
    std::copy_n(states, part.lines * slots_, saved(worker.arguments, segment, part.line));
  }

  /// Calls `visit(line, start, end)` for stretches that cover the part, each line's in order.
  template <class Visit>
  void for_each_stretch(const Part& part, const Visit& visit) const {
    for (std::int64_t start = part.start; start < part.end; start += layout_.stretch) {
      for (std::size_t line = 0; line < part.lines; ++line)
        visit(line, start, std::min(start + layout_.stretch, part.end));
    }
  }

  /// Computes and stores a stretch of one line. `take(position, n)` sees each tile in between.
  template <class Take>
  void run_stretch(Worker& worker, std::int64_t line, std::int64_t position, std::int64_t end,
                   const Take& take) const {
    std::byte* tape = worker.memory + body_home_;
    const std::int64_t origin = line * layout_.length;
    while (position < end) {
      const std::size_t n = body_.tile_at(origin + position, origin + end, position == 0);
      body_.compute(tape, worker.arguments, origin + position, n, {1, position == 0 ? 1U : 0U});
      take(position, n);
      worker.counts.add(Tape::values_in(tape), n);
      body_.store(tape, worker.arguments, origin + position, n);
      checkpoint(origin + position, origin + position + static_cast<std::int64_t>(n));
      position += static_cast<std::int64_t>(n);
    }
  }

  void fold_along(Worker& worker, const Part& part) const {
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    std::byte* tape = worker.memory + body_home_;
    for (std::size_t line = 0; line < part.lines; ++line) folder_.start(states + line * slots_);
    for_each_stretch(part, [&](std::size_t line, std::int64_t start, std::int64_t end) {
      run_stretch(worker, part.line + line, start, end, [&](auto position, auto n) {
        folder_.add(states + line * slots_, Tape::values_in(tape), position, n);
      });
    });
  }

  void scan_along(Worker& worker, const Part& part) const {
    auto* carries = reinterpret_cast<Carry*>(worker.memory);
    std::byte* tape = worker.memory + body_home_;
    std::byte* work = worker.memory + work_home_;
    std::fill_n(carries, part.lines, chainer_->first_carry(Tape::values_in(tape)));
    for_each_stretch(part, [&](std::size_t line, std::int64_t start, std::int64_t end) {
      std::size_t length = 0;
      run_stretch(worker, part.line + line, start, end, [&](auto /*position*/, auto n) {
        length = chainer_->add(work, length, Tape::values_in(tape), n);
      });
      const Carry carry = carries[line];
      carries[line] = chainer_->next_carry(work, length, carry);
      chainer_->write(work, length, carry, (part.line + line) * layout_.length + start,
                      worker.arguments);
    });
  }

  /// Computes and stores one position of the part's lines. `take(line, n)` sees each tile in
  /// between, and `stored(first, n)` follows.
  template <class Take, class Stored>
  void run_row(Worker& worker, const Part& part, std::int64_t position, const Take& take,
               const Stored& stored) const {
    std::byte* tape = worker.memory + body_home_;
    const std::int64_t origin = position * layout_.lines + part.line;
    for (std::size_t line = 0; line < part.lines;) {
      const auto first = static_cast<std::int64_t>(origin + line);
      const std::size_t n = body_.tile_at(first, static_cast<std::int64_t>(origin + part.lines));
      body_.compute(tape, worker.arguments, first, n, {layout_.lines, position == 0 ? n : 0});
      take(line, n);
      worker.counts.add(Tape::values_in(tape), n);
      body_.store(tape, worker.arguments, first, n);
      stored(first, n);
      line += n;
    }
    const auto width = static_cast<std::int64_t>(part.lines);
    checkpoint(position * width, (position + 1) * width);
  }

  void fold_turned(Worker& worker, const Part& part) const {
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    std::byte* tape = worker.memory + body_home_;
    std::byte* work = worker.memory + work_home_;
    for (std::size_t line = 0; line < part.lines; ++line) folder_.start(states + line * slots_);
    for (std::int64_t start = part.start; start < part.end; start += tuning::turned_rows) {
      const auto rows = std::min<std::size_t>(tuning::turned_rows, part.end - start);
      for (std::size_t row = 0; row < rows; ++row) {
        const auto put = [&](std::size_t line, std::size_t n) {
          turntable_->put(work, Tape::values_in(tape), row, line, n);
        };
        run_row(worker, part, start + row, put, [](auto /*first*/, auto /*n*/) {});
      }
      for (std::size_t line = 0; line < part.lines; ++line)
        folder_.add(states + line * slots_, turntable_->tiles_of(work, line), start, rows);
    }
  }

  void run_across(Worker& worker, const Part& part) const {
    std::byte* tape = worker.memory + body_home_;
    std::byte* work = worker.memory + work_home_;
    const Input* values = Tape::values_in(tape);
    columns_.start(work, part.lines);
    if (column_scan_) column_scan_->start(work, values, part.lines);
    for (std::int64_t position = part.start; position < part.end; ++position) {
      const auto add = [&](std::size_t line, std::size_t n) {
        columns_.add(work, values, line, n, position, part.end);
        if (column_scan_) column_scan_->add(work, values, line, n);
      };
      run_row(worker, part, position, add, [&](std::int64_t first, std::size_t n) {
        if (column_scan_) column_scan_->write(work, first, n, worker.arguments);
      });
    }
    columns_.settle(work, part.lines);
  }

  void merge_segments(Worker& worker, std::int64_t block) const {
    const Part part = part_of(block, 0);
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    std::copy_n(saved(worker.arguments, 0, part.line), part.lines * slots_, states);
    for (std::int64_t segment = 1; segment < segments_; ++segment) {
      for (std::size_t line = 0; line < part.lines; ++line)
        folder_.merge(states + line * slots_, saved(worker.arguments, segment, part.line + line));
      checkpoint(segment * layout_.block, (segment + 1) * layout_.block);
    }
    finish(worker, part, false);
  }

  /// Runs the epilogue of the part's lines, whose states are in columns or line after line.
  void finish(Worker& worker, const Part& part, bool in_columns) const {
    std::byte* tape = worker.memory + epilogue_home_;
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    for (std::size_t line = 0; line < part.lines && !in_columns; ++line)
      folder_.finish(states + line * slots_, worker.arguments, line_shape_, part.line + line);
    for (std::size_t line = 0; line < part.lines;) {
      const auto first = static_cast<std::int64_t>(part.line + line);
      const std::size_t n =
          epilogue_.tile_at(first, static_cast<std::int64_t>(part.line + part.lines));
      const auto read = [&](const Instruction& result, std::byte* out) {
        if (in_columns) return columns_.read(worker.memory + work_home_, result, line, n, out);
        for (std::size_t i = 0; i < n; ++i)
          folder_.read(states + (line + i) * slots_, result, out + i * itemsize(result.type));
      };
      epilogue_.compute(tape, worker.arguments, first, n, {}, std::cref(read));
      epilogue_.store(tape, worker.arguments, first, n);
      line += n;
    }
  }

  LineLayout layout_;
  Pass pass_;
  Shape line_shape_;
  std::size_t width_;
  std::int64_t blocks_;
  std::int64_t segments_;
  std::size_t helpers_;
  Folder folder_;
  Tables tables_;
  std::size_t slots_;  ///< the states of one line
  bool in_columns_;
  Columns columns_;
  std::optional<Chainer> chainer_;
  std::optional<ColumnScan> column_scan_;
  std::optional<Turntable> turntable_;
  Tape body_;
  Tape epilogue_;
  std::size_t work_home_ = 0;
  std::size_t body_home_ = 0;
  std::size_t epilogue_home_ = 0;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_line_runner(const Pass& pass) {
  return std::make_unique<LineRunner>(pass);
}

}  // namespace lanefold::cpu
