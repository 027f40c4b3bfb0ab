#include "backends/cpu/run/pass_runner.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

#include "backends/cpu/fold/folder.hpp"
#include "backends/cpu/interpreter/finite_tile_program.hpp"
#include "backends/cpu/run/tile_program.hpp"
#include "backends/cpu/run/worker.hpp"
#include "backends/cpu/scan/prefix_runner.hpp"
#include "backends/cpu/table/tables.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

class PassRunner final : public detail::Kernel {
 public:
  explicit PassRunner(const Pass& pass)
      : pass_(pass),
        count_(pass.count()),
        tiling_(tiling_of(pass)),
        folder_(pass),
        tables_(pass, helpers_for(count_) + 1),
        prefix_runner_(pass.prefix ? std::make_optional<PrefixRunner>(pass, tiling_.past_cache)
                                   : std::nullopt),
        body_(pass, pass.body, pass.shape, tables_.readers(folder_.readers()), tiling_),
        epilogue_(pass, pass.epilogue, no_axes_, {}, {tile_padding, tile_padding, 0, false}),
        chunk_(static_cast<std::int64_t>(
            prefix_runner_ ? tuning::prefix_chunk
                           : detail::round_up(count_ / most_chunks() + 1, tuning::shortest_chunk))),
        chunks_(count_ == 0 ? 0 : (count_ - 1) / chunk_ + 1),
        helpers_(helpers_for(count_)),
        states_bytes_(detail::round_up(folder_.slots() * sizeof(FoldState), 64)),
        tile_program_home_(2 * states_bytes_ +
                           (prefix_runner_ ? prefix_runner_->memory_bytes() : 0)),
        finite_home_(tile_program_home_ + std::max(body_.memory_bytes(), epilogue_.memory_bytes())),
        memory_bytes_(finite_home_) {
    if (auto rest = detail::assume_finite(pass); rest && count_ >= tuning::fewest_probed)
      memory_bytes_ += finite_.emplace(std::move(*rest), tiling_).tile_program.memory_bytes();
  }

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return saved_bytes() + tables_.scratch_bytes();
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    [[maybe_unused]] const StandardArithmetic arithmetic;
    std::byte* memory = thread_memory(memory_bytes_);
    Job job{&arguments,
            reinterpret_cast<FoldState*>(memory),
            {tables_, arguments,
             tables_.scratch_bytes() > 0 ? arguments.scratch + saved_bytes() : nullptr}};
    folder_.start(job.states);
    if (chunks_ == 1 && !prefix_runner_) {
      begin(memory, arguments);
      Tables::ThreadCounts counts(job.tables);
      run_chunk(memory, arguments, job.states, counts, 0);
      counts.flush();
    } else if (chunks_ > 0) {
      work_with_memory(helpers_, memory_bytes_, [&](std::byte* own) { claim_chunks(own, job); });
      for (std::int64_t chunk = 0; chunk < chunks_ && !prefix_runner_; ++chunk) {
        folder_.merge(job.states, states_of(arguments, chunk));
      }
    }
    folder_.finish(job.states, arguments, no_axes_, 0);
    if (pass_.epilogue.stores.empty()) return;
    const auto read = [this, &job](const detail::Instruction& result, std::byte* out) {
      if (result.prim != detail::Prim::kept) return folder_.read(job.states, result, out);
      std::memcpy(out, &job.carry.bits, sizeof job.carry.bits);
    };
    epilogue_.begin(memory + tile_program_home_, arguments, std::cref(read));
    epilogue_.store(memory + tile_program_home_, arguments, 0, 1);
  }

 private:
  // A thread's memory holds the pass's states, a chunk's states, the prefix operation's memory and
  // the tile programs'.
  struct Job {
    const Arguments* arguments;
    FoldState* states;
    Tables::Run tables;
    std::atomic<std::int64_t> next = 0;
    /// The chunk that may use `carry` and `states`, in a pass with a prefix operation.
    std::atomic<std::int64_t> turn = 0;
    Carry carry{};
  };

  /// Of the chunks' states, which come first in the scratch.
  [[nodiscard]] std::size_t saved_bytes() const {
    return chunks_ > 1 && !prefix_runner_ ? static_cast<std::size_t>(chunks_) * states_bytes_ : 0;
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

  void begin(std::byte* memory, const Arguments& arguments) const {
    body_.begin(memory + tile_program_home_, arguments);
    if (finite_) finite_->tile_program.begin(memory + finite_home_, arguments);
  }

  static Lag lag_at(std::int64_t first) { return {1, first == 0 ? 1U : 0U}; }

  void claim_chunks(std::byte* memory, Job& job) const {
    begin(memory, *job.arguments);
    Tables::ThreadCounts counts(job.tables);
    for (std::int64_t chunk = job.next++; chunk < chunks_; chunk = job.next++) {
      FoldState* states = prefix_runner_ ? reinterpret_cast<FoldState*>(memory + states_bytes_)
                                         : states_of(*job.arguments, chunk);
      folder_.start(states);
      const std::size_t length = run_chunk(memory, *job.arguments, states, counts, chunk);
      if (prefix_runner_) take_turn(memory, job, states, chunk, length);
    }
    counts.flush();
    if (tiling_.past_cache) finish_streaming();
  }

  /// Gives how many results the prefix operation has.
  std::size_t run_chunk(std::byte* memory, const Arguments& arguments, FoldState* states,
                        Tables::ThreadCounts& counts, std::int64_t chunk) const {
    std::int64_t first = chunk * chunk_;
    const std::int64_t end = first + std::min(chunk_, count_ - first);
    if (!finite_) return run_tiles(memory, arguments, states, counts, first, end);
    std::byte* tile_program = memory + finite_home_;
    while (first < end) {
      const std::size_t n = finite_->tile_program.tile_at(first, end, first == 0);
      const std::int64_t next = first + static_cast<std::int64_t>(n);
      finite_->tile_program.compute(tile_program, arguments, first, n, lag_at(first));
      if (finite_->holds(TileProgram::values_in(tile_program), n)) {
        finite_->folder.add(states, TileProgram::values_in(tile_program), first, n);
        finite_->tile_program.store(tile_program, arguments, first, n);
      } else {
        run_tiles(memory, arguments, states, counts, first, next);
      }
      checkpoint(std::exchange(first, next), next);
    }
    return 0;
  }

  std::size_t run_tiles(std::byte* memory, const Arguments& arguments, FoldState* states,
                        Tables::ThreadCounts& counts, std::int64_t first, std::int64_t end) const {
    std::byte* tile_program = memory + tile_program_home_;
    std::size_t length = 0;
    while (first < end) {
      const std::size_t n = body_.tile_at(first, end, first == 0);
      body_.compute(tile_program, arguments, first, n, lag_at(first));
      folder_.add(states, TileProgram::values_in(tile_program), first, n);
      counts.add(TileProgram::values_in(tile_program), n);
      if (prefix_runner_)
        length = prefix_runner_->add(memory + 2 * states_bytes_, length,
                                     TileProgram::values_in(tile_program), n);
      body_.store(tile_program, arguments, first, n);
      checkpoint(first, first + static_cast<std::int64_t>(n));
      first += static_cast<std::int64_t>(n);
    }
    return length;
  }

  /// Chunks are claimed in order, so the one that this waits for is already being worked on.
  void take_turn(std::byte* memory, Job& job, const FoldState* states, std::int64_t chunk,
                 std::size_t length) const {
    std::byte* own = memory + 2 * states_bytes_;
    while (job.turn.load(std::memory_order_acquire) != chunk) {
      checkpoint();
      std::this_thread::yield();
    }
    const Carry carry =
        chunk == 0
            ? prefix_runner_->first_carry(TileProgram::values_in(memory + tile_program_home_))
            : job.carry;
    job.carry = prefix_runner_->next_carry(own, length, carry);
    folder_.merge(job.states, states);
    job.turn.store(chunk + 1, std::memory_order_release);
    prefix_runner_->write(own, length, carry, chunk * chunk_, *job.arguments);
  }

  const Pass& pass_;
  Shape no_axes_;
  std::int64_t count_;
  Tiling tiling_;
  Folder folder_;
  Tables tables_;
  std::optional<PrefixRunner> prefix_runner_;
  TileProgram body_;
  TileProgram epilogue_;
  std::optional<FiniteTileProgram> finite_;
  std::int64_t chunk_;
  std::int64_t chunks_;
  std::size_t helpers_;
  std::size_t states_bytes_;
  std::size_t tile_program_home_;
  std::size_t finite_home_;
  std::size_t memory_bytes_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_runner(const Pass& pass) {
  return std::make_unique<PassRunner>(pass);
}

}  // namespace lanefold::cpu
