#include "backends/cpu/windows/window_runner.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/cpu/tuning.hpp"
#include "backends/cpu/windows/light_terms.hpp"
#include "backends/cpu/windows/line_sums.hpp"
#include "backends/cpu/windows/modest_windows.hpp"
#include "backends/cpu/windows/sweep.hpp"
#include "planner/axes.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;

/// Totals go up the levels, and then windows come down.
class WindowRunner final : public detail::Kernel {
 public:
  WindowRunner(const detail::Pass& pass, const detail::Sliding& sliding, std::optional<Isa> target)
      : lines_(pass, sliding, target) {
    for (const detail::Fold& fold : pass.folds) {
      const PartKernels kernels = find_part_kernels(fold, pass.body.code[fold.value].type);
      folds_.push_back({fold, kernels, part_bytes_});
      part_bytes_ += kernels.words * kernels.word_bytes;
    }
    Level level(lines_.positions(), lines_.columns(), sliding.width, tuning::longest_window_block);
    LevelSweep::Tables tables;
    for (;;) {
      // A window of one total is that total.
      tables.totals = level.reach > 1 ? add_table(level) : PartTable{};
      tables.cores = level.reach > 2 ? add_table(level) : tables.totals;
      sweeps_.emplace_back(pass, level, folds_, sweeps_.empty() ? &lines_ : nullptr, tables);
      adding_ += level.reach > 1 ? 1 : 0;
      if (level.reach <= 2) break;
      level = Level(level.blocks, level.columns, level.reach - 1, tuning::longest_upper_block);
      tables = {tables.totals, tables.cores, {}, {}};
    }
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return scratch_bytes_; }
  [[nodiscard]] std::string method() const override { return lines_.body().method(); }

  void launch(detail::Queue& /*queue*/, const detail::Arguments& arguments) const override {
    for (std::size_t i = 0; i < adding_; ++i) sweeps_[i].add_blocks(arguments);
    for (std::size_t i = sweeps_.size(); i-- > 0;) sweeps_[i].slide(arguments);
  }

 private:
  PartTable add_table(const Level& level) {
    const std::size_t size = detail::round_up(level.blocks * level.columns, 64);
    const PartTable table{scratch_bytes_, static_cast<std::int64_t>(size)};
    scratch_bytes_ += size * part_bytes_;
    return table;
  }

  Lines lines_;
  std::vector<SlidingFold> folds_;
  std::size_t part_bytes_ = 0;  ///< of all folds
  std::vector<LevelSweep> sweeps_;
  std::size_t adding_ = 0;  ///< how many of them have totals
  std::size_t scratch_bytes_ = 0;
};

std::unique_ptr<detail::Kernel> runner_of(const detail::Pass& pass, const detail::Sliding& sliding,
                                          std::optional<Isa> target) {
  if (suits_line_sums(pass, sliding)) return make_line_sums(pass, sliding, target);
  return std::make_unique<WindowRunner>(pass, sliding, target);
}

bool is_dear(const detail::Instruction& step) {
  return is_math(step.prim) || step.prim == Prim::fetch;
}

/// Whether the windows are long and overlap so little that each is best folded by itself. That has
/// vectors along the line and no transposition, but computes each element several times.
bool are_frames(const detail::Pass& pass, const detail::Sliding& sliding) {
  constexpr std::int64_t shortest = 64;
  constexpr std::int64_t most_overlaps = 8;
  const auto is_plain = [](const detail::Fold& fold) {
    return fold.kind == Prim::fold_sum || fold.kind == Prim::fold_total || is_extreme(fold.kind) ||
           fold.kind == Prim::fold_moments || is_scaled(fold.kind);
  };
  return sliding.width >= shortest && sliding.width <= most_overlaps * sliding.step &&
         !segments_interleave(pass) && std::ranges::none_of(pass.body.code, is_dear) &&
         std::ranges::all_of(pass.folds, is_plain);
}

}  // namespace

std::unique_ptr<detail::Kernel> make_window_runner(const detail::Pass& pass,
                                                   std::optional<Isa> target) {
  const std::optional<detail::Sliding> sliding = sliding_of(pass);
  const auto reads_state = [](const detail::Instruction& step) { return gives_state(step.prim); };
  if (!sliding || std::ranges::any_of(pass.epilogue.code, reads_state) ||
      are_frames(pass, *sliding))
    return nullptr;
  const detail::Pass light = with_light_terms(pass, sliding->width);
  auto general = runner_of(light, *sliding, target);
  // A short pass would not repay the compiling of a second form.
  if (!target || over_lines(pass, *sliding).count() < tuning::shortest_chunk ||
      std::ranges::any_of(pass.body.code, is_dear))
    return general;
  const std::optional<ModestForm> form =
      modest_form(pass, sliding->width, !suits_line_sums(light, *sliding));
  if (!form) return general;
  return modest_or_general(*form, *sliding, target, runner_of(form->pass, *sliding, target),
                           std::move(general));
}

}  // namespace lanefold::cpu
