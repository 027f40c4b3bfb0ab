#include "backends/cpu/run/segment_runner.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/fold/columns.hpp"
#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/segment_layout.hpp"
#include "backends/cpu/run/stager.hpp"
#include "backends/cpu/run/tile_transposer.hpp"
#include "backends/cpu/run/worker.hpp"
#include "backends/cpu/scan/column_scan.hpp"
#include "backends/cpu/scan/prefix_runner.hpp"
#include "backends/cpu/table/tables.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Instruction;
using detail::Pass;

/// Threads claim parts: one split of each segment of a block. If segments have several splits, a
/// second round merges those and finishes the blocks.
class SegmentRunner final : public detail::Kernel {
 public:
  SegmentRunner(const Pass& given, std::optional<Isa> target)
      : layout_(given),
        pass_(layout_.across ? segments_last(given) : given),
        segment_shape_(given.segment_shape()),
        width_(static_cast<std::size_t>(layout_.block)),
        blocks_(pieces(layout_.segments, layout_.block)),
        splits_(pieces(layout_.length, layout_.split)),
        helpers_(helpers_for(std::max(given.count(), layout_.segments))),
        folder_(pass_, [this](std::size_t /*fold*/) { return layout_.turned; }),
        tables_(pass_, helpers_ + 1),
        slots_(folder_.slots()),
        in_columns_(layout_.across && !layout_.turned),
        columns_(pass_, in_columns_ ? width_ : 0, layout_.copies),
        stager_(layout_.staged ? std::make_optional<Stager>(pass_, layout_.length, layout_.block)
                               : std::nullopt),
        body_(stager_ ? stager_->staged() : pass_, !layout_.across,
              tables_.readers() += in_columns_ ? columns_.readers() : folder_.readers(),
              layout_.tiling, target),
        epilogue_(pass_, pass_.epilogue, segment_shape_, {target},
                  {tuning::shortest_tile, tuning::shortest_tile, 0, false}) {
    if (pass_.prefix && layout_.across) column_scan_.emplace(pass_, width_);
    if (pass_.prefix && !layout_.across) prefix_runner_.emplace(pass_, layout_.tiling.past_cache);
    if (layout_.turned) transposer_.emplace(pass_.body, folder_.readers().values, width_);
    work_home_ =
        detail::round_up(width_ * std::max<std::size_t>(slots_, 1) * sizeof(FoldState), 64);
    stager_home_ = work_home_ + (column_scan_     ? column_scan_->memory_bytes()
                                 : prefix_runner_ ? prefix_runner_->memory_bytes()
                                 : transposer_    ? transposer_->memory_bytes()
                                                  : columns_.memory_bytes());
    body_home_ = stager_home_ + (stager_ ? stager_->memory_bytes() : 0);
    epilogue_home_ = body_home_ + body_.memory_bytes();
  }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return saved_bytes() + tables_.scratch_bytes();
  }

  [[nodiscard]] std::string method() const override { return body_.method(); }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    Tables::Run tables(tables_, arguments,
                       tables_.scratch_bytes() > 0 ? arguments.scratch + saved_bytes() : nullptr);
    share(arguments, tables, blocks_ * splits_, &SegmentRunner::run_part);
    if (splits_ > 1 && slots_ > 0) share(arguments, tables, blocks_, &SegmentRunner::merge_splits);
  }

 private:
  /// Some segments, and some positions in each.
  struct Part {
    std::int64_t segment;
    std::size_t segments;
    std::int64_t start;
    std::int64_t end;
  };
  /// What a thread works with.
  struct Worker {
    std::byte* memory;
    const Arguments& arguments;
    Tables::ThreadCounts counts;
    Body::Cursor body;
  };
  using Task = void (SegmentRunner::*)(Worker&, std::int64_t) const;

  /// Of the splits' states, which come first in the scratch.
  [[nodiscard]] std::size_t saved_bytes() const {
    return splits_ > 1 ? splits_ * layout_.segments * slots_ * sizeof(FoldState) : 0;
  }

  // A thread's memory holds a block's states or carries, what works on them, the stager's
  // memory and the two tile programs'.
  void share(const Arguments& arguments, Tables::Run& tables, std::int64_t count, Task task) const {
    std::atomic<std::int64_t> next = 0;
    const auto work = [&](std::byte* memory) {
      epilogue_.begin(memory + epilogue_home_, arguments);
      Worker worker{
          memory, arguments, Tables::ThreadCounts(tables),
          body_.begin(memory + body_home_,
                      stager_ ? stager_->begin(memory + stager_home_, arguments) : arguments)};
      for (std::int64_t index = next++; index < count; index = next++) {
        if (index > 0) checkpoint();
        (this->*task)(worker, index);
      }
      worker.counts.flush();
      if (layout_.tiling.past_cache) finish_streaming();
    };
    work_with_memory(std::min<std::size_t>(helpers_, count - 1),
                     epilogue_home_ + epilogue_.memory_bytes(), work);
  }

  [[nodiscard]] Part part_of(std::int64_t block, std::int64_t split) const {
    const std::int64_t segment = block * layout_.block;
    const std::int64_t start = split * layout_.split;
    return {segment, static_cast<std::size_t>(std::min(layout_.block, layout_.segments - segment)),
            start, std::min(start + layout_.split, layout_.length)};
  }

  [[nodiscard]] FoldState* saved(const Arguments& arguments, std::int64_t split,
                                 std::int64_t segment) const {
    return reinterpret_cast<FoldState*>(arguments.scratch) +
           (split * layout_.segments + segment) * slots_;
  }

  void run_part(Worker& worker, std::int64_t index) const {
    const std::int64_t split = index % splits_;
    const Part part = part_of(index / splits_, split);
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    if (stager_) {
      stager_->fill(worker.memory + stager_home_,
                    {part.segment, layout_.length, static_cast<std::int64_t>(part.segments)});
    }
    if (transposer_) {
      fold_turned(worker, part);
    } else if (layout_.across) {
      run_across(worker, part);
    } else if (prefix_runner_) {
      scan_along(worker, part);
    } else {
      fold_along(worker, part);
    }
    if (slots_ == 0) return;
    if (splits_ == 1) return finish(worker, part, in_columns_);
    if (in_columns_) columns_.export_states(worker.memory + work_home_, part.segments, states);
    std::copy_n(states, part.segments * slots_, saved(worker.arguments, split, part.segment));
  }

  /// Calls `visit(segment, start, end)` for stretches that cover the part, each segment's in order.
  template <class Visit>
  void for_each_stretch(const Part& part, const Visit& visit) const {
    for (std::int64_t start = part.start; start < part.end; start += layout_.stretch) {
      for (std::size_t segment = 0; segment < part.segments; ++segment)
        visit(segment, start, std::min(start + layout_.stretch, part.end));
    }
  }

  /// Runs a stretch of one segment. `take(values, n)` sees each tile before it is stored.
  template <class Take>
  void run_stretch(Worker& worker, std::int64_t segment, std::int64_t start, std::int64_t end,
                   FoldState* states, const Take& take) const {
    const std::int64_t origin = segment * layout_.length;
    const auto take_all = [&](const Input* values, std::int64_t /*first*/, std::size_t n) {
      take(values, n);
      worker.counts.add(values, n);
    };
    body_.run(worker.body, {origin + start, origin + end, origin, origin + 1, 1}, states, take_all,
              Body::nothing);
  }

  void fold_along(Worker& worker, const Part& part) const {
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    for (std::size_t segment = 0; segment < part.segments; ++segment)
      folder_.start(states + segment * slots_);
    for_each_stretch(part, [&](std::size_t segment, std::int64_t start, std::int64_t end) {
      run_stretch(worker, part.segment + segment, start, end, states + segment * slots_,
                  Body::nothing);
    });
  }

  void scan_along(Worker& worker, const Part& part) const {
    auto* carries = reinterpret_cast<Carry*>(worker.memory);
    std::byte* work = worker.memory + work_home_;
    std::fill_n(carries, part.segments, prefix_runner_->first_carry(worker.body.uniform_values()));
    for_each_stretch(part, [&](std::size_t segment, std::int64_t start, std::int64_t end) {
      std::size_t length = 0;
      run_stretch(worker, part.segment + segment, start, end, nullptr,
                  [&](const Input* values, std::size_t n) {
                    length = prefix_runner_->add(work, length, values, n);
                  });
      const Carry carry = carries[segment];
      carries[segment] = prefix_runner_->next_carry(work, length, carry);
      prefix_runner_->write(work, length, carry, (part.segment + segment) * layout_.length + start,
                            worker.arguments);
    });
  }

  [[nodiscard]] std::int64_t lanes_at(const Part& part, std::int64_t position) const {
    return std::min(layout_.copies, part.end - position) * static_cast<std::int64_t>(part.segments);
  }

  /// Runs the part's segments at one position, or at one for each copy. `take(values, lane, n)`
  /// sees each tile before it is stored, and `stored(first, n)` afterwards.
  template <class Take, class Stored>
  void run_row(Worker& worker, const Part& part, std::int64_t position, const Take& take,
               const Stored& stored) const {
    const std::int64_t width = lanes_at(part, position);
    const std::int64_t origin = position * layout_.segments + part.segment;
    const auto take_all = [&](const Input* values, std::int64_t first, std::size_t n) {
      take(values, static_cast<std::size_t>(first - origin), n);
      worker.counts.add(values, n);
    };
    body_.run(worker.body, {origin, origin + width, origin, layout_.segments, layout_.segments},
              nullptr, take_all, stored);
    const auto each = static_cast<std::int64_t>(part.segments);
    checkpoint(position * each, position * each + width);
  }

  void fold_turned(Worker& worker, const Part& part) const {
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    std::byte* work = worker.memory + work_home_;
    for (std::size_t segment = 0; segment < part.segments; ++segment)
      folder_.start(states + segment * slots_);
    for (std::int64_t start = part.start; start < part.end; start += tuning::turned_rows) {
      const auto rows = std::min<std::size_t>(tuning::turned_rows, part.end - start);
      for (std::size_t row = 0; row < rows; ++row) {
        const auto put = [&](const Input* values, std::size_t segment, std::size_t n) {
          transposer_->put(work, values, row, segment, n);
        };
        run_row(worker, part, start + row, put, Body::nothing);
      }
      for (std::size_t segment = 0; segment < part.segments; ++segment)
        folder_.add(states + segment * slots_, transposer_->tiles_of(work, segment), start, rows);
    }
  }

  void run_across(Worker& worker, const Part& part) const {
    std::byte* work = worker.memory + work_home_;
    columns_.start(work, part.segments);
    if (column_scan_) column_scan_->start(work, worker.body.uniform_values(), part.segments);
    for (std::int64_t position = part.start; position < part.end;) {
      const std::int64_t batch = position;
      for (std::size_t turn = 0; turn < batch_length && position < part.end; ++turn) {
        const auto add = [&](const Input* values, std::size_t lane, std::size_t n) {
          columns_.add(work, values, lane, n, turn);
          if (column_scan_) column_scan_->add(work, values, lane, n);
        };
        run_row(worker, part, position, add, [&](std::int64_t first, std::size_t n) {
          if (column_scan_) column_scan_->write(work, first, n, worker.arguments);
        });
        position += layout_.copies;
      }
      columns_.flush(work, lanes_at(part, batch), batch);
    }
    columns_.settle(work, part.segments);
  }

  void merge_splits(Worker& worker, std::int64_t block) const {
    const Part part = part_of(block, 0);
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    std::copy_n(saved(worker.arguments, 0, part.segment), part.segments * slots_, states);
    for (std::int64_t split = 1; split < splits_; ++split) {
      for (std::size_t segment = 0; segment < part.segments; ++segment)
        folder_.merge(states + segment * slots_,
                      saved(worker.arguments, split, part.segment + segment));
      checkpoint(split * layout_.block, (split + 1) * layout_.block);
    }
    finish(worker, part, false);
  }

  /// Runs the epilogue of the part's segments, whose states are in columns or segment after
  /// segment.
  void finish(Worker& worker, const Part& part, bool in_columns) const {
    std::byte* tile_program = worker.memory + epilogue_home_;
    auto* states = reinterpret_cast<FoldState*>(worker.memory);
    for (std::size_t segment = 0; segment < part.segments && !in_columns; ++segment)
      folder_.finish(states + segment * slots_, worker.arguments, segment_shape_,
                     part.segment + segment);
    for (std::size_t segment = 0; segment < part.segments;) {
      const auto first = static_cast<std::int64_t>(part.segment + segment);
      const std::size_t n =
          epilogue_.tile_at(first, static_cast<std::int64_t>(part.segment + part.segments));
      const auto read = [&](const Instruction& result, std::byte* out) {
        if (in_columns) return columns_.read(worker.memory + work_home_, result, segment, n, out);
        for (std::size_t i = 0; i < n; ++i)
          folder_.read(states + (segment + i) * slots_, result, out + i * itemsize(result.type));
      };
      epilogue_.compute(tile_program, worker.arguments, first, n, {}, std::cref(read));
      epilogue_.store(tile_program, worker.arguments, first, n);
      segment += n;
    }
  }

  SegmentLayout layout_;
  Pass pass_;
  Shape segment_shape_;
  std::size_t width_;
  std::int64_t blocks_;
  std::int64_t splits_;
  std::size_t helpers_;
  Folder folder_;
  Tables tables_;
  std::size_t slots_;  ///< the states of one segment
  bool in_columns_;
  Columns columns_;
  std::optional<PrefixRunner> prefix_runner_;
  std::optional<ColumnScan> column_scan_;
  std::optional<TileTransposer> transposer_;
  std::optional<Stager> stager_;
  Body body_;
  TileProgram epilogue_;
  std::size_t work_home_ = 0;
  std::size_t stager_home_ = 0;
  std::size_t body_home_ = 0;
  std::size_t epilogue_home_ = 0;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_segment_runner(const Pass& pass, std::optional<Isa> target) {
  return std::make_unique<SegmentRunner>(pass, target);
}

}  // namespace lanefold::cpu
