// A small thread pool that survives fork.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold::cpu {

/// LANEFOLD_THREADS, or else as many as the process's affinity and quota allow. Fixed at first use.
int thread_count();

/// A helper keeps one number, from 1 up, for life. Every other thread has 0.
std::size_t thread_number();

/// Calls `work(context)` on this thread and on the first `helpers` helpers, and returns when all
/// those calls have. Helpers that are busy or slow to wake do not take part, so each call must go
/// on until no work is left. On a helper, only `checkpoint` may throw. If `work` throws on this
/// thread, the helpers leave at their next checkpoint.
void share_work(std::size_t helpers, void (*work)(void*), void* context);
template <class Work>
void share_work(std::size_t helpers, Work& work) {
  share_work(
      helpers, [](void* context) { (*static_cast<Work*>(context))(); }, &work);
}

/// Throws if the work that this thread takes part in is interrupted.
void checkpoint();

/// The same, once in some microseconds of a walk that has just gone from `first` to `next`.
inline void checkpoint(std::int64_t first, std::int64_t next) {
  if ((first ^ next) >> 14 != 0) [[unlikely]]
    checkpoint();
}

}  // namespace lanefold::cpu
