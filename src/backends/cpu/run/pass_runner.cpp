#include "backends/cpu/run/pass_runner.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <thread>

#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/run/body.hpp"
#include "backends/cpu/run/stager.hpp"
#include "backends/cpu/run/tasks.hpp"
#include "backends/cpu/run/worker.hpp"
#include "backends/cpu/scan/prefix_runner.hpp"
#include "backends/cpu/table/tables.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

/// Whether all that the pass does is to ask if some bools are true anywhere. That is `any`, and
/// also `all`, which asks for a false one.
bool only_searches(const Pass& pass) {
  return pass.body.stores.empty() && pass.tables.empty() && !pass.prefix &&
         std::ranges::all_of(pass.folds, [&pass](const detail::Fold& fold) {
           return fold.form() == detail::Prim::fold_max &&
                  pass.body.code[fold.value].type == DType::bool_;
         });
}

class PassRunner final : public detail::Kernel {
 public:
  PassRunner(const Pass& pass, std::optional<Isa> target)
      : pass_(pass),
        count_(pass.count()),
        only_searches_(only_searches(pass)),
        tiling_(tiling_of(pass)),
        folder_(pass, [](std::size_t /*fold*/) { return false; }),
        tables_(pass, helpers_for(count_) + 1),
        prefix_runner_(pass.prefix ? std::make_optional<PrefixRunner>(pass, tiling_.past_cache)
                                   : std::nullopt),
        stager_(pass.prefix ? std::nullopt : Stager::for_cache(pass)),
        body_(stager_ ? stager_->staged() : pass, true, tables_.readers(),
              stager_ ? stager_->within_blocks(tiling_) : tiling_, target),
        epilogue_(pass, pass.epilogue, no_axes_, {}, Tiling::in_cache(tile_padding)),
        states_bytes_(detail::round_up(folder_.slots() * sizeof(FoldState), 64)),
        body_home_(2 * states_bytes_ + (prefix_runner_ ? prefix_runner_->memory_bytes()
                                        : stager_      ? stager_->memory_bytes()
                                                       : 0)),
        memory_bytes_(body_home_ + std::max(body_.memory_bytes(), epilogue_.memory_bytes())) {}

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return saved_bytes() + tables_.scratch_bytes();
  }
  [[nodiscard]] std::string method() const override { return body_.method(); }
  [[nodiscard]] bool takes_other_lengths() const override {
    return pass_.shape.rank() == 1 && pass_.tables.empty() && !pass_.prefix;
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    [[maybe_unused]] const StandardArithmetic arithmetic;
    std::byte* memory = thread_memory(memory_bytes_);
    const std::int64_t count = arguments.length > 0 && count_ > 1 ? arguments.length : count_;
    Job job{&arguments,
            count,
            chunk_of(count),
            reinterpret_cast<FoldState*>(memory),
            {tables_, arguments,
             tables_.scratch_bytes() > 0 ? arguments.scratch + saved_bytes() : nullptr}};
    folder_.start(job.states);
    if (count > 0 && count <= job.chunk && !prefix_runner_) {
      Worker worker = begin(memory, job);
      run_chunk(worker, job, job.states, 0);
      end(worker);
    } else if (count > 0 && !is_found_at_once(memory, job)) {
      Claims claims = claims_for(pieces(count, job.chunk), helpers_for(count) + 1);
      work_with_memory(helpers_for(count), memory_bytes_,
                       [&](std::byte* own) { claim_chunks(own, job, claims); });
      for (std::int64_t chunk = 0; chunk * job.chunk < count && !prefix_runner_; ++chunk)
        folder_.merge(job.states, states_of(arguments, chunk));
    }
    folder_.finish(job.states, arguments, no_axes_, 0);
    if (pass_.epilogue.stores.empty()) return;
    const auto read = [this, &job](const detail::Instruction& result, std::byte* out) {
      if (result.prim != detail::Prim::kept) return folder_.read(job.states, result, out);
      std::memcpy(out, &job.carry.bits, sizeof job.carry.bits);
    };
    epilogue_.begin(memory + body_home_, arguments, std::cref(read));
    epilogue_.store(memory + body_home_, arguments, 0, 1);
  }

 private:
  // A thread's memory holds the pass's states, a chunk's states, the memory of the prefix
  // operation or the stager, and the tile programs'.
  struct Job {
    const Arguments* arguments;
    std::int64_t count;
    std::int64_t chunk;  ///< elements
    FoldState* states;
    Tables::Run tables;
    /// The chunk that may use `carry` and `states`, in a pass with a prefix operation.
    std::atomic<std::int64_t> turn = 0;
    Carry carry{};
    std::atomic<bool> found = false;  ///< all that a pass which only searches looks for
  };

  struct Worker {
    std::byte* memory;
    Body::Cursor body;
    Tables::ThreadCounts counts;
  };

  /// Of the chunks' states, which come first in the scratch. It is enough for every length up to
  /// the next power of two.
  [[nodiscard]] std::size_t saved_bytes() const {
    if (count_ <= tuning::shortest_chunk || prefix_runner_) return 0;
    const std::size_t chunks =
        std::bit_ceil(static_cast<std::size_t>(count_)) / tuning::shortest_chunk;
    return std::min<std::size_t>(chunks, most_chunks()) * states_bytes_;
  }

  [[nodiscard]] FoldState* states_of(const Arguments& arguments, std::int64_t chunk) const {
    return reinterpret_cast<FoldState*>(arguments.scratch +
                                        static_cast<std::size_t>(chunk) * states_bytes_);
  }

  [[nodiscard]] std::int64_t most_chunks() const {
    const auto each =
        static_cast<std::int64_t>(detail::round_up(folder_.slots() * sizeof(FoldState) + 1, 64));
    return std::clamp(tuning::saved_state_bytes / each, tuning::most_chunks / 2,
                      tuning::most_chunks);
  }

  [[nodiscard]] std::int64_t chunk_of(std::int64_t count) const {
    if (prefix_runner_) return tuning::prefix_chunk;
    if (count <= tuning::shortest_chunk) return tuning::shortest_chunk;
    return static_cast<std::int64_t>(
        detail::round_up((count - 1) / most_chunks() + 1, tuning::shortest_chunk));
  }

  [[nodiscard]] Claims claims_for(std::int64_t chunks, std::size_t threads) const {
    // A prefix operation's chunks take turns, so a run of them would hold up the other threads.
    if (prefix_runner_) return Claims::from_the_start(chunks, threads, 1);
    // A search should end the sooner, the nearer the start it finds something.
    if (only_searches_) return Claims::from_the_start(chunks, threads, tuning::longest_claim);
    return {chunks, threads};
  }

  Worker begin(std::byte* memory, Job& job) const {
    const Arguments& arguments =
        stager_ ? stager_->begin(memory + 2 * states_bytes_, *job.arguments) : *job.arguments;
    return {memory, body_.begin(memory + body_home_, arguments), Tables::ThreadCounts(job.tables)};
  }

  void end(Worker& worker) const {
    worker.counts.flush();
    if (tiling_.past_cache) finish_streaming();
  }

  [[nodiscard]] bool has_found_all(const FoldState* states) const {
    return only_searches_ && std::all_of(states, states + pass_.folds.size(),
                                         [](const FoldState& state) { return state.max.key != 0; });
  }

  /// Looks at the first few elements, before any other thread is woken.
  bool is_found_at_once(std::byte* memory, Job& job) const {
    if (!only_searches_ || stager_) return false;
    Worker worker = begin(memory, job);
    body_.run(worker.body, {0, tuning::shortest_tile, 0, 1, 1}, job.states, Body::nothing,
              Body::nothing);
    return has_found_all(job.states);
  }

  void claim_chunks(std::byte* memory, Job& job, Claims& claims) const {
    Worker worker = begin(memory, job);
    claims.for_each([&](std::int64_t chunk) {
      FoldState* states = prefix_runner_ ? reinterpret_cast<FoldState*>(memory + states_bytes_)
                                         : states_of(*job.arguments, chunk);
      folder_.start(states);
      if (job.found.load(std::memory_order_relaxed)) return;
      const std::size_t length = run_chunk(worker, job, states, chunk);
      if (has_found_all(states)) job.found.store(true, std::memory_order_relaxed);
      if (prefix_runner_) take_turn(worker, job, states, chunk, length);
    });
    end(worker);
  }

  /// Gives how many results the prefix operation has.
  std::size_t run_chunk(Worker& worker, const Job& job, FoldState* states,
                        std::int64_t chunk) const {
    std::size_t length = 0;
    const auto take = [&](const Input* values, std::int64_t first, std::size_t n) {
      worker.counts.add(values, n);
      if (prefix_runner_)
        length = prefix_runner_->add(worker.memory + 2 * states_bytes_, length, values, first, n);
    };
    const auto run = [&](std::int64_t first, std::int64_t end) {
      body_.run(worker.body, {first, end, 0, 1, 1}, states, take, Body::nothing);
    };
    if (!stager_) {
      const std::int64_t first = chunk * job.chunk;
      run(first, first + std::min(job.chunk, job.count - first));
      return length;
    }
    const std::int64_t blocks = stager_->blocks();
    const std::int64_t chunks = pieces(job.count, job.chunk);
    for (std::int64_t i = blocks * chunk / chunks; i < blocks * (chunk + 1) / chunks; ++i) {
      const Block block = stager_->block(i);
      stager_->fill(worker.memory + 2 * states_bytes_, block);
      stager_->for_each_run(block, run);
      stager_->drain(worker.memory + 2 * states_bytes_, block, tiling_.past_cache);
      checkpoint();
    }
    return length;
  }

  /// Chunks are claimed in order, so the one that this waits for is already being worked on.
  void take_turn(const Worker& worker, Job& job, const FoldState* states, std::int64_t chunk,
                 std::size_t length) const {
    std::byte* own = worker.memory + 2 * states_bytes_;
    while (job.turn.load(std::memory_order_acquire) != chunk) {
      checkpoint();
      std::this_thread::yield();
    }
    const Carry carry =
        chunk == 0 ? prefix_runner_->first_carry(worker.body.uniform_values()) : job.carry;
    job.carry = prefix_runner_->next_carry(own, length, carry);
    folder_.merge(job.states, states);
    job.turn.store(chunk + 1, std::memory_order_release);
    prefix_runner_->write(own, length, carry, chunk * job.chunk, *job.arguments);
  }

  const Pass& pass_;
  Shape no_axes_;
  std::int64_t count_;
  bool only_searches_;
  Tiling tiling_;
  Folder folder_;
  Tables tables_;
  std::optional<PrefixRunner> prefix_runner_;
  std::optional<Stager> stager_;
  Body body_;
  TileProgram epilogue_;
  std::size_t states_bytes_;
  std::size_t body_home_;
  std::size_t memory_bytes_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_runner(const Pass& pass, std::optional<Isa> target) {
  return std::make_unique<PassRunner>(pass, target);
}

}  // namespace lanefold::cpu
