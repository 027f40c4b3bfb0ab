#pragma once

#include <utility>

namespace lanefold::detail {

/// The calling thread's own `T`; `Tag` tells several apart. Unlike a plain thread_local, it can
/// still be used by destructors and exit handlers, which get a new one that is never freed.
template <class T, class Tag = T>
T& per_thread() {
  thread_local T* object = nullptr;
  if (object == nullptr) [[unlikely]] {
    object = new T;
    struct Reaper {
      ~Reaper() { delete std::exchange(object, nullptr); }
    };
    thread_local const Reaper reaper;
  }
  return *object;
}

}  // namespace lanefold::detail
