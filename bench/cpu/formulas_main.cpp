// Times everyday formulas beside the floor and a hand-written loop, on lanefold's number of
// threads.
//
// Usage: lanefold_bench_formulas [PART_OF_A_NAME]
#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <thread>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cpu/formulas.hpp"
#include "cpu/prefetch.hpp"
#include "measure.hpp"

namespace lanefold::bench {
namespace {

constexpr std::int64_t small_size = 1 << 12;
constexpr int usual_turns = 9;

using Work = std::function<double(std::int64_t begin, std::int64_t end)>;

Operands operands_of(const Formula& formula, std::int64_t elements) {
  Operands all;
  for (const DType type : formula.types) {
    const std::int64_t n = formula.length(all.size(), elements);
    const int parts = detail::is_pair(type) ? 2 : 1;
    const AnyExpr index = cast(iota({n * parts}), DType::uint64) + 1000003 * all.size();
    const AnyExpr mixed = index * 0x9E3779B97F4A7C15U;
    const AnyExpr bits = ((mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93U) >> 57;
    const AnyArray& array = all.emplace_back(Device(), type, Shape{n});
    run(into(AnyArray::borrow(array.data(), detail::part_of(type), {n * parts}),
             cast(cast(maximum(bits, 1), DType::uint8), detail::part_of(type))));
  }
  return all;
}

/// The sum of `work` over equal parts, which start at multiples of 4,096.
double in_parallel(std::int64_t n, const Work& work) {
  if (n == small_size) return work(0, n);
  const std::int64_t parts = tbb::this_task_arena::max_concurrency();
  const auto start = [=](std::int64_t part) { return n / small_size * part / parts * small_size; };
  return tbb::parallel_reduce(
      tbb::blocked_range<std::int64_t>(0, parts), 0.0,
      [&](const auto& range, double sum) {
        return sum + work(start(range.begin()), start(range.end()));
      },
      std::plus(), tbb::static_partitioner());
}

/// Moves the formula's bytes, those of 64 elements at a time. It leaves out an operand that has
/// less than a cache line for those.
template <Prefetcher Prefetch, bool Streams>
double move_bytes(const Formula& formula, const Operands& x, std::int64_t begin, std::int64_t end) {
  using Vector = long long __attribute__((vector_size(16), may_alias));
  using Wide = long long __attribute__((vector_size(__BIGGEST_ALIGNMENT__), may_alias));
  std::array<std::pair<char*, std::int64_t>, 8> arrays{};
  for (std::size_t k = 0; k < x.size(); ++k)
    arrays.at(k) = {static_cast<char*>(x[k].data()),
                    formula.length(k, 64) * itemsize(x[k].dtype()) / 64};
  Wide seen{};
  for (std::int64_t i = begin; i < end; i += 64) {
    for (std::size_t k = x.size(); k-- > 0;) {
      const auto [base, size] = arrays[k];
      for (char* line = base + i * size; line < base + (i + 64) * size; line += 64) {
        auto* wide = reinterpret_cast<Wide*>(line);
        if (k >= formula.written || k < formula.updated) {
          Prefetch(line);
          for (std::size_t j = 0; j < 64 / sizeof(Wide); ++j) seen ^= wide[j];
          if (k < formula.updated) *reinterpret_cast<volatile char*>(line) = *line;
        } else if constexpr (Streams) {
#ifdef __SSE2__
          for (int j = 0; j < 4; ++j)
            _mm_stream_si128(reinterpret_cast<__m128i*>(line) + j, Vector{seen[0]});
#endif
        } else {
          for (std::size_t j = 0; j < 64 / sizeof(Wide); ++j) wide[j] = seen;
        }
      }
    }
  }
  return static_cast<double>(seen[0] ^ seen[1]);
}

/// Whether one call of each gives the same statistic and the same arrays.
bool agree(const Formula& formula, std::int64_t n) {
  const Operands ours = operands_of(formula, n);
  const Operands theirs = operands_of(formula, n);
  const double want = in_parallel(
      n, [&](std::int64_t begin, std::int64_t end) { return formula.loop(theirs, begin, end); });
  bool same = std::abs(formula.ours(ours)() - want) <= 1e-6 * std::abs(want);
  for (std::size_t i = 0; i < formula.written; ++i)
    same = same && compare(theirs[i], ours[i], 1e-4, 1e-5).ok();
  return same;
}

/// The median seconds of each call, timed in turns.
std::vector<double> medians(const std::vector<std::function<void()>>& calls) {
  std::vector<std::vector<double>> samples(calls.size());
  for (int turn = 0; turn < turns_or(usual_turns); ++turn) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const std::vector<double> more = time_on_host(calls[i]);
      samples[i].insert(samples[i].end(), more.begin(), more.end());
    }
  }
  std::vector<double> middle;
  for (std::vector<double>& each : samples) {
    std::ranges::sort(each);
    middle.push_back(each[each.size() / 2]);
  }
  return middle;
}

void print_times(const Formula& formula, std::int64_t n) {
  const Operands x = operands_of(formula, n);
  const auto timed = [&](auto work) {
    return [&x, n, work] {
      [[maybe_unused]] const volatile double kept =
          in_parallel(n, [&](std::int64_t begin, std::int64_t end) { return work(x, begin, end); });
    };
  };
  std::vector<std::function<void()>> calls{formula.ours(x)};
  if (!formula.loop_only_checks) calls.emplace_back(timed(formula.loop));
  const auto floors = static_cast<std::ptrdiff_t>(calls.size());
  for (const auto floor :
       {move_bytes<no_prefetch, false>, move_bytes<prefetch_ahead<4096>, false>,
        move_bytes<prefetch_interleaved, false>,
#ifdef __SSE2__
        move_bytes<prefetch_ahead<4096>, true>, move_bytes<prefetch_interleaved, true>
#endif
       }) {
    if (n > small_size) calls.emplace_back(timed(std::bind_front(floor, std::cref(formula))));
  }
  const std::vector<double> seconds = medians(calls);
  std::printf(" %10.2f", seconds[0] * 1e6);
  formula.loop_only_checks ? std::printf(" %7s", "")
                           : std::printf(" %7.2f", seconds[0] / seconds[1]);
  if (n > small_size)
    std::printf(" %6.0f%%",
                100 * *std::min_element(seconds.begin() + floors, seconds.end()) / seconds[0]);
}

/// On a new thread, which has no plan and no loop yet.
double first_call(const Formula& formula) {
  const Operands x = operands_of(formula, small_size);
  std::vector<double> samples(usual_turns);
  for (double& seconds : samples)
    std::thread([&] { seconds = seconds_of([&] { formula.ours(x)(); }); }).join();
  std::ranges::sort(samples);
  return samples[usual_turns / 2];
}

bool time_formulas(const std::string& wanted) {
  std::printf("%s\n%-30s %-27s %-18s first call\n%-30s %10s %7s %7s %10s %7s %8s\n",
              Device().description().c_str(), "", " 2^24 elements; reports 2^26", " 2^12 elements",
              "", "us", "x loop", "floor", "us", "x loop", "us");
  bool right = true;
  for (const Formula& formula : formulas()) {
    if (formula.name.find(wanted) == std::string::npos) continue;
    const std::int64_t n = formula.loop_only_checks ? 1 << 26 : 1 << 24;
    std::printf("%-30s", formula.name.c_str());
    print_times(formula, n);
    print_times(formula, small_size);
    const bool agrees = agree(formula, n) && agree(formula, small_size);
    std::printf(" %8.0f%s\n", first_call(formula) * 1e6, agrees ? "" : "  WRONG");
    std::fflush(stdout);
    right = right && agrees;
  }
  return right;
}

}  // namespace
}  // namespace lanefold::bench

int main(int argc, char** argv) try {
  const std::string device = lanefold::Device().description();
  tbb::task_arena arena(std::stoi(device.substr(device.rfind(", ") + 2)));
  return arena.execute([&] { return lanefold::bench::time_formulas(argc > 1 ? argv[1] : ""); }) ? 0
                                                                                                : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
