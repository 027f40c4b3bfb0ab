#pragma once

#include <pthread.h>

#include <atomic>

namespace lanefold::gpu {

/// Knows whether this process was forked after it began to load the driver that is an `Api`. The
/// child must then leave the driver alone, and every lock that goes with it: the thread that held
/// one is not there to release it.
template <class Api>
class ForkGuard {
 public:
  static bool is_inherited() { return inherited_; }

  /// What `load` gave at its first success. Call it only if the driver is not inherited.
  static const Api& loaded(Api (*load)()) {
    if (const Api* known = api_.load(std::memory_order_acquire)) return *known;
    // Unlike the guard of a static variable, this starts again in a forked child.
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] {
      pthread_atfork(nullptr, nullptr, [] { inherited_ = inherited_ || starts_ > 0; });
    });
    ++starts_;
    try {
      static const Api api = load();
      api_.store(&api, std::memory_order_release);
      return api;
    } catch (...) {
      --starts_;
      throw;
    }
  }

 private:
  static inline std::atomic<const Api*> api_ = nullptr;
  static inline std::atomic<int> starts_ = 0;  ///< those that have not failed
  static inline bool inherited_ = false;
};

}  // namespace lanefold::gpu
