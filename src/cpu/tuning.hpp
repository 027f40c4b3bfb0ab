// The sizes that the CPU back end is tuned with.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold::cpu::tuning {

/// A pass that touches more than this is taken to stream from memory.
inline constexpr std::int64_t cached_bytes = 1 << 20;
/// From memory, short tiles keep every operand's prefetches in flight. In cache, long tiles spread
/// the cost of starting each kernel.
inline constexpr std::size_t streaming_tile = 512;
inline constexpr std::size_t cached_tile = 2048;
inline constexpr std::size_t prefetch_bytes = 4096;
/// Outputs this large would only evict each other, so their stores bypass the cache.
inline constexpr std::int64_t uncached_store_bytes = 32 << 20;

/// Chunks are what threads claim. A second thread pays from two of the shortest.
inline constexpr std::int64_t shortest_chunk = 1 << 15;
inline constexpr std::int64_t most_chunks = 512;
/// Tiles stop at the ends of rows this long, so that kernels can read them where they are.
inline constexpr std::int64_t long_row = 256;

}  // namespace lanefold::cpu::tuning
