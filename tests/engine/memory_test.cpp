// How much memory results and idle workspaces hold.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using std::size_t;
using std::uint8_t;
using testing::ElementsAre;

constexpr size_t megabyte = size_t{1} << 20;

class Memory : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped()) default_stream(device).workspace().trim();
  }
  void TearDown() override {
    if (!IsSkipped()) default_stream(device).workspace().trim();
  }

  static size_t idle(const Workspace& workspace) {
    return workspace.bytes_held() - workspace.bytes_in_use();
  }
  /// No device keeps more, except for a loop or a plan.
  size_t usual_limit() const { return (device == Device() ? 256 : 1024) * megabyte; }
};

LANEFOLD_RUN_ON(Memory, "cpu", "cuda", "opencl");

TEST_P(Memory, ASelectionHoldsAboutItsOwnSize) {
  const Stream stream(device);
  const auto x = iota<int>({1 << 20});
  std::vector<Array<int>> results;
  results.reserve(10);
  for (int i = 0; i < 10; ++i) results.push_back(eval(stream, copy_if(x, x >= i && x < i + 3)));
  EXPECT_LE(stream.workspace().bytes_in_use(), 10 * 256);
  EXPECT_THAT(download(results.back()), ElementsAre(9, 10, 11));

  results = {eval(stream, copy_if(x, x >= 1 << 19))};
  EXPECT_EQ(stream.workspace().bytes_in_use(), 2 * megabyte);
  EXPECT_TRUE(read(all(results[0] == iota({1 << 19}) + (1 << 19))));
  results = {eval(stream, copy_if(x, x < 0))};
  EXPECT_EQ(results[0].size(), 0);
  EXPECT_LE(stream.workspace().bytes_in_use(), 256);
}

TEST_P(Memory, ALargeSelectionIsWrittenOnceIntoAboutItsOwnSize) {
  constexpr int n = 1 << 25;
  const auto check = [&](const auto& x, const auto& mask, const auto& expected) {
    const Stream stream(device);
    const auto kept = eval(stream, copy_if(x, mask));
    EXPECT_TRUE(read(all(kept == expected)));
    // The workspace would still hold the room that a copy had left.
    EXPECT_LE(stream.workspace().bytes_held(), kept.size() * sizeof(int) * 3 / 2);
  };
  const auto i = iota<int>({n});
  check(i, i % 2 == 1, iota<int>({n / 2}) * 2 + 1);
  check(i, i % 3 == 0, iota<int>({n / 3 + 1}) * 3);
  check(i, i >= n - n / 5, iota<int>({n / 5}) + (n - n / 5));
  check(iota<int>({n / 4, 4}), iota<int>({1, 4}) == 2, iota<int>({n / 4}) * 4 + 2);
  check(iota<int>({n / 2, 2}), iota<int>({n / 2}) < n / 8, iota<int>({n / 8, 2}));
}

TEST_P(Memory, ASelectionThatItsSampleMisjudgesIsWholeAndHoldsAboutItsOwnSize) {
  constexpr int n = 1 << 25;
  constexpr int step = 8201;  // of the sample, at this length
  constexpr int sampled = (n + step / 2) / step;
  const Stream stream(device);
  const auto i = iota<int>({n});
  const auto is_sampled = i % step == step / 2;
  {
    const auto few = eval(stream, copy_if(i, is_sampled));
    EXPECT_TRUE(read(all(few == iota<int>({sampled}) * step + step / 2)));
    EXPECT_LE(stream.workspace().bytes_in_use(), few.size() * sizeof(int) * 3 / 2);
  }
  const auto passes = [&](const auto& mask) {
    return counted([&] { std::ignore = eval(stream, copy_if(i, mask)); }).passes();
  };
  EXPECT_GT(passes(!is_sampled), passes(i % 2 == 0));
  // A sample of this mask would need a pass of its own for the mean.
  const Array<int> first(device, {1});
  const Array<int> count(device, {});
  const Counters unsampled = counted([&] {
    run(stream, into(first, count, copy_if(i, i > mean(i))));
    std::ignore = count.item();
  });
  EXPECT_EQ(passes(i > mean(i)), unsampled.passes());

  stream.workspace().set_limit(n * sizeof(int) + megabyte);
  const auto [rest, total] = eval(stream, copy_if(i, !is_sampled), sum(i));
  const auto place = iota<int>({n - sampled});
  EXPECT_TRUE(read(all(rest == place + floor_divide(place + step / 2, step - 1))));
  EXPECT_EQ(total.item(), std::int64_t{n} * (n - 1) / 2);
}

