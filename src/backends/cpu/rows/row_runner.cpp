#include "backends/cpu/rows/row_runner.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/rows/block_program.hpp"
#include "backends/cpu/rows/plain_folds.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "backends/cpu/run/worker.hpp"
#include "planner/axes.hpp"
#include "planner/checks.hpp"

namespace lanefold::cpu {
namespace {

using detail::Pass;

bool suits_unrolling(const Pass& pass) {
  return pass.segment_length() <= (segments_interleave(pass) ? tuning::longest_unrolled_column
                                                             : tuning::longest_unrolled_row);
}

/// A loop's rows must be evenly spaced for a while, and are best adjacent in memory.
bool suits_reducing(const Pass& pass) {
  if (pass.segment_length() > tuning::longest_searched_row &&
      std::ranges::any_of(pass.folds, &detail::Fold::indexed))
    return false;
  return pass.phases > 1 ||
         (pass.segment_length() <= tuning::longest_reduced_row && !segments_interleave(pass) &&
          !has_guards(pass.body) &&
          pass.segment_length() * pass.shape[pass.segment_rank - 1] >= tuning::long_row);
}

bool may_have_plain_folds(const Pass& pass) {
  return pass.count() > 0 && !pass.folds.empty() && pass.tables.empty() &&
         !checks_computed_values(pass) && !pass.body.lags() && pass.exact_folds() == 0 &&
         (suits_unrolling(pass) || suits_reducing(pass));
}

/// How many segments a block has.
std::int64_t block_of(const Pass& pass) {
  const std::int64_t length = std::max<std::int64_t>(pass.segment_length(), 1);
  const std::int64_t fitting = pieces(
      suits_unrolling(pass) || pass.phases == 1 ? tuning::shortest_chunk : tuning::phased_block,
      length);
  constexpr auto unit = static_cast<std::int64_t>(tile_padding);
  return std::min(fitting > unit ? fitting - fitting % unit : fitting, pass.segments());
}

class RowRunner final : public detail::Kernel {
 public:
  RowRunner(Pass pass, std::optional<Isa> target)
      : segments_(pass.segments()),
        length_(pass.segment_length()),
        block_(block_of(pass)),
        blocks_(pass, block_) {
    if (target && may_have_plain_folds(pass)) add_quick(pass, *target);
    if (programs_.empty() ? pass.phases > 1 : programs_.back().program->may_give_up())
      add(folded_rows(split_phases(pass, blocks_), target));
  }

  [[nodiscard]] bool can_run() const { return !programs_.empty(); }

  [[nodiscard]] std::size_t scratch_bytes() const override { return 0; }
  [[nodiscard]] std::string method() const override { return programs_.front().program->method(); }

  void launch(detail::Queue& /*queue*/, const detail::Arguments& arguments) const override {
    const auto begin = [&](std::byte* memory, std::size_t /*seat*/) {
      const detail::Arguments& own = blocks_.begin(memory + blocks_home_, arguments);
      for (const auto& [program, home] : programs_) program->begin(memory + home, own);
      return [this, memory, &own](std::int64_t block) {
        run_block(memory, own, block * block_, std::min((block + 1) * block_, segments_));
      };
    };
    const Tasks tasks{pieces(segments_, block_), std::max(segments_ * length_, segments_)};
    tasks.share(blocks_home_ + blocks_.memory_bytes(), begin);
  }

 private:
  struct Placed {
    std::unique_ptr<BlockProgram> program;
    std::size_t home;
  };

  void add(std::unique_ptr<BlockProgram> program) {
    const std::size_t bytes = program->memory_bytes();
    programs_.push_back({std::move(program), std::exchange(blocks_home_, blocks_home_ + bytes)});
  }

  void add_quick(const Pass& pass, Isa target) {
    const std::optional<Pass> plain = with_plain_folds(pass, Centre::mean, blocks_);
    if (!plain) return;
    if (auto unrolled = suits_unrolling(pass) ? unrolled_rows(*plain, target) : nullptr)
      return add(std::move(unrolled));
    if (!suits_reducing(pass)) return;
    const auto add_reduced = [&](const Pass& form) {
      auto reduced = reduced_rows(split_phases(form, blocks_), blocks_, target);
      // The last sweep stores before its epilogue can give up.
      if (!pass.in_place || pass.epilogue.stores.empty() || !reduced->may_give_up())
        add(std::move(reduced));
    };
    if (const auto quicker =
            may_centre_on_zero(pass) ? with_plain_folds(pass, Centre::zero, blocks_) : std::nullopt)
      add_reduced(*quicker);
    add_reduced(*plain);
  }

  void run_block(std::byte* memory, const detail::Arguments& arguments, std::int64_t first,
                 std::int64_t end) const {
    blocks_.point(memory + blocks_home_, first);
    std::int64_t done = first;
    for (const auto& [program, home] : programs_) {
      if (done < end) done = program->run(memory + home, arguments, done, end);
    }
    checkpoint(first * std::max<std::int64_t>(length_, 1),
               end * std::max<std::int64_t>(length_, 1));
  }

  std::int64_t segments_;
  std::int64_t length_;
  std::int64_t block_;  ///< segments
  BlockMemory blocks_;
  std::vector<Placed> programs_;  ///< each takes what the one before gives up
  std::size_t blocks_home_ = 0;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_row_runner(const Pass& pass, std::optional<Isa> target) {
  if (pass.phases == 1 && !(target && may_have_plain_folds(pass))) return nullptr;
  auto runner = std::make_unique<RowRunner>(pass, target);
  return runner->can_run() ? std::move(runner) : nullptr;
}

}  // namespace lanefold::cpu
