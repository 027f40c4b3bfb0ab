#include "ir/interrupt.hpp"

#include <chrono>
#include <ctime>
#include <memory>

namespace lanefold::detail {
namespace {

/// A check may have to wait for a lock: Python's takes up to 5 ms.
constexpr std::chrono::milliseconds between_checks{50};

struct Watch {
  InterruptCheck check = nullptr;
  std::chrono::nanoseconds due{};  ///< zero until the work has begun
  std::size_t suspended = 0;
};

thread_local Watch watch;

/// Good to a few milliseconds, and several times cheaper than `steady_clock`.
std::chrono::nanoseconds coarse_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

InterruptCheck exchange_interrupt_check(InterruptCheck check) {
  watch.due = {};
  return std::exchange(watch.check, check);
}

void poll_interrupt() {
  Watch& own = watch;
  if (own.check == nullptr) return;
  const std::chrono::nanoseconds now = coarse_now();
  if (own.due == std::chrono::nanoseconds::zero()) own.due = now + between_checks;
  if (now < own.due) return;
  ++own.suspended;
  const std::unique_ptr<Watch, void (*)(Watch*)> resume(&own, [](Watch* w) { --w->suspended; });
  own.check();
  own.due = coarse_now() + between_checks;
}

std::size_t suspended_calls() { return watch.suspended; }

}  // namespace lanefold::detail
