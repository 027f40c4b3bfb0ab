#include "cpu/pass_runner.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>
#include <thread>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "core/per_thread.hpp"
#include "cpu/chainer.hpp"
#include "cpu/tape.hpp"
#include "cpu/threads.hpp"
#include "cpu/tuning.hpp"
#include "plan/axes.hpp"

namespace lanefold::cpu {
namespace {

using detail::Arguments;
using detail::Pass;

/// Rounds to nearest, keeps subnormals and traps nothing, whatever the calling program has set.
class StandardArithmetic {
#ifdef __SSE__
 public:
  StandardArithmetic() {
    if (differs()) _mm_setcsr(standard);
  }
  ~StandardArithmetic() {
    if (differs()) _mm_setcsr(callers_);
  }

 private:
  static constexpr unsigned standard = 0x1f80;
  static constexpr unsigned status_flags = 0x3f;
  [[nodiscard]] bool differs() const { return (callers_ & ~status_flags) != standard; }
  unsigned callers_ = _mm_getcsr();
#endif
};

/// This thread's memory for tiles. It stays valid until the next call.
std::byte* thread_memory(std::size_t bytes) {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  auto& lines = detail::per_thread<std::vector<Line>>();
  if (lines.size() * sizeof(Line) < bytes) lines.resize(bytes / sizeof(Line) + 1);
  return reinterpret_cast<std::byte*>(lines.data());
}

Pace pace_of(const Pass& pass) {
  const auto bytes = [&pass](const detail::Operand& operand) {
    return is_uniform(operand)
               ? 0.0
               : static_cast<double>(pass.count()) * static_cast<double>(itemsize(operand.type));
  };
  double touched = 0;
  double stored = 0;
  std::size_t widest = 1;
  for (const detail::Operand& operand : pass.body.operands) {
    touched += bytes(operand);
    widest = std::max(widest, itemsize(operand.type));
  }
  for (const detail::Store& store : pass.body.stores)
    stored += bytes(pass.body.operands[store.operand]);
  const auto tile = [widest](std::size_t bytes_per_tile) {
    return std::min(std::bit_floor(std::max(bytes_per_tile / widest, tuning::shortest_tile)),
                    max_tile);
  };
  const std::size_t lone = tile(tuning::lone_tile_bytes);
  if (touched <= tuning::cached_bytes) return {tile(tuning::cached_tile_bytes), lone, 0, false};
  return {tile(tuning::streaming_tile_bytes), lone, tuning::prefetch_bytes,
          stored >= tuning::uncached_store_bytes && !pass.in_place};
}

class PassRunner final : public detail::Kernel {
 public:
  explicit PassRunner(const Pass& pass)
      : pass_(pass),
        count_(pass.count()),
        pace_(pace_of(pass)),
        folder_(pass),
        chainer_(pass.chain ? std::make_optional<Chainer>(pass) : std::nullopt),
        body_(pass, pass.shape, folder_, pace_),
        epilogue_(pass, no_axes_, folder_, {tile_padding, tile_padding, 0, false}),
        chunk_(static_cast<std::int64_t>(
            chainer_ ? tuning::chain_chunk
                     : detail::round_up(count_ / tuning::most_chunks + 1, tuning::shortest_chunk))),
        chunks_(count_ == 0 ? 0 : (count_ - 1) / chunk_ + 1),
        helpers_(std::clamp<std::int64_t>(count_ / tuning::shortest_chunk, 1, thread_count()) - 1),
        states_bytes_(detail::round_up(pass.folds.size() * sizeof(FoldState), 64)),
        tape_home_(2 * states_bytes_ + (chainer_ ? chainer_->memory_bytes() : 0)),
        memory_bytes_(tape_home_ + std::max(body_.memory_bytes(), epilogue_.memory_bytes())) {}

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return chunks_ > 1 && !chainer_ ? static_cast<std::size_t>(chunks_) * states_bytes_ : 0;
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    [[maybe_unused]] const StandardArithmetic arithmetic;
    std::byte* memory = thread_memory(memory_bytes_);
    Job job{this, &arguments, reinterpret_cast<FoldState*>(memory)};
    folder_.start(job.states);
    if (chunks_ == 1 && !chainer_) {
      body_.begin(memory + tape_home_, arguments);
      run_chunk(memory, arguments, job.states, 0);
    } else if (chunks_ > 0) {
      share_work(helpers_, claim_chunks, &job);
      for (std::int64_t chunk = 0; chunk < chunks_ && !chainer_; ++chunk) {
        folder_.merge(job.states, states_of(arguments, chunk));
      }
    }
    if (pass_.epilogue.stores.empty()) return;
    epilogue_.begin(memory + tape_home_, arguments, job.states, job.carry);
    epilogue_.store(memory + tape_home_, arguments, 0, 1);
  }

