// Plain loops that move a workload's bytes and do next to nothing with them.
#include <cstring>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "cpu/prefetch.hpp"
#include "cpu/split.hpp"

namespace lanefold::bench {
namespace {

// GCC keeps a vector in memory if it is wider than the registers. Their width is this alignment.
using Vector =
    std::uint64_t __attribute__((vector_size(__BIGGEST_ALIGNMENT__), aligned(8), may_alias));
constexpr int vectors_in_line = 64 / sizeof(Vector);
struct Line {
  Vector vectors[vectors_in_line];
};

/// Reads `Streams` stretches of each input side by side: one core does not fill the memory's
/// queues from a single stretch on every processor.
template <int Inputs, int Streams, Prefetcher Prefetch = no_prefetch>
Sum read_lines(const Part& part) {
  const std::int64_t size = part.task.work.element_bytes();
  const std::int64_t first = part.begin * size / sizeof(Line);
  const std::int64_t length = part.n * size / sizeof(Line) / Streams;
  const Line* x = static_cast<const Line*>(part.task.x) + first;
  const Line* y = static_cast<const Line*>(part.task.y) + first;
  Vector seen{};
  for (std::int64_t i = 0; i < length; ++i) {
    Prefetch(x + i);
    if constexpr (Inputs == 2) Prefetch(y + i);
    Vector lines{};
    for (int stream = 0; stream < Streams; ++stream) {
      for (int k = 0; k < vectors_in_line; ++k) {
        lines ^= x[stream * length + i].vectors[k];
        if constexpr (Inputs == 2) lines ^= y[stream * length + i].vectors[k];
      }
    }
    seen ^= lines;
  }
  std::uint64_t bits = 0;
  for (std::size_t lane = 0; lane < sizeof seen / sizeof bits; ++lane) bits ^= seen[lane];
  return {static_cast<double>(bits)};
}

void copy_part(const Part& part) { std::memcpy(part.out(), part.x(), part.n * sizeof(float)); }

void add_part(const Part& part) {
  const float* __restrict x = part.x();
  const float* __restrict y = part.y();
  float* __restrict out = part.out();
  for (std::int64_t i = 0; i < part.n; ++i) out[i] = x[i] + y[i];
}

#ifdef __SSE__
template <int Inputs, Prefetcher Prefetch = no_prefetch>
void stream_part(const Part& part) {
  const float* x = part.x();
  const float* y = Inputs == 2 ? part.y() : x;
  float* out = part.out();
  for (std::int64_t line = 0, n = part.n; line < n; line += 16) {
    Prefetch(x + line);
    if constexpr (Inputs == 2) Prefetch(y + line);
    for (std::int64_t i = line; i < line + 16; i += 4)
      _mm_stream_ps(out + i, _mm_load_ps(x + i) + _mm_load_ps(y + i));
  }
  _mm_sfence();
}
#endif

/// Writes one element for each two that it reads.
void halve_part(const Part& part) {
  const float* __restrict x = part.x();
  float* __restrict out = part.task.out + part.begin / 2;
  const std::int64_t half = part.n / 2;
  for (std::int64_t i = 0; i < half; ++i) out[i] = x[i] + x[half + i];
}

}  // namespace

void add_floor(const Task& task, Cores cores, Contenders& contenders) {
  const auto add = [&](const char* name, auto kernel) {
    contenders.push_back(split(name, Role::floor, task, cores, kernel));
    contenders.back().results = no_results;
  };
  if (task.work.id == Work::copy_if) return add("copy half", halve_part);
  const bool two = task.work.inputs == 2;
#ifdef __SSE__
  if (task.work.stores) {
    add("stream", two ? stream_part<2> : stream_part<1>);
    add("stream",
        two ? stream_part<2, prefetch_interleaved> : stream_part<1, prefetch_interleaved>);
  }
#endif
  if (task.work.stores) return two ? add("add", add_part) : add("copy", copy_part);
  add("read", two ? read_lines<2, 1> : read_lines<1, 1>);
  add("read", two ? read_lines<2, 4> : read_lines<1, 4>);
  add("read",
      two ? read_lines<2, 1, prefetch_ahead<4096>> : read_lines<1, 1, prefetch_ahead<8192>>);
  add("read",
      two ? read_lines<2, 1, prefetch_interleaved> : read_lines<1, 1, prefetch_interleaved>);
}

}  // namespace lanefold::bench
