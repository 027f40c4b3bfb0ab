// The CPU's thread pool, and how it deals out tasks.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <random>
#include <thread>
#include <vector>

#include "backends/cpu/run/tasks.hpp"

namespace lanefold::cpu {
namespace {

TEST(ThreadPool, EachTaskRunsOnceOnAnInvitedThread) {
  std::mt19937 random(1);
  for (int call = 0; call < 2000; ++call) {
    const std::size_t helpers = random() % 40;
    // Not atomic: the pool must order the helpers' writes before its return.
    std::vector<int> runs(random() % 300);
    std::vector<int> visits(helpers + 1);
    Claims claims(std::ssize(runs), helpers + 1);
    auto work = [&] {
      ++visits.at(thread_number());
      claims.for_each([&](std::int64_t task) {
        ++runs.at(task);
        if (task % 64 == 0) std::this_thread::yield();
      });
    };
    share_work(helpers, work);
    ASSERT_EQ(runs, std::vector(runs.size(), 1));
    ASSERT_EQ(std::ranges::max(visits), 1);
  }
}

TEST(ThreadPool, SleepingHelpersAllWakeAndStartOnTheirOwnRanges) {
  constexpr std::size_t threads = 5;
  for (int call = 0; call < 3; ++call) {
    std::vector<std::int64_t> firsts(threads, -1);
    std::atomic<std::size_t> started = 0;
    Claims claims(100 * threads, threads);
    auto work = [&] {
      std::int64_t& first = firsts.at(thread_number());
      claims.for_each([&](std::int64_t task) {
        if (first >= 0) return;
        first = task;
        ++started;
        while (started < threads) std::this_thread::yield();
      });
    };
    share_work(threads - 1, work);
    EXPECT_EQ(firsts, (std::vector<std::int64_t>{0, 100, 200, 300, 400}));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace
}  // namespace lanefold::cpu
