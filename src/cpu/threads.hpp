// A small thread pool that survives fork.
#pragma once

#include <cstddef>

namespace lanefold::cpu {

/// LANEFOLD_THREADS, or else the number of processors that the process may use. Fixed at first use.
int thread_count();

/// Calls `work(context)` on this thread and on up to `helpers` others, and returns when all those
/// calls have. Helpers that are busy or slow to wake do not take part, so each call must go on
/// until no work is left. `work` must not throw on a helper.
void share_work(std::size_t helpers, void (*work)(void*), void* context);

}  // namespace lanefold::cpu