TEST_P(Memory, DroppedResultsAreGivenBack) {
  for (int round = 0; round < 2; ++round) {
    std::vector<Array<uint8_t>> results;
    results.reserve(15);
    for (int i = 0; i < 15; ++i) results.emplace_back(device, Shape{200 * megabyte});
    results.clear();
    // A GPU has room to keep these for a loop.
    if (round > 0 && device != Device()) continue;
    EXPECT_LE(idle(default_stream(device).workspace()), usual_limit());
  }
}

TEST(HostMemory, ARepeatedBatchStaysWithinTheBoundForLoops) {
  const Workspace workspace = default_stream(Device()).workspace();
  for (const int count : {15, 3, 8}) {
    for (int round = 0; round < 4; ++round) {
      std::vector<Array<uint8_t>> results;
      results.reserve(count);
      for (int i = 0; i < count; ++i) results.emplace_back(Device(), Shape{200 * megabyte});
      results.clear();
      EXPECT_LE(workspace.bytes_held() - workspace.bytes_in_use(), 512 * megabyte);
    }
  }
  workspace.trim();
}

TEST(HostMemory, FreedPagesAreNoLongerResident) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const Stream stream{Device()};
  // Too small for malloc to map each by itself. Every other one stays, so that no free ones merge.
  std::vector<Array<uint8_t>> kept;
  std::vector<Array<uint8_t>> dropped;
  std::vector<uint8_t*> middles;
  for (int i = 0; i < 20; ++i) {
    uint8_t* middle =
        dropped.emplace_back(eval(stream, full({8 * page}, uint8_t{1}))).data() + 4 * page;
    middles.push_back(middle - reinterpret_cast<std::uintptr_t>(middle) % page);
    kept.push_back(eval(stream, full({8 * page}, uint8_t{2})));
  }
  dropped.clear();
  stream.workspace().trim();
  const auto is_resident = [page](uint8_t* address) {
    unsigned char state = 0;
    return mincore(address, page, &state) == 0 && (state & 1) != 0;
  };
  EXPECT_EQ(std::ranges::count_if(middles, is_resident), 0);
  for (const auto& each : kept) EXPECT_TRUE(read(all(each == 2)));
}

TEST_P(Memory, TheStreamsOfADeviceShareOneBound) {
  const auto each = static_cast<std::int64_t>(usual_limit() / 4);
  std::vector<Stream> streams;
  size_t total = 0;
  for (int i = 0; i < 6; ++i) eval(streams.emplace_back(device), full({each}, uint8_t{1}));
  for (const Stream& stream : streams) total += idle(stream.workspace());
  EXPECT_LE(total, usual_limit());
}

TEST_P(Memory, ALoopKeepsMoreThanTheUsualBound) {
  const auto step = [this] {
    const Array<uint8_t> a(device, {150 * megabyte});
    const Array<uint8_t> b(device, {150 * megabyte});
  };
  step();
  step();
  EXPECT_EQ(counted([&] {
              step();
              step();
            }).allocations(),
            0);
}

TEST_P(Memory, APlanKeepsItsScratchWhileItLives) {
  const Array<std::int64_t> total(device, {});
  const auto n = static_cast<std::int64_t>(usual_limit() / 8 + 1000);
  {
    const Plan plan = compile(into(total, max(inclusive_scan(iota({n})))));
    ASSERT_GT(plan.scratch_bytes(), usual_limit());
    plan.run();
    EXPECT_EQ(counted([&] { plan.run(); }).allocations(), 0);
    EXPECT_EQ(total.item(), n * (n - 1) / 2);
  }
  EXPECT_LE(idle(default_stream(device).workspace()), usual_limit());
}

}  // namespace
}  // namespace lanefold::test
