// The positions are sorted by label, and each group's are cut into splits. A task adds the rows of
// one split to a block of segments. A group's first split writes its results, and a second round
// merges the others into them.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>
#include <vector>

#include "backends/cpu/fold/column_kernels.hpp"
#include "backends/cpu/fold/row_sums.hpp"
#include "backends/cpu/groups/group_runner.hpp"
#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/regions.hpp"
#include "backends/cpu/run/segment_layout.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;
using scalar::wide;

/// Some positions of one group, as places in the sorted list.
struct Split {
  std::int64_t group;
  std::int64_t first;
  std::int64_t end;
};

class GroupedColumns final : public detail::Kernel {
 public:
  GroupedColumns(const Pass& pass, std::optional<Isa> target)
      : GroupedColumns(pass, segments_last(pass), pass.shape.rank() - pass.segment_rank, target) {}

  [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_.bytes; }
  [[nodiscard]] std::string method() const override { return rows_.method(); }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    sort_positions(arguments);
    const std::span<const Split> later = cut_groups(arguments);
    const std::int64_t* ends = ends_.in(arguments.scratch);
    const std::int64_t splits = groups_ + std::ssize(later);
    const Tasks tasks{blocks_ * splits, segments_ * (length_ + groups_)};
    tasks.share(body_home_ + rows_.memory_bytes(), [&](std::byte* memory, std::size_t /*seat*/) {
      return [&, memory,
              cursor = rows_.begin(memory + body_home_, arguments)](std::int64_t task) mutable {
        const std::int64_t index = task % splits;
        const Block block = block_at(task / splits);
        const Split split = index < groups_ ? Split{index, ends[index],
                                                    std::min(ends[index] + split_, ends[index + 1])}
                                            : later[index - groups_];
        if (matrix_ != nullptr) {
          sum_rows(arguments, memory, block, split);
        } else {
          add_rows(cursor, memory, block, split);
        }
        write(arguments, memory, block, split, index - groups_);
      };
    });
    if (!later.empty()) merge_splits(arguments, later);
  }

 private:
  struct Column {
    detail::Fold fold;
    ColumnKernels kernels;
    std::size_t state_bytes;
    GroupStates out;
    std::size_t runs;  ///< these two are offsets in a thread's memory
    std::size_t states;
    Region<std::byte> saved;  ///< of the later splits: each block's states, in their lanes
  };
  struct Block {
    std::int64_t index;
    std::int64_t first;
    std::size_t width;
  };

  GroupedColumns(const Pass& pass, const Pass& turned, int reduced_rank, std::optional<Isa> target)
      : groups_(pass.grouping->count),
        label_(pass.grouping->label),
        segments_(pass.segments()),
        length_(pass.segment_length()),
        width_(std::min<std::int64_t>(
            detail::round_up(segments_, block_lanes),
            segments_interleave(pass) ? tuning::most_columns : tuning::gathered_columns)),
        blocks_(pieces(segments_, width_)),
        split_(std::clamp(length_ * blocks_ / tuning::column_parts, tuning::fewest_rows,
                          tuning::most_rows)),
        matrix_(summed_matrix(pass)),
        labels_(label_body(pass, target)),
        rows_(body_over(turned, turned.shape.rank()), false, term_readers(pass),
              row_tiling(pass, reduced_rank - 1), target),
        labels_home_(scratch_.add<std::int32_t>(length_)),
        positions_(scratch_.add<std::int64_t>(length_)),
        ends_(scratch_.add<std::int64_t>(groups_ + 2)),
        later_(scratch_.add<Split>(length_ / split_)) {
    for (std::size_t i = 0; i < pass.folds.size(); ++i) {
      const detail::Fold& fold = pass.folds[i];
      if (only_counts(pass, fold)) {
        counts_.emplace_back(pass, i);
        continue;
      }
      const ColumnKernels kernels = find_column_kernels(fold, pass.body.code[fold.value].type);
      const std::size_t bytes = state_kernels(fold.kind).bytes;
      columns_.push_back(
          {fold,
           kernels,
           bytes,
           {pass, i},
           body_home_,
           body_home_ + width_ * kernels.run_bytes,
           scratch_.add<std::byte>((length_ - 1) / split_ * blocks_ * width_ * bytes)});
      body_home_ += width_ * (kernels.run_bytes + bytes);
    }
    sums_home_ = body_home_;
    if (matrix_ != nullptr)
      body_home_ +=
          detail::round_up(width_ * sizeof(double) + (split_ + listed_ahead) * sizeof(float*), 64);
  }

  /// The next row of a group is most often the next in memory.
  [[nodiscard]] Tiling row_tiling(const Pass& pass, int axis) const {
    Tiling tiling = tiling_of(pass);
    tiling.prefetch_rows(axis, width_ * sizeof(float));
    return tiling;
  }
  [[nodiscard]] Block block_at(std::int64_t index) const {
    return {index, index * width_,
            static_cast<std::size_t>(std::min(width_, segments_ - index * width_))};
  }

  /// Afterwards `ends_` has the end of each label's positions, from the label -1 on.
  void sort_positions(const Arguments& arguments) const {
    std::int32_t* labels = labels_home_.in(arguments.scratch);
    std::int64_t* places = ends_.in(arguments.scratch);
    std::fill_n(places, groups_ + 2, 0);
    const auto count = [&](const Input* values, std::int64_t first, std::size_t n) {
      std::memcpy(labels + first, values[label_].data, n * sizeof *labels);
      for (const std::int32_t label : std::span(labels + first, n)) ++places[label + 2];
    };
    work_with_memory(0, labels_.memory_bytes(), [&](std::byte* memory) {
      Body::Cursor cursor = labels_.begin(memory, arguments);
      labels_.run(cursor, {0, length_, 0, 0, 1}, nullptr, count, Body::nothing);
    });
    std::partial_sum(places, places + groups_ + 2, places);
    std::int64_t* positions = positions_.in(arguments.scratch);
    for (std::int64_t i = 0; i < length_; ++i) {
      positions[places[labels[i] + 1]++] = i;
      checkpoint(i, i + 1);
    }
  }

  /// Gives the splits that are not the first of their group.
  [[nodiscard]] std::span<const Split> cut_groups(const Arguments& arguments) const {
    const std::int64_t* ends = ends_.in(arguments.scratch);
    Split* later = later_.in(arguments.scratch);
    std::size_t count = 0;
    for (std::int64_t group = 0; group < groups_; ++group) {
      for (std::int64_t first = ends[group] + split_; first < ends[group + 1]; first += split_)
        later[count++] = {group, first, std::min(first + split_, ends[group + 1])};
    }
    return {later, count};
  }

  void add_rows(Body::Cursor& cursor, std::byte* memory, const Block& block,
                const Split& split) const {
    if (columns_.empty()) return;
    const auto runs = [&](const Column& column) {
      return Lanes{memory + column.runs, 0, block.width};
    };
    for (const Column& column : columns_) column.kernels.start(runs(column));
    const std::int64_t* positions = positions_.in(cursor.arguments.scratch);
    for (std::int64_t place = split.first; place < split.end; ++place) {
      const auto turn = static_cast<int>((place - split.first) % batch_length);
      const std::int64_t origin = positions[place] * segments_ + block.first;
      // A batch's positions must be adjacent if they are kept.
      const auto add = [&](const Input* values, std::int64_t first, std::size_t n) {
        for (const Column& column : columns_) {
          const detail::Fold& fold = column.fold;
          const std::array in{values[fold.value], values[fold.operands()[1]]};
          column.kernels.add({memory + column.runs, static_cast<std::size_t>(first - origin), n},
                             in.data(), fold.indexed ? 0 : turn);
        }
      };
      rows_.run(cursor, {origin, origin + static_cast<std::int64_t>(block.width), 0, 0, 1}, nullptr,
                add, Body::nothing);
      for (const Column& column : columns_) {
        if (column.fold.indexed || turn == batch_length - 1 || place + 1 == split.end)
          column.kernels.flush(runs(column), positions[place], 0);
      }
    }
  }

  /// As `add_rows`, for a `summed_matrix`. The run gets the whole split as one term.
  void sum_rows(const Arguments& arguments, std::byte* memory, const Block& block,
                const Split& split) const {
    const ColumnKernels& kernels = columns_.front().kernels;
    const Lanes runs{memory + columns_.front().runs, 0, block.width};
    kernels.start(runs);
    const std::int64_t count = split.end - split.first;
    if (count == 0) return;
    auto* sums = reinterpret_cast<double*>(memory + sums_home_);
    auto* rows = reinterpret_cast<const float**>(sums + width_);
    const auto* origin = reinterpret_cast<const float*>(arguments.address(*matrix_)) + block.first;
    const std::int64_t* positions = positions_.in(arguments.scratch);
    for (std::int64_t i = 0; i < count + std::int64_t{listed_ahead}; ++i)
      rows[i] = origin + positions[std::min(split.first + i, length_ - 1)] * matrix_->strides[1];
    sum_rows_(sums, rows, count, block.width);
    const std::array in{Input::of_tile(sums), Input::of_tile(sums)};
    kernels.add(runs, in.data(), 0);
    kernels.flush(runs, 0, 0);
  }

  [[nodiscard]] std::byte* saved(const Arguments& arguments, const Column& column,
                                 const Block& block, std::int64_t later) const {
    return column.saved.in(arguments.scratch) +
           (later * blocks_ + block.index) * width_ * column.state_bytes;
  }

  /// `later` is negative for a group's first split.
  void write(const Arguments& arguments, std::byte* memory, const Block& block, const Split& split,
             std::int64_t later) const {
    for (const Column& column : columns_) {
      std::byte* states =
          later < 0 ? memory + column.states : saved(arguments, column, block, later);
      column.kernels.settle({memory + column.runs, 0, block.width}, states);
      if (later >= 0) continue;
      column.out.for_each(arguments, split.group, block.first, block.width,
                          [&](std::size_t lane, wide& result) {
                            result = {};
                            if (split.end > split.first) {
                              read_lane(states, column.state_bytes, lane, result);
                            } else {
                              state_kernels(column.fold.kind).start(as_state(result));
                            }
                          });
    }
    const std::int64_t* ends = ends_.in(arguments.scratch) + split.group;
    const wide count = scalar::lf_wide_of_i64(ends[1] - ends[0]);
    for (std::size_t i = 0; later < 0 && i < counts_.size(); ++i)
      counts_[i].fill(arguments, split.group, block.first, block.width, count);
  }

  /// A task takes one block of one group.
  void merge_splits(const Arguments& arguments, std::span<const Split> later) const {
    const std::int64_t count = std::ssize(later);
    const Tasks tasks{blocks_ * count, 8 * segments_ * count};
    tasks.share(0, [&](std::byte* /*memory*/, std::size_t /*seat*/) {
      return [&](std::int64_t task) {
        const std::int64_t first = task % count;
        const std::int64_t group = later[first].group;
        if (first > 0 && later[first - 1].group == group) return;
        const Block block = block_at(task / count);
        for (const Column& column : columns_) {
          std::byte* states = saved(arguments, column, block, first);
          for (std::int64_t next = first + 1; next < count && later[next].group == group; ++next) {
            column.kernels.merge({states, 0, block.width},
                                 {saved(arguments, column, block, next), 0, block.width});
            checkpoint(next * width_, (next + 1) * width_);
          }
          column.out.for_each(
              arguments, group, block.first, block.width, [&](std::size_t lane, wide& result) {
                wide more{};
                read_lane(states, column.state_bytes, lane, more);
                state_kernels(column.fold.kind).merge(as_state(result), as_state(more));
              });
        }
      };
    });
  }

  std::int64_t groups_;
  int label_;
  std::int64_t segments_;
  std::int64_t length_;
  std::int64_t width_;  ///< of a block
  std::int64_t blocks_;
  std::int64_t split_;  ///< the most positions of one
  const detail::Operand* matrix_;
  RowSumKernel sum_rows_ = find_row_sum_kernel();
  Body labels_;
  Body rows_;
  Regions scratch_;
  Region<std::int32_t> labels_home_;
  Region<std::int64_t> positions_;
  Region<std::int64_t> ends_;
  Region<Split> later_;
  std::vector<Column> columns_;
  std::vector<GroupStates> counts_;
  std::size_t sums_home_ = 0;  ///< with a `matrix_`: a block's sums, and then a list of its rows
  std::size_t body_home_ = 0;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_grouped_columns(const Pass& pass, std::optional<Isa> target) {
  return std::make_unique<GroupedColumns>(pass, target);
}

}  // namespace lanefold::cpu
