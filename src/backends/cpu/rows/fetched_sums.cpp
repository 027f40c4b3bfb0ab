#include "backends/cpu/rows/fetched_sums.hpp"

#include <algorithm>
#include <bit>

#include "backends/cpu/fold/row_sums.hpp"
#include "backends/cpu/run/row_fetch.hpp"
#include "backends/cpu/run/segment_layout.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/run/tile_program.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Instruction;
using detail::Pass;
using detail::Prim;

/// A task takes about `tuning::shortest_chunk` terms, and its sums fit the first-level cache.
std::size_t segments_per_task(std::int64_t length) {
  constexpr std::size_t most = 1024;
  return std::clamp(std::bit_floor(static_cast<std::size_t>(tuning::shortest_chunk / length)),
                    tile_padding, most);
}

class FetchedSums final : public detail::Kernel {
 public:
  FetchedSums(const Pass& pass, int fetch, std::optional<Isa> target)
      : turned_(segments_last(pass)),
        fetch_(RowFetch::of(turned_.body, turned_.body.code[fetch]).value()),
        table_(pass.body.operands[pass.body.code[pass.body.code[fetch].args[1]].immediate]),
        shape_(pass.segment_shape()),
        segments_(pass.segments()),
        length_(turned_.shape[0]),
        width_(shape_[shape_.rank() - 1]),
        tile_(segments_per_task(length_)),
        epilogue_(pass, pass.epilogue, shape_, {target}, Tiling::in_cache(tile_)),
        target_(target) {}

  [[nodiscard]] std::size_t scratch_bytes() const override { return 0; }
  [[nodiscard]] std::string method() const override {
    return method_of(std::array{&epilogue_}, target_);
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    const auto each = static_cast<std::int64_t>(tile_);
    const std::size_t listed = (each / width_ + 2) * length_ + listed_ahead;
    const Tasks tasks{pieces(segments_, each), segments_ * length_};
    tasks.share(epilogue_.memory_bytes() + listed * sizeof(float*),
                [&](std::byte* memory, std::size_t /*seat*/) {
                  epilogue_.begin(memory, arguments);
                  return [&, memory](std::int64_t task) {
                    run(memory, arguments, task * each, std::min((task + 1) * each, segments_));
                  };
                });
  }

 private:
  void run(std::byte* memory, const Arguments& arguments, std::int64_t first,
           std::int64_t end) const {
    auto* list = reinterpret_cast<const float**>(memory + epilogue_.memory_bytes());
    for (std::size_t n = 0; first < end; first += static_cast<std::int64_t>(n)) {
      n = epilogue_.tile_at(first, end);
      const auto results = [&](const Instruction& /*value*/, std::byte* out) {
        sum(reinterpret_cast<double*>(out), list, arguments, first, static_cast<std::int64_t>(n));
      };
      epilogue_.compute(memory, arguments, first, n, {}, std::cref(results));
      epilogue_.store(memory, arguments, first, n);
    }
  }

  /// All the rows are listed first, so that each can be prefetched.
  void sum(double* sums, const float** list, const Arguments& arguments, std::int64_t first,
           std::int64_t n) const {
    const auto for_each_piece = [&](const auto& visit) {
      std::int64_t piece = std::min(n, width_ - first % width_);
      const float** rows = list;
      for (std::int64_t done = 0; done < n; rows += length_) {
        visit(rows, done, piece);
        done += piece;
        piece = std::min(n - done, width_);
      }
      return rows;
    };
    const auto* table = reinterpret_cast<const float*>(arguments.address(table_));
    const float** end =
        for_each_piece([&](const float** rows, std::int64_t done, std::int64_t /*piece*/) {
          fetch_.list(turned_.shape, arguments, table, first + done, rows);
        });
    std::fill_n(end, listed_ahead, end[-1]);
    for_each_piece([&](const float** rows, std::int64_t done, std::int64_t piece) {
      sum_rows_(sums + done, rows, length_, piece);
    });
  }

  Pass turned_;
  RowFetch fetch_;
  const detail::Operand& table_;
  Shape shape_;
  std::int64_t segments_;
  std::int64_t length_;
  std::int64_t width_;  ///< of the table's rows
  std::size_t tile_;
  TileProgram epilogue_;
  std::optional<Isa> target_;
  RowSumKernel sum_rows_ = find_row_sum_kernel();
};

}  // namespace

std::unique_ptr<detail::Kernel> make_fetched_sums(const Pass& pass, std::optional<Isa> target) {
  const auto reads_state = [](const Instruction& step) {
    return is_fold_result(step.prim) && step.prim != Prim::value;
  };
  if (pass.folds.size() != 1 || pass.phases > 1 || pass.prefix || !pass.tables.empty() ||
      !pass.body.stores.empty() || pass.shape.rank() != pass.segment_rank + 1 ||
      pass.count() == 0 || pass.shape[pass.segment_rank] > tuning::longest_reduced_row ||
      pass.shape[pass.segment_rank - 1] < tuning::fewest_columns ||
      std::ranges::any_of(pass.epilogue.code, reads_state))
    return nullptr;
  const std::optional<int> term = summed_single(pass.body, pass.folds.front());
  if (!term || pass.body.code[*term].prim != Prim::fetch) return nullptr;
  const Pass turned = segments_last(pass);
  const Instruction& step = turned.body.code[*term];
  const std::optional<RowFetch> fetch = RowFetch::of(turned.body, step);
  if (!fetch || !fetch->has_adjacent_rows() || turned.body.code[step.args[1]].prim != Prim::address)
    return nullptr;
  return std::make_unique<FetchedSums>(pass, *term, target);
}

}  // namespace lanefold::cpu
