// A task reads a chunk of the positions in order, for a block of segments. It has a row of parts
// for each label, and joins each position's row of terms to that in vectors. After many joins a row
// spills into the chunk's states, and a second round merges the chunks in order.
#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/cpu/groups/group_runner.hpp"
#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/regions.hpp"
#include "backends/cpu/run/segment_layout.hpp"
#include "backends/cpu/run/stager.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/windows/light_terms.hpp"
#include "backends/cpu/windows/part_kernels.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

constexpr std::int64_t widest_block = 512;
constexpr std::int64_t widest_staged_block = 128;
/// Labels are computed, and transposed operands staged, for this many rows at a time.
constexpr std::int64_t batch = 256;
/// A block narrows until its table fits the first of these. Past the second, sorting is quicker.
constexpr std::int64_t cached_table_bytes = 128 << 10;
constexpr std::int64_t largest_table_bytes = 4 << 20;

/// Every lane has the position of its row.
constexpr std::array<std::int64_t, widest_block> same_positions{};

/// Of one lane of each fold.
std::int64_t part_bytes(const Pass& pass) {
  std::size_t bytes = 0;
  for (const detail::Fold& fold : pass.folds) {
    if (only_counts(pass, fold)) continue;
    const PartKernels kernels = find_part_kernels(fold, pass.body.code[fold.value].type);
    bytes += kernels.words * kernels.word_bytes;
  }
  return static_cast<std::int64_t>(bytes);
}

bool is_staged(const Pass& pass) {
  return pass.shape.rank() == 2 && Stager::row_axis(segments_last(pass)) == 0;
}

