// What a thread needs to work on a pass.
#pragma once

#include <algorithm>
#include <array>
#include <new>
#include <vector>

#include "backends/cpu/standard_arithmetic.hpp"
#include "backends/cpu/threads.hpp"
#include "backends/cpu/tuning.hpp"
#include "ir/interrupt.hpp"

namespace lanefold::cpu {

/// This thread's memory for tiles. It stays valid until the next call.
inline std::byte* thread_memory(std::size_t bytes) {
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };
  auto& lines = detail::per_call<std::vector<Line>>();
  if (lines.size() * sizeof(Line) < bytes) lines.resize(bytes / sizeof(Line) + 1);
  return reinterpret_cast<std::byte*>(lines.data());
}

/// How many other threads pay for this many elements.
inline std::size_t helpers_for(std::int64_t count) {
  return std::clamp<std::int64_t>(count / tuning::shortest_chunk, 1, thread_count()) - 1;
}

/// `share_work`, where each `work(memory)` has standard arithmetic and its thread's memory.
template <class Work>
void work_with_memory(std::size_t helpers, std::size_t bytes, const Work& work) {
  thread_memory(bytes);
  auto own = [bytes, &work] {
    const StandardArithmetic arithmetic;
    std::byte* memory = nullptr;
    try {
      memory = thread_memory(bytes);
    } catch (const std::bad_alloc&) {
      return;  // a helper without memory leaves the work to the caller, which has its own
    }
    work(memory);
  };
  share_work(helpers, own);
}

}  // namespace lanefold::cpu
