#include "backends/cpu/windows/line_sums.hpp"

#include <algorithm>
#include <vector>

#include "backends/cpu/run/regions.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/windows/lines.hpp"
#include "backends/cpu/windows/sum_kernels.hpp"
#include "portable/descriptions.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Instruction;
using detail::Pass;
using detail::Prim;
using Scaled = scalar::Adding<Prim::fold_scaled_sum, double>;

/// A term of such a window goes through about a hundred additions.
constexpr std::int64_t widest = 1536;
/// A task has at least this many windows, and this many blocks, so that few terms are read twice.
constexpr std::int64_t fewest_windows = 2048;
constexpr std::int64_t fewest_blocks = 8;

class LineSums final : public detail::Kernel {
 public:
  LineSums(const Pass& pass, const detail::Sliding& sliding, std::optional<Isa> target)
      : lines_(pass, sliding, target),
        width_(sliding.width),
        block_(static_cast<std::int64_t>(summed_block(width_))),
        stretch_(std::max(fewest_windows / block_, fewest_blocks) * block_),
        body_(memory_.add<std::byte>(lines_.body().memory_bytes())),
        epilogue_(memory_.add<std::byte>(lines_.epilogue_bytes())),
        work_(memory_.add<double>(summed_terms(stretch_, width_))),
        huge_terms_(memory_.add<double>(summed_terms(stretch_, width_))) {
    for (const detail::Fold& fold : pass.folds) {
      sums_.push_back({fold.value, find_sum_kernels(pass.body.code[fold.value].type, width_),
                       memory_.add<double>(summed_terms(stretch_, width_)),
                       memory_.add<double>(stretch_), is_scaled(fold.kind), memory_.add<bool>(1),
                       memory_.add<double>(is_scaled(fold.kind) ? stretch_ : 0)});
    }
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return 0; }
  [[nodiscard]] std::string method() const override { return lines_.body().method(); }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    const Tasks tasks{pieces(lines_.positions(), stretch_), lines_.positions()};
    tasks.share(memory_.bytes, [&](std::byte* memory, std::size_t /*seat*/) {
      lines_.begin_epilogue(epilogue_.in(memory), arguments);
      return [this, memory, cursor = lines_.body().begin(body_.in(memory), arguments)](
                 std::int64_t task) mutable { run(memory, cursor, task * stretch_); };
    });
  }

 private:
  struct Sum {
    int value;
    SumKernels kernels;
    Region<double> terms;
    Region<double> windows;
    bool is_scaled;
    Region<bool> has_huge;  ///< in the current stretch
    Region<double> huge_windows;
  };

  void run(std::byte* memory, Body::Cursor& cursor, std::int64_t first) const {
    const std::int64_t end = std::min(first + stretch_, lines_.positions());
    if (!lines_.has_results(first, end)) return;
    const std::int64_t n = pieces(end - first, block_) * block_;
    const auto wanted = static_cast<std::int64_t>(summed_terms(n, width_));
    const std::int64_t loaded = std::min(wanted, lines_.positions() - first);
    const auto take = [&](const Input* values, std::int64_t at, std::size_t count) {
      for (const Sum& sum : sums_)
        sum.kernels.widen(sum.terms.in(memory) + (at - first), values[sum.value], count);
    };
    lines_.body().run(cursor, {first, first + loaded, 0, 0, 1}, nullptr, take, Body::nothing);
    for (const Sum& sum : sums_) {
      std::fill(sum.terms.in(memory) + loaded, sum.terms.in(memory) + wanted, 0.0);
      slide(memory, sum, n);
    }
    const auto read = [&](const Instruction& result, std::span<const Lines::Run> runs,
                          std::byte* out) {
      for (const Lines::Run& run : runs)
        finish(memory, sums_[result.immediate], result.prim, run,
               reinterpret_cast<double*>(out) + run.done);
    };
    WindowTile tile{};
    tile.columns = 1;
    lines_.finish(epilogue_.in(memory), cursor.arguments, tile, first, end, std::cref(read));
  }

  /// Huge terms slide by themselves, so the windows without one have the same bits as ever.
  void slide(std::byte* memory, const Sum& sum, std::size_t n) const {
    double* terms = sum.terms.in(memory);
    const std::size_t count = summed_terms(n, width_);
    const bool has_huge = sum.is_scaled && sum.kernels.has_huge(terms, count);
    *sum.has_huge.in(memory) = has_huge;
    if (has_huge) {
      double* huge = huge_terms_.in(memory);
      for (std::size_t i = 0; i < count; ++i) {
        const Scaled::part part = Scaled::part_of(terms[i], 0, 0);
        terms[i] = part.ordinary;
        huge[i] = part.huge;
      }
      sum.kernels.slide(sum.huge_windows.in(memory), huge, work_.in(memory), n, width_);
    }
    sum.kernels.slide(sum.windows.in(memory), terms, work_.in(memory), n, width_);
  }

  void finish(std::byte* memory, const Sum& sum, Prim result, const Lines::Run& run,
              double* out) const {
    const double* ordinary = sum.windows.in(memory) + run.place;
    if (!*sum.has_huge.in(memory)) {
      if (result == Prim::value) return move_(out, 1, ordinary, run.step, run.count);
      const double same = result == Prim::unit ? 1 : 0;
      return move_(out, 1, &same, 0, run.count);
    }
    const double* huge = sum.huge_windows.in(memory) + run.place;
    const auto read = state_kernels(Prim::fold_scaled_sum).read[result_row(result)];
    for (std::int64_t i = 0; i < run.count; ++i) {
      FoldState state{};
      state.scaled_sum = Scaled::state_of_part({ordinary[i * run.step], huge[i * run.step]});
      read(state, out + i);
    }
  }

  Lines lines_;
  std::int64_t width_;
  std::int64_t block_;
  std::int64_t stretch_;
  Regions memory_;
  Region<std::byte> body_;
  Region<std::byte> epilogue_;
  Region<double> work_;
  Region<double> huge_terms_;
  std::vector<Sum> sums_;
  MoveKernel move_ = find_move_kernels(sizeof(double)).move;
};

}  // namespace

bool suits_line_sums(const Pass& pass, const detail::Sliding& sliding) {
  const auto is_plain = [](const detail::Fold& fold) {
    return fold.kind == Prim::fold_sum || fold.kind == Prim::fold_scaled_sum;
  };
  return sliding.axis == pass.segment_rank - 1 && sliding.width >= 4 && sliding.width <= widest &&
         std::ranges::all_of(pass.folds, is_plain);
}

std::unique_ptr<detail::Kernel> make_line_sums(const Pass& pass, const detail::Sliding& sliding,
                                               std::optional<Isa> target) {
  return std::make_unique<LineSums>(pass, sliding, target);
}

}  // namespace lanefold::cpu
