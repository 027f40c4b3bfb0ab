#include "backends/cpu/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "backends/cpu/quota.hpp"
#include "ir/fail.hpp"
#include "ir/interrupt.hpp"

namespace lanefold::cpu {
namespace {

constexpr int max_threads = 4096;

/// Waits a moment for `ready`. Waking a sleeper takes about as long, and calls often come in runs.
template <class Test>
void linger(const Test& ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

/// What takes a helper out of work that its caller has left.
struct Abandoned {};

/// On a helper, whether that is so.
thread_local const std::atomic<bool>* abandoned = nullptr;

thread_local std::size_t own_number = 0;

/// Helpers come and go without a lock. They all do so at once, and those that met at a mutex would
/// sleep and wake one after another.
class ThreadPool {
 public:
  void run(std::size_t helpers, void (*work)(void*), void* context) {
    if (taken_.exchange(true)) return work(context);
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> turn(
        &taken_, [](std::atomic<bool>* taken) { *taken = false; });
    grow(helpers);
    work_ = work;
    context_ = context;
    last_called_ = helpers;
    state_ = helpers * invited;
    ++calls_;
    calls_.notify_all();
    try {
      work(context);
      close();
      while (!helpers_finish()) detail::poll_interrupt();
    } catch (...) {
      close();
      abandoned_ = true;
      while (!helpers_finish()) continue;
      abandoned_ = false;
      throw;
    }
  }

 private:
  static constexpr std::uint64_t invited = std::uint64_t{1} << 32;

  /// Lets no more helpers join the current call.
  void close() { state_ &= invited - 1; }

  bool join() {
    for (std::uint64_t seen = state_; own_number <= seen / invited;) {
      if (state_.compare_exchange_weak(seen, seen + 1)) return true;
    }
    return false;
  }

  void leave() {
    close();  // there is no work left
    if (--state_ > 0) return;
    const std::lock_guard lock(mutex_);
    finished_.notify_one();
  }

  /// Waits a while for that.
  bool helpers_finish() {
    const auto finished = [this] { return state_ == 0; };
    linger(finished);
    if (finished()) return true;
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, std::chrono::milliseconds(10), finished);
  }

  void grow(std::size_t wanted) {
    try {
      for (; started_ < wanted; ++started_)
        std::thread([this, number = started_ + 1] { serve(number); }).detach();
    } catch (const std::system_error&) {
      // The results do not depend on how many threads there are.
    }
  }

  [[noreturn]] void serve(std::size_t number) {
    own_number = number;
    abandoned = &abandoned_;
    for (;;) {
      const int call = calls_;
      if (join()) {
        try {
          work_(context_);
        } catch (const Abandoned&) {
          // The caller has the reason.
        }
        leave();
      }
      if (number <= last_called_) linger([this, call] { return calls_ != call; });
      calls_.wait(call);
    }
  }

  /// The highest number that may still join, times `invited`, plus how many helpers are at work.
  alignas(64) std::atomic<std::uint64_t> state_ = 0;
  void (*work_)(void*) = nullptr;
  void* context_ = nullptr;
  std::mutex mutex_;

  // Waiting helpers read this line all the time, so it is apart from what the others write.
  alignas(64) std::atomic<int> calls_ = 0;
  std::atomic<bool> abandoned_ = false;
  /// The helpers of the latest call. One that came too late for it still stays awake for the next.
  std::atomic<std::size_t> last_called_ = 0;
  std::condition_variable finished_;

  std::size_t started_ = 0;
  /// Whether a caller has the helpers. Not a mutex, as that caller's work may come here again.
  std::atomic<bool> taken_ = false;
};

// Never destroyed, as its threads never end. A forked child has none of them, and starts afresh.
ThreadPool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] { pool = new ThreadPool; });
  return new ThreadPool;
}();

int choose_thread_count() {
  const char* setting = std::getenv("LANEFOLD_THREADS");
  if (setting == nullptr || *setting == '\0') {
    cpu_set_t allowed;
    const int processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                               ? CPU_COUNT(&allowed)
                               : static_cast<int>(std::thread::hardware_concurrency());
    return std::min(processors, processor_quota().value_or(processors));
  }
  const std::string_view text(setting);
  int count = 0;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 1 ||
      count > max_threads) {
    detail::fail(ErrorCode::invalid_argument, "LANEFOLD_THREADS is \"", text,
                 "\"; use a whole number from 1 to ", max_threads);
  }
  return count;
}

}  // namespace

int thread_count() {
  // The guard of a static variable could be held during a fork.
  static constinit std::atomic<int> count = 0;
  if (int unset = 0; count == 0) count.compare_exchange_strong(unset, choose_thread_count());
  return count;
}

std::size_t thread_number() { return own_number; }

void checkpoint() {
  if (abandoned == nullptr) return detail::poll_interrupt();
  if (abandoned->load(std::memory_order_relaxed)) throw Abandoned{};
}

void share_work(std::size_t helpers, void (*work)(void*), void* context) {
  if (helpers == 0) return work(context);
  pool->run(helpers, work, context);
}

}  // namespace lanefold::cpu