 private:
  // A thread's memory holds the pass's states, a chunk's states, the chain's memory and the tape's.
  struct Job {
    const PassRunner* runner;
    const Arguments* arguments;
    FoldState* states;
    std::atomic<std::int64_t> next = 0;
    /// The chunk that may use `carry` and `states`, in a pass with a chain.
    std::atomic<std::int64_t> turn = 0;
    std::uint64_t carry = 0;
  };

  [[nodiscard]] FoldState* states_of(const Arguments& arguments, std::int64_t chunk) const {
    return reinterpret_cast<FoldState*>(arguments.scratch +
                                        static_cast<std::size_t>(chunk) * states_bytes_);
  }

  static void claim_chunks(void* context) noexcept {
    Job& job = *static_cast<Job*>(context);
    const PassRunner& self = *job.runner;
    [[maybe_unused]] const StandardArithmetic arithmetic;
    std::byte* memory = nullptr;
    try {
      memory = thread_memory(self.memory_bytes_);
    } catch (const std::bad_alloc&) {
      return;  // a helper without memory leaves the work to the caller, which has its own
    }
    self.body_.begin(memory + self.tape_home_, *job.arguments);
    for (std::int64_t chunk = job.next++; chunk < self.chunks_; chunk = job.next++) {
      FoldState* states = self.chainer_ ? reinterpret_cast<FoldState*>(memory + self.states_bytes_)
                                        : self.states_of(*job.arguments, chunk);
      self.folder_.start(states);
      const std::size_t length = self.run_chunk(memory, *job.arguments, states, chunk);
      if (self.chainer_) self.take_turn(memory, job, states, chunk, length);
    }
    if (self.pace_.past_cache) finish_streaming();
  }

  /// Gives how many results the chain has.
  std::size_t run_chunk(std::byte* memory, const Arguments& arguments, FoldState* states,
                        std::int64_t chunk) const {
    std::byte* tape = memory + tape_home_;
    const std::int64_t row = pass_.shape[pass_.shape.rank() - 1];
    const bool by_rows = pass_.shape.rank() > 1 && row >= tuning::long_row;
    std::int64_t first = chunk * chunk_;
    const std::int64_t end = first + std::min(chunk_, count_ - first);
    std::size_t length = 0;
    while (first < end) {
      const std::int64_t left = by_rows ? std::min(end - first, row - first % row) : end - first;
      std::size_t n = std::min(static_cast<std::size_t>(left), body_.tile());
      // Kernels work in the arrays themselves on whole blocks; only the rest is copied.
      if (n > tile_padding) n -= n % tile_padding;
      body_.compute(tape, arguments, states, first, n);
      if (chainer_)
        length = chainer_->add(memory + 2 * states_bytes_, length, Tape::values_in(tape), n);
      body_.store(tape, arguments, first, n);
      first += static_cast<std::int64_t>(n);
    }
    return length;
  }

  /// Chunks are claimed in order, so the one that this waits for is already being worked on.
  void take_turn(std::byte* memory, Job& job, const FoldState* states, std::int64_t chunk,
                 std::size_t length) const {
    std::byte* own = memory + 2 * states_bytes_;
    while (job.turn.load(std::memory_order_acquire) != chunk) std::this_thread::yield();
    const std::uint64_t carry =
        chunk == 0 ? chainer_->first_carry(Tape::values_in(memory + tape_home_)) : job.carry;
    job.carry = chainer_->next_carry(own, length, carry);
    folder_.merge(job.states, states);
    job.turn.store(chunk + 1, std::memory_order_release);
    chainer_->write(own, length, carry, chunk * chunk_, *job.arguments);
  }

  const Pass& pass_;
  Shape no_axes_;
  std::int64_t count_;
  Pace pace_;
  Folder folder_;
  std::optional<Chainer> chainer_;
  Tape body_;
  Tape epilogue_;
  std::int64_t chunk_;
  std::int64_t chunks_;
  std::size_t helpers_;
  std::size_t states_bytes_;
  std::size_t tape_home_;
  std::size_t memory_bytes_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_runner(const Pass& pass) {
  return std::make_unique<PassRunner>(pass);
}

}  // namespace lanefold::cpu
