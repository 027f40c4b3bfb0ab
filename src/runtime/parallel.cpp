#include "lanefold/algorithm/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "backends/cpu/threads.hpp"

namespace lanefold::detail {
namespace {

/// Tasks start in order, so the lowest that throws has always started.
class Tasks {
 public:
  Tasks(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task)
      : count_(count), task_(task), failed_at_(count) {}

  void work() {
    for (std::ptrdiff_t i = next_++; i < count_; i = next_++) {
      try {
        task_(i);
      } catch (...) {
        next_ = count_;
        const std::lock_guard lock(mutex_);
        if (i > failed_at_) return;
        failed_at_ = i;
        failure_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::ptrdiff_t count_;
  const std::function<void(std::ptrdiff_t)>& task_;
  std::atomic<std::ptrdiff_t> next_ = 0;

  std::mutex mutex_;
  std::ptrdiff_t failed_at_;
  std::exception_ptr failure_;
};

}  // namespace

void parallel_for(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& task) {
  Tasks tasks(count, task);
  const std::ptrdiff_t threads = std::clamp<std::ptrdiff_t>(count, 1, cpu::thread_count());
  cpu::share_work(
      threads - 1, [](void* all) { static_cast<Tasks*>(all)->work(); }, &tasks);
  tasks.rethrow();
}

}  // namespace lanefold::detail
