#include "backends/cpu/run/batch_runner.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/own_addresses.hpp"
#include "backends/cpu/run/worker.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;
using detail::Prim;

/// Stands for any of the passes, and is as long as all of them. Its operands and its constants are
/// numbered in order, through the body and then the epilogue.
Pass pattern_of(std::span<const Pass> passes) {
  Pass pattern = passes.front();
  for (const Pass& pass : passes.subspan(1)) {
    pattern.shape[0] += pass.count();
    pattern.in_place = pattern.in_place || pass.in_place;
  }
  own_addresses::renumber(pattern.body);
  own_addresses::renumber(pattern.epilogue, pattern.body.operands.size());
  std::uint64_t constants = 0;
  for (detail::Stage* stage : {&pattern.body, &pattern.epilogue}) {
    for (detail::Instruction& step : stage->code) {
      if (step.prim == Prim::constant) step.immediate = constants++;
    }
  }
  return pattern;
}

class BatchRunner final : public detail::Kernel {
 public:
  BatchRunner(std::span<const Pass> passes, std::optional<Isa> target)
      : passes_(passes),
        pattern_(pattern_of(passes)),
        tiling_(tiling_of(pattern_)),
        folder_(pattern_, [](std::size_t /*fold*/) { return false; }),
        body_(pattern_, true, {}, tiling_, target),
        epilogue_(pattern_, pattern_.epilogue, no_axes_, {}, Tiling::in_cache(tile_padding)),
        states_bytes_(detail::round_up(folder_.slots() * sizeof(FoldState), 64)),
        scalars_home_(own_addresses::memory_bytes(pattern_.body.operands.size() +
                                                  pattern_.epilogue.operands.size())),
        states_home_(scalars_home_ +
                     detail::round_up((pattern_.body.code.size() + pattern_.epilogue.code.size()) *
                                          sizeof(std::uint64_t),
                                      64)),
        body_home_(states_home_ + states_bytes_),
        memory_bytes_(body_home_ + std::max(body_.memory_bytes(), epilogue_.memory_bytes())) {
    cut();
  }

  [[nodiscard]] std::size_t scratch_bytes() const override { return saved_ * states_bytes_; }
  [[nodiscard]] std::string method() const override { return body_.method(); }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    std::atomic<std::size_t> next = 0;
    work_with_memory(helpers_for(work_), memory_bytes_, [&](std::byte* memory) {
      for (std::size_t task = next++; task + 1 < tasks_.size(); task = next++) {
        if (task > 0) checkpoint();
        for (std::size_t i = tasks_[task]; i < tasks_[task + 1]; ++i)
          run(memory, arguments, chunks_[i]);
      }
      if (tiling_.past_cache) finish_streaming();
    });
    if (saved_ > 0)
      work_with_memory(0, memory_bytes_, [&](std::byte* memory) { merge(memory, arguments); });
  }

 private:
  struct Chunk {
    const Pass* pass;
    std::int64_t first;
    std::int64_t end;
    std::size_t slot;  ///< of its states in the scratch, unless it is the whole pass

    [[nodiscard]] bool is_whole() const { return end - first == pass->count(); }
  };

  void cut() {
    const auto longest = static_cast<std::int64_t>(
        detail::round_up(pattern_.count() / tuning::most_chunks + 1, tuning::shortest_chunk));
    std::int64_t claimed = 0;
    for (const Pass& pass : passes_) {
      for (std::int64_t piece = 0; piece < pieces(pass.count(), longest); ++piece) {
        if (tasks_.empty() || work_ - claimed >= tuning::shortest_chunk) {
          tasks_.push_back(chunks_.size());
          claimed = work_;
        }
        const Chunk& chunk = chunks_.emplace_back(
            Chunk{&pass, piece * longest, std::min((piece + 1) * longest, pass.count()), saved_});
        saved_ += chunk.is_whole() ? 0 : 1;
        work_ += chunk.end - chunk.first + tuning::elements_per_start;
      }
    }
    tasks_.push_back(chunks_.size());
  }

  /// The arguments that make the pattern this pass.
  const Arguments& arguments_of(std::byte* memory, const Arguments& given, const Pass& pass) const {
    Arguments& own = own_addresses::begin(memory, pass.body.operands, given);
    std::ranges::transform(pass.epilogue.operands,
                           own_addresses::in(memory) + pass.body.operands.size(),
                           [&](const detail::Operand& operand) { return given.address(operand); });
    auto* scalar = reinterpret_cast<std::uint64_t*>(memory + scalars_home_);
    own.scalars = scalar;
    for (const detail::Stage* stage : {&pass.body, &pass.epilogue}) {
      for (const detail::Instruction& step : stage->code) {
        if (step.prim == Prim::constant) *scalar++ = given.scalars[step.immediate];
      }
    }
    return own;
  }

  [[nodiscard]] FoldState* saved(const Arguments& arguments, const Chunk& chunk) const {
    return reinterpret_cast<FoldState*>(arguments.scratch + chunk.slot * states_bytes_);
  }

  void run(std::byte* memory, const Arguments& given, const Chunk& chunk) const {
    const Arguments& own = arguments_of(memory, given, *chunk.pass);
    FoldState* states = chunk.is_whole() ? reinterpret_cast<FoldState*>(memory + states_home_)
                                         : saved(given, chunk);
    folder_.start(states);
    if (chunk.first < chunk.end) {
      Body::Cursor cursor = body_.begin(memory + body_home_, own);
      body_.run(cursor, {chunk.first, chunk.end, 0, 1, 1}, states, Body::nothing, Body::nothing);
    }
    if (chunk.is_whole()) finish(memory, own, states);
  }

  /// Finishes the passes that have several chunks.
  void merge(std::byte* memory, const Arguments& given) const {
    auto* states = reinterpret_cast<FoldState*>(memory + states_home_);
    for (const Chunk& chunk : chunks_) {
      if (chunk.is_whole()) continue;
      if (chunk.first == 0) folder_.start(states);
      folder_.merge(states, saved(given, chunk));
      if (chunk.end == chunk.pass->count())
        finish(memory, arguments_of(memory, given, *chunk.pass), states);
    }
  }

  void finish(std::byte* memory, const Arguments& arguments, const FoldState* states) const {
    if (pattern_.epilogue.stores.empty()) return;
    const auto read = [this, states](const detail::Instruction& result, std::byte* out) {
      folder_.read(states, result, out);
    };
    epilogue_.begin(memory + body_home_, arguments, std::cref(read));
    epilogue_.store(memory + body_home_, arguments, 0, 1);
  }

  std::span<const Pass> passes_;
  Pass pattern_;
  Shape no_axes_;
  Tiling tiling_;
  Folder folder_;
  Body body_;
  TileProgram epilogue_;
  std::vector<Chunk> chunks_;
  std::vector<std::size_t> tasks_;  ///< the first chunk of each, and then the number of chunks
  std::size_t saved_ = 0;           ///< the chunks that are not whole
  std::int64_t work_ = 0;           ///< as a number of elements
  // A thread's memory holds the arguments, their scalars, the states, and the tile programs'.
  std::size_t states_bytes_;
  std::size_t scalars_home_;
  std::size_t states_home_;
  std::size_t body_home_;
  std::size_t memory_bytes_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_batch_runner(std::span<const Pass> passes,
                                                  std::optional<Isa> target) {
  return std::make_unique<BatchRunner>(passes, target);
}

}  // namespace lanefold::cpu
