// The ways in which a floor's loop may prefetch. Which is fastest depends on the processor.
#pragma once

#include <cstdint>

namespace lanefold::bench {

/// Each is called for every cache line that is read, in order.
using Prefetcher = void (*)(const void* line);

inline void no_prefetch(const void* /*line*/) {}

template <int Bytes>
void prefetch_ahead(const void* line) {
  __builtin_prefetch(static_cast<const char*>(line) + Bytes, 0, 2);
}

/// Fetches the next block of four pages, a line from each page in turn.
inline void prefetch_interleaved(const void* line) {
  constexpr std::uintptr_t page = 4096;
  constexpr std::uintptr_t block = 4 * page;
  const auto address = reinterpret_cast<std::uintptr_t>(line);
  const std::uintptr_t number = address % block / 64;
  __builtin_prefetch(reinterpret_cast<const void*>((address / block + 1) * block +
                                                   number % 4 * page + number / 4 * 64));
}

}  // namespace lanefold::bench
