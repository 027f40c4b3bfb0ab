#include "cpu/pass_runner.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <new>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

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
  thread_local std::vector<Line> lines;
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
        body_(pass, pass.shape, folder_, pace_),
        epilogue_(pass, no_axes_, folder_, {tile_padding, tile_padding, 0, false}),
        chunk_(static_cast<std::int64_t>(
            detail::round_up(count_ / tuning::most_chunks + 1, tuning::shortest_chunk))),
        chunks_(count_ == 0 ? 0 : (count_ - 1) / chunk_ + 1),
        helpers_(std::clamp<std::int64_t>(count_ / tuning::shortest_chunk, 1, thread_count()) - 1),
        states_bytes_(detail::round_up(pass.folds.size() * sizeof(FoldState), 64)),
        memory_bytes_(states_bytes_ + std::max(body_.memory_bytes(), epilogue_.memory_bytes())) {}

  [[nodiscard]] std::size_t scratch_bytes() const override {
    return chunks_ > 1 ? static_cast<std::size_t>(chunks_) * states_bytes_ : 0;
  }

  void launch(detail::Queue& /*queue*/, const Arguments& arguments) const override {
    [[maybe_unused]] const StandardArithmetic arithmetic;
    std::byte* memory = thread_memory(memory_bytes_);
    auto* states = reinterpret_cast<FoldState*>(memory);
    memory += states_bytes_;
    folder_.start(states);
    if (chunks_ == 1) {
      body_.begin(memory, arguments, nullptr);
      run_range(memory, arguments, states, 0, count_);
    } else if (chunks_ > 1) {
      Job job{this, &arguments};
      share_work(helpers_, claim_chunks, &job);
      for (std::int64_t chunk = 0; chunk < chunks_; ++chunk)
        folder_.merge(states, states_of(arguments, chunk));
    }
    if (pass_.epilogue.stores.empty()) return;
    epilogue_.begin(memory, arguments, states);
    epilogue_.run(memory, arguments, states, 0, 1);
  }

 private:
  struct Job {
    const PassRunner* runner;
    const Arguments* arguments;
    std::atomic<std::int64_t> next = 0;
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
      memory = thread_memory(self.memory_bytes_) + self.states_bytes_;
    } catch (const std::bad_alloc&) {
      return;  // a helper without memory leaves the work to the caller, which has its own
    }
    self.body_.begin(memory, *job.arguments, nullptr);
    for (std::int64_t chunk = job.next++; chunk < self.chunks_; chunk = job.next++) {
      FoldState* states = self.states_of(*job.arguments, chunk);
      const std::int64_t first = chunk * self.chunk_;
      self.folder_.start(states);
      self.run_range(memory, *job.arguments, states, first,
                     first + std::min(self.chunk_, self.count_ - first));
    }
    if (self.pace_.past_cache) finish_streaming();
  }

  void run_range(std::byte* memory, const Arguments& arguments, FoldState* states,
                 std::int64_t first, std::int64_t end) const {
    const std::int64_t row = pass_.shape[pass_.shape.rank() - 1];
    const bool by_rows = pass_.shape.rank() > 1 && row >= tuning::long_row;
    while (first < end) {
      const std::int64_t left = by_rows ? std::min(end - first, row - first % row) : end - first;
      std::size_t n = std::min(static_cast<std::size_t>(left), body_.tile());
      // Kernels work in the arrays themselves on whole blocks; only the rest is copied.
      if (n > tile_padding) n -= n % tile_padding;
      body_.run(memory, arguments, states, first, n);
      first += static_cast<std::int64_t>(n);
    }
  }

  const Pass& pass_;
  Shape no_axes_;
  std::int64_t count_;
  Pace pace_;
  Folder folder_;
  Tape body_;
  Tape epilogue_;
  std::int64_t chunk_;
  std::int64_t chunks_;
  std::size_t helpers_;
  std::size_t states_bytes_;
  std::size_t memory_bytes_;
};

}  // namespace

std::unique_ptr<detail::Kernel> make_pass_runner(const Pass& pass) {
  return std::make_unique<PassRunner>(pass);
}

}  // namespace lanefold::cpu
