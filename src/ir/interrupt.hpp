// Leaving a long evaluation on the CPU early, and evaluating from within the check that decides it.
#pragma once

#include <deque>

#include "ir/per_thread.hpp"

namespace lanefold::detail {

/// Throws to end the evaluation, or returns to let it go on.
using InterruptCheck = void (*)();

/// Sets the calling thread's check, which may be null, and gives the one before.
InterruptCheck exchange_interrupt_check(InterruptCheck check);

/// Calls this thread's check, if it has one and some tens of milliseconds of work have passed.
void poll_interrupt();

/// How many checks this thread is inside. Each has an evaluation suspended beneath it.
std::size_t suspended_calls();

/// `per_thread`, for what is in use throughout an evaluation. A check may evaluate too, as a signal
/// handler of Python's can, and then gets another `T`.
template <class T, class Tag = T>
T& per_call() {
  const std::size_t depth = suspended_calls();
  if (depth == 0) [[likely]]
    return per_thread<T, Tag>();
  auto& nested = per_thread<std::deque<T>, Tag>();
  while (nested.size() < depth) nested.emplace_back();
  return nested[depth - 1];
}

}  // namespace lanefold::detail
