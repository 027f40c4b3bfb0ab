// Eight threads at once on shared arrays, plans and streams. CI runs these under ThreadSanitizer
// too, so they also take each path on which the library's own threads meet.
#include <latch>
#include <numeric>
#include <thread>

#include "lanefold/algorithm.hpp"
#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;

constexpr int threads = 8;
/// Several chunks on the CPU, and several groups on a GPU.
constexpr int64_t n = 200'000;
constexpr int64_t total = n * (n - 1) / 2;

/// Calls `work(thread)` a few times on each thread, and starts them together.
void at_once(const std::function<void(int)>& work) {
  std::latch ready(threads);
  std::vector<std::jthread> all;
  all.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    all.emplace_back([&, thread] {
      ready.arrive_and_wait();
      for (int round = 0; round < 4; ++round) work(thread);
    });
  }
}

LANEFOLD_DEVICE_SUITE(Threads);

TEST_P(Threads, ShareArraysAndExpressions) {
  const auto x = eval(default_stream(device), iota({n}));
  const auto centred = x - min(x);
  at_once([&](int thread) {
    EXPECT_EQ(read(sum(centred + thread), argmax(x)), std::tuple(total + n * thread, n - 1));
    EXPECT_EQ(read(sum(cast<double>(x), exact)), total);
  });
}

TEST_P(Threads, ShareInputsOfChainsAndLines) {
  const auto x = eval(default_stream(device), iota({n}));
  at_once([&](int thread) {
    EXPECT_EQ(eval(inclusive_scan(x, thread)).select(0, n - 1).item(), total + thread);
    EXPECT_EQ(eval(copy_if(x, x > thread)).size(), n - 1 - thread);
    for (const int along : {0, 1}) {
      const auto lines = x.reshape({thread % 2 == 0 ? 2 : 1000, -1});
      EXPECT_EQ(read(sum(sum(lines, axis(along)))), total);
      EXPECT_EQ(read(max(inclusive_scan(lines > -1, axis(along)))), lines.shape()[along]);
    }
  });
}

TEST_P(Threads, WriteTheirOwnRowsOfOneArray) {
  const Array<int64_t> rows(device, {threads, n});
  at_once([&](int thread) { run(into(rows.select(0, thread), iota({n}) + thread * n)); });
  EXPECT_TRUE(read(all(rows == iota({threads, n}))));
}

TEST_P(Threads, ShareAPlan) {
  const auto x = eval(default_stream(device), iota({n}));
  const Param<int64_t> gain;
  const Array<int64_t> out(device, {});
  const Plan plan = compile(into(out, sum(gain * (x - min(x)))));
  const Stream shared(device);
  at_once([&](int thread) {
    const Array<int64_t> own(device, {});
    plan.run(thread % 2 == 0 ? shared : default_stream(device), bind(gain, thread), bind(out, own));
    EXPECT_EQ(own.item(), thread * total);
  });
}

TEST_P(Threads, ShareAStreamAndItsWorkspace) {
  const Stream stream(device);
  at_once([&](int thread) {
    const auto x = eval(stream, iota({n}) * thread);
    const Event made = stream.record();
    if (thread == 0) stream.workspace().trim();
    EXPECT_EQ(read(stream, sum(x)), thread * total);
    EXPECT_TRUE(made.done());
  });
  EXPECT_EQ(stream.workspace().bytes_in_use(), 0);
}

TEST_P(Threads, CopyOneAccumulator) {
  const auto x = eval(default_stream(device), iota({n}));
  Accumulator first;
  first.update(sum(x));
  at_once([&](int thread) {
    Accumulator own = first;
    own.update(sum(x * thread));
    own.merge(first);
    EXPECT_EQ(own.read<int64_t>(), (2 + thread) * total);
  });
}

TEST(HostThreads, ShareThePoolUnderPar) {
  std::vector<int64_t> x(n);
  std::iota(x.begin(), x.end(), 0);
  const auto add = [](int64_t a, int64_t b) { return a + b; };
  at_once([&](int thread) {
    std::vector<int64_t> out(n);
    EXPECT_EQ(lanefold::reduce(par, x.begin(), x.end(), thread, add), total + thread);
    lanefold::inclusive_scan(par, x.begin(), x.end(), out.begin(), add);
    EXPECT_EQ(out.back(), total);
    const auto above = [thread](int64_t value) { return value > thread; };
    EXPECT_EQ(lanefold::copy_if(par, x.begin(), x.end(), out.begin(), above) - out.begin(),
              n - 1 - thread);
  });
}

}  // namespace
}  // namespace lanefold::test