class GroupedRows final : public detail::Kernel {
 public:
  GroupedRows(const Pass& pass, std::optional<Isa> target)
      : groups_(pass.grouping->count),
        label_(pass.grouping->label),
        segments_(pass.segments()),
        length_(pass.segment_length()),
        width_(width_of(pass)),
        lanes_(static_cast<std::int64_t>(detail::round_up(width_, block_lanes))),
        blocks_(pieces(segments_, width_)),
        chunks_(count_chunks()),
        turned_(body_over(segments_last(pass), pass.shape.rank())),
        stager_(is_staged(pass) ? std::make_optional<Stager>(turned_, batch, width_)
                                : std::nullopt),
        labels_(label_body(pass, target)),
        terms_(stager_ ? stager_->staged() : turned_, false, term_readers(pass), term_tiling(pass),
               target),
        label_memory_(memory_.add<std::byte>(labels_.memory_bytes())),
        term_memory_(memory_.add<std::byte>(terms_.memory_bytes())),
        stager_memory_(memory_.add<std::byte>(stager_ ? stager_->memory_bytes() : 0)),
        batch_labels_(memory_.add<std::int32_t>(batch)),
        current_(memory_.add<const std::byte*>(2 * std::ssize(pass.folds))),
        tallies_(scratch_.add<std::int64_t>(chunks_ * blocks_ * tally_pitch())) {
    for (std::size_t i = 0; i < pass.folds.size(); ++i) {
      if (only_counts(pass, pass.folds[i])) {
        counts_.emplace_back(pass, i);
      } else {
        add_fold(pass, i);
      }
    }
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_.bytes; }
  [[nodiscard]] std::string method() const override { return terms_.method(); }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    adding().share(memory_.bytes, [&](std::byte* memory, std::size_t seat) {
      // Kernels also work on the lanes past a row's end, where odd values would slow them.
      for (const Operand& each : operands_)
        std::memset(each.copy.in(memory), 0, lanes_ * each.bytes);
      const Arguments& staged =
          stager_ ? stager_->begin(stager_memory_.in(memory), arguments) : arguments;
      return [this, worker = Worker{memory, static_cast<std::int64_t>(seat),
                                    labels_.begin(label_memory_.in(memory), arguments),
                                    terms_.begin(term_memory_.in(memory), staged)}](
                 std::int64_t task) mutable { add_chunk(worker, task_at(task)); };
    });
    // A merge takes as long as several elements.
    const Tasks merging{groups_ * blocks_, 8 * chunks_ * groups_ * segments_};
    merging.share(0, [&](std::byte* /*memory*/, std::size_t /*seat*/) {
      return [&](std::int64_t task) { merge(arguments, task / blocks_, task % blocks_); };
    });
  }

 private:
  struct Operand {
    int value;
    std::int64_t bytes;
    Region<std::byte> copy;  ///< of one row
  };
  struct Adder {
    PartKernels kernels;
    const StateKernels* states;
    GroupStates out;
    std::array<std::size_t, 2> operands;
    Region<std::byte> parts;  ///< by seat, group, word and lane
    Region<std::byte> saved;  ///< states, by chunk, group and segment
  };
  struct Worker {
    std::byte* memory;
    std::int64_t seat;
    Body::Cursor labels;
    Body::Cursor terms;
  };
  struct Task {
    std::int64_t chunk;
    std::int64_t block;
    std::int64_t first;  ///< segment
    std::int64_t width;
  };

  static std::int64_t width_of(const Pass& pass) {
    constexpr auto unit = static_cast<std::int64_t>(block_lanes);
    const std::int64_t fitting = cached_table_bytes / (pass.grouping->count * part_bytes(pass));
    return std::min(pass.segments(),
                    std::clamp(fitting / unit * unit, unit,
                               is_staged(pass) ? widest_staged_block : widest_block));
  }
  /// Chunks are shorter than is best for one thread, where that would leave few tasks.
  [[nodiscard]] std::int64_t count_chunks() const {
    constexpr std::int64_t enough_tasks = 16;
    const auto with = [this](std::int64_t rows_per_group) {
      return length_ / std::max(rows_per_group * groups_, tuning::shortest_chunk / width_);
    };
    const std::int64_t wanted =
        std::min(with(tuning::elements_per_slot), pieces(enough_tasks, blocks_));
    return std::clamp<std::int64_t>(std::max(with(tuning::rows_per_group), wanted), 1,
                                    pieces(tuning::most_grouped_chunks, blocks_));
  }
  [[nodiscard]] Tiling term_tiling(const Pass& pass) const {
    Tiling tiling = tiling_of(pass);
    if (stager_) return stager_->within_blocks(tiling);
    if (blocks_ > 1)
      tiling.prefetch_rows(pass.shape.rank() - pass.segment_rank - 1, width_ * sizeof(float));
    return tiling;
  }

  void add_fold(const Pass& pass, std::size_t index) {
    const auto operand_of = [&](int value) {
      const auto found = std::ranges::find(operands_, value, &Operand::value) - operands_.begin();
      const auto bytes = static_cast<std::int64_t>(itemsize(pass.body.code[value].type));
      if (found == std::ssize(operands_))
        operands_.push_back({value, bytes, memory_.add<std::byte>(lanes_ * bytes)});
      return static_cast<std::size_t>(found);
    };
    const detail::Fold& fold = pass.folds[index];
    const PartKernels kernels = find_part_kernels(fold, pass.body.code[fold.value].type);
    const StateKernels& states = state_kernels(fold.kind);
    adders_.push_back({kernels,
                       &states,
                       {pass, index},
                       {operand_of(fold.value), operand_of(fold.operands()[1])},
                       scratch_.add<std::byte>(adding().seats() * groups_ * lanes_ * kernels.words *
                                               kernels.word_bytes),
                       scratch_.add<std::byte>(chunks_ * groups_ * segments_ * states.bytes)});
  }

  [[nodiscard]] Tasks adding() const { return {chunks_ * blocks_, segments_ * length_}; }
  [[nodiscard]] Task task_at(std::int64_t index) const {
    const std::int64_t first = index % blocks_ * width_;
    return {index / blocks_, index % blocks_, first, std::min(width_, segments_ - first)};
  }
  /// Tasks share no pair of cache lines, since they write these at every row.
  [[nodiscard]] std::int64_t tally_pitch() const { return pieces(groups_, 16) * 16 + 16; }
  /// How many rows of each group the task has added.
  [[nodiscard]] std::int64_t* tallies(std::byte* scratch, const Task& task) const {
    return tallies_.in(scratch) + (task.chunk * blocks_ + task.block) * tally_pitch();
  }
  [[nodiscard]] std::byte* saved(std::byte* scratch, const Adder& adder, const Task& task,
                                 std::int64_t group) const {
    return adder.saved.in(scratch) +
           ((task.chunk * groups_ + group) * segments_ + task.first) * adder.states->bytes;
  }
  [[nodiscard]] PartRow parts(const Worker& worker, const Adder& adder, std::int64_t group) const {
    const std::size_t spacing = lanes_ * adder.kernels.word_bytes;
    return {adder.parts.in(worker.labels.arguments.scratch) +
                (worker.seat * groups_ + group) * adder.kernels.words * spacing,
            spacing};
  }

  void add_chunk(Worker& worker, const Task& task) const {
    std::int64_t* counts = tallies(worker.labels.arguments.scratch, task);
    std::fill_n(counts, groups_, 0);
    const std::int64_t each = pieces(length_, chunks_);
    const std::int64_t end = std::min((task.chunk + 1) * each, length_);
    for (std::int64_t position = task.chunk * each; position < end; position += batch)
      add_batch(worker, task, position, std::min(batch, end - position));
    for (std::int64_t group = 0; group < groups_; ++group) {
      if (counts[group] % tuning::most_joins != 0) spill(worker, task, group, counts[group]);
    }
  }

  void add_batch(Worker& worker, const Task& task, std::int64_t position, std::int64_t rows) const {
    std::int32_t* labels = batch_labels_.in(worker.memory);
    const auto keep_labels = [&](const Input* values, std::int64_t first, std::size_t n) {
      std::memcpy(labels + (first - position), values[label_].data, n * sizeof *labels);
    };
    labels_.run(worker.labels, {position, position + rows, 0, 0, 1}, nullptr, keep_labels,
                Body::nothing);
    const std::int64_t origin = position * segments_ + task.first;
    if (stager_) stager_->fill(stager_memory_.in(worker.memory), {origin, rows, task.width});
    std::int64_t row = 0;
    std::int64_t column = 0;
    const auto take = [&](const Input* values, std::int64_t /*first*/, std::size_t count) {
      const auto n = static_cast<std::int64_t>(count);
      for (std::int64_t done = 0, piece = 0; done < n; done += piece) {
        piece = std::min(n - done, task.width - column);
        // Kernels read whole blocks of lanes, so a row that ends a tile may need a copy too.
        const bool is_whole = piece == task.width && done + detail::round_up(piece, block_lanes) <=
                                                         detail::round_up(n, tile_padding);
        point(worker, values, done, is_whole ? -1 : column, piece);
        column += piece;
        if (column < task.width) continue;
        if (labels[row] >= 0) add_row(worker, task, labels[row], position + row);
        column = 0;
        ++row;
      }
    };
    const std::int64_t together = blocks_ == 1 ? rows : 1;
    while (row < rows) {
      const std::int64_t start = origin + row * segments_;
      terms_.run(worker.terms, {start, start + together * task.width, 0, 0, 1}, nullptr, take,
                 Body::nothing);
    }
  }

  /// Makes `n` elements of a tile, from number `first`, the current row. Unless `column` is -1,
  /// they are copied to that place in it.
  void point(const Worker& worker, const Input* values, std::int64_t first, std::int64_t column,
             std::int64_t n) const {
    const std::byte** current = current_.in(worker.memory);
    for (const auto& [value, bytes, copy] : operands_) {
      values[value].prefetch_for(first, n);
      const std::byte* terms = static_cast<const std::byte*>(values[value].data) + first * bytes;
      if (column >= 0) std::memcpy(copy.in(worker.memory) + column * bytes, terms, n * bytes);
      *current++ = column >= 0 ? copy.in(worker.memory) : terms;
    }
  }

  void add_row(const Worker& worker, const Task& task, std::int64_t group,
               std::int64_t position) const {
    std::int64_t& count = tallies(worker.labels.arguments.scratch, task)[group];
    const std::byte** current = current_.in(worker.memory);
    for (const Adder& adder : adders_) {
      const PartRow own = parts(worker, adder, group);
      if (count % tuning::most_joins == 0) adder.kernels.clear(own, lanes_);
      adder.kernels.extend(
          own, own,
          {current[adder.operands[0]], current[adder.operands[1]], same_positions.data(), position},
          pieces(task.width, block_lanes));
    }
    if (++count % tuning::most_joins == 0) spill(worker, task, group, count);
  }

  void spill(const Worker& worker, const Task& task, std::int64_t group, std::int64_t count) const {
    for (const Adder& adder : adders_) {
      adder.kernels.spill(saved(worker.labels.arguments.scratch, adder, task, group),
                          count > tuning::most_joins, parts(worker, adder, group), task.width);
    }
  }

  void merge(const Arguments& arguments, std::int64_t group, std::int64_t block) const {
    std::int64_t count = 0;
    for (Task task = task_at(block); task.chunk < chunks_; ++task.chunk) {
      const std::int64_t more = tallies(arguments.scratch, task)[group];
      if (more == 0) continue;
      for (const Adder& adder : adders_) {
        const std::byte* states = saved(arguments.scratch, adder, task, group);
        adder.out.for_each(
            arguments, group, task.first, task.width, [&](std::size_t lane, scalar::wide& result) {
              FoldState own{};
              std::memcpy(&own, states + lane * adder.states->bytes, adder.states->bytes);
              if (count == 0) result = own.packed;
              if (count > 0) adder.states->merge(as_state(result), own);
            });
      }
      count += more;
    }
    const Task task = task_at(block);
    for (std::size_t i = 0; count == 0 && i < adders_.size(); ++i) {
      FoldState none{};
      adders_[i].states->start(none);
      adders_[i].out.fill(arguments, group, task.first, task.width, none.packed);
    }
    for (const GroupStates& out : counts_)
      out.fill(arguments, group, task.first, task.width, scalar::lf_wide_of_i64(count));
  }

  std::int64_t groups_;
  int label_;
  std::int64_t segments_;
  std::int64_t length_;
  std::int64_t width_;  ///< of a block
  std::int64_t lanes_;
  std::int64_t blocks_;
  std::int64_t chunks_;
  Pass turned_;
  std::optional<Stager> stager_;
  Body labels_;
  Body terms_;
  Regions memory_;
  Region<std::byte> label_memory_;
  Region<std::byte> term_memory_;
  Region<std::byte> stager_memory_;
  Region<std::int32_t> batch_labels_;
  Region<const std::byte*> current_;  ///< the row of each operand
  Regions scratch_;
  Region<std::int64_t> tallies_;
  std::vector<Operand> operands_;
  std::vector<Adder> adders_;
  std::vector<GroupStates> counts_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_grouped_rows(const Pass& pass, std::optional<Isa> target) {
  const std::int64_t groups = pass.grouping->count;
  const std::int64_t bytes = groups * part_bytes(pass) * std::int64_t{block_lanes};
  if (pass.segments() < tuning::fewest_grouped_lanes || bytes == 0 || bytes > largest_table_bytes ||
      pass.segment_length() < tuning::fewest_rows_per_group * groups ||
      !(segments_interleave(pass) || is_staged(pass)))
    return nullptr;
  // Long rows pay for starting each one, and runs then add sooner than parts of several words.
  if (segments_interleave(pass) && pass.segments() > widest_block && part_bytes(pass) > 8)
    return nullptr;
  return std::make_unique<GroupedRows>(with_single_terms(pass), target);
}

}  // namespace lanefold::cpu
