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

class ThreadPool {
 public:
  void run(std::size_t helpers, void (*work)(void*), void* context) {
    if (taken_.exchange(true)) return work(context);
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> turn(
        &taken_, [](std::atomic<bool>* taken) { *taken = false; });
    grow(helpers);
    {
      const std::lock_guard lock(mutex_);
      work_ = work;
      context_ = context;
      seats_ = helpers;
    }
    called_.notify_all();
    try {
      work(context);
      seats_ = 0;
      while (!helpers_finish()) detail::poll_interrupt();
    } catch (...) {
      seats_ = 0;
      abandoned_ = true;
      while (!helpers_finish()) continue;
      abandoned_ = false;
      throw;
    }
  }

 private:
  /// Waits a while for that.
  bool helpers_finish() {
    const auto finished = [this] { return working_ == 0; };
    linger(finished);
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, std::chrono::milliseconds(10), finished);
  }

  void grow(std::size_t wanted) {
    try {
      for (; started_ < wanted; ++started_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The results do not depend on how many threads there are.
    }
  }

  [[noreturn]] void serve() {
    abandoned = &abandoned_;
    for (;;) {
      linger([this] { return seats_ > 0; });
      std::unique_lock lock(mutex_);
      called_.wait(lock, [this] {
        std::size_t free = seats_;
        return free > 0 && seats_.compare_exchange_strong(free, free - 1);
      });
      ++working_;
      lock.unlock();
      try {
        work_(context_);
      } catch (const Abandoned&) {
        // The caller has the reason.
      }
      lock.lock();
      seats_ = 0;  // there is no work left
      if (--working_ == 0) finished_.notify_one();
    }
  }

  /// Whether a caller has the helpers. Not a mutex, as that caller's work may come here again.
  std::atomic<bool> taken_ = false;
  std::size_t started_ = 0;
  std::atomic<bool> abandoned_ = false;

  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable finished_;
  void (*work_)(void*) = nullptr;
  void* context_ = nullptr;
  std::atomic<std::size_t> seats_ = 0;
  std::atomic<std::size_t> working_ = 0;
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

void checkpoint() {
  if (abandoned == nullptr) return detail::poll_interrupt();
  if (abandoned->load(std::memory_order_relaxed)) throw Abandoned{};
}

void share_work(std::size_t helpers, void (*work)(void*), void* context) {
  if (helpers == 0) return work(context);
  pool->run(helpers, work, context);
}

}  // namespace lanefold::cpu
