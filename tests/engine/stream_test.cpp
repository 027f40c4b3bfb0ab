#include <algorithm>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(Streams);

TEST_P(Streams, ResultsFeedLaterStepsWithoutAWait) {
  const Stream stream(device);
  const auto x = upload<float>({3, 4});
  const Array<float> total(device, {});
  const Counters used = counted([&] {
    const auto unit = eval(stream, x / norm_l2(x));
    run(stream, into(x, 2.5F * x + unit), into(total, sum(unit)));
  });
  EXPECT_EQ(std::pair(used.passes(), used.waits()), std::pair(3L, 0L));
  EXPECT_THAT(download(x), ElementsAre(8.1F, 10.8F));
  EXPECT_FLOAT_EQ(total.item(), 1.4F);
}

TEST_P(Streams, SlowWorkOnOwnedArraysStaysInOrder) {
  const Stream first(device);
  const Stream second(device);
  const Array<int> x(device, {1 << 16});
  for (int round = 1; round <= 3; ++round) {
    occupy(first);
    run(first, into(x, round));
    occupy(second);
    const auto seen = eval(second, sum(x));
    run(first, into(x, 0));
    EXPECT_EQ(seen.item(), round << 16);
  }
}

TEST_P(Streams, SlowReadersHoldBackRecycling) {
  const Stream first(device);
  const Stream second(device);
  for (int round = 1; round <= 3; ++round) {
    std::optional<Array<int>> x = eval(first, full({1 << 16}, round));
    const void* address = x->data();
    occupy(second);
    const auto seen = eval(second, sum(*x));
    x.reset();
    EXPECT_EQ(eval(first, full({1 << 16}, 0)).data(), address);
    EXPECT_EQ(seen.item(), round << 16);
  }
}

TEST_P(Streams, SlowWorkOnBorrowedViewsIsOrderedByEvents) {
  const Stream first(device);
  const Stream second(device, first.native_handle());
  const Stream third(device);
  const Array<int> owner(device, {1000});
  const auto x = view(owner.data(), {1000}, device);
  for (int round = 1; round <= 3; ++round) {
    occupy(first);
    run(second, into(x, round));
    const Event filled = first.record();
    third.wait(filled);
    EXPECT_EQ(read(third, sum(x)), 1000 * round);
    EXPECT_TRUE(filled.done());
  }
}

TEST_P(Streams, SlowWorkPrecedesAReportOfAnArrayAndABorrowedViewOfIt) {
  const Stream first(device);
  const Stream second(device);
  const Array<int> owner(device, {1000});
  const auto borrowed = view(owner.data(), {1000}, device);
  for (int round = 1; round <= 3; ++round) {
    occupy(first);
    run(first, into(owner, round));
    const Event filled = first.record();
    compare(second, borrowed, owner);
    EXPECT_TRUE(filled.done());
  }
}

TEST_P(Streams, SlowCopiesOfPinnedMemoryDoNotWait) {
  const Stream stream(device);
  const auto host = pinned<int>(device, {1000});
  const Array<int> x(device, {1000});
  std::fill(host.begin(), host.end(), 2);
  occupy(stream);
  const Counters used = counted([&] {
    copy(stream, x, host);
    run(stream, into(x, x + 1));
    copy(stream, host, x);
  });
  EXPECT_EQ(used.waits(), 0);
  EXPECT_EQ(read(sum(host)), 3000);
}

TEST_P(Streams, CopiesTakeAnyLayout) {
  std::vector<int> host{1, 2, 3, 4, 5, 6};
  const auto x = upload(std::vector<int>(6));
  copy(x.slice(0, {}, {}, -2), view(host).slice(0, 0, {}, 2));
  EXPECT_THAT(download(x), ElementsAre(0, 5, 0, 3, 0, 1));
  copy(view(host).reshape({3, 2}).transpose(), x.reshape({2, 3}) + 1);
  EXPECT_THAT(host, ElementsAre(1, 4, 6, 1, 1, 2));
  expect_error([&] { copy(x, view(host).slice(0, 1)); }, ErrorCode::shape, {"(6,)", "(5,)"});
  expect_error([&] { copy(x, cast<float>(x)); }, ErrorCode::type, {"int32", "float32"});
}

TEST_P(Streams, WorkspaceRecyclesWithinItsLimit) {
  const Stream stream(device);
  const Workspace workspace = stream.workspace();
  const auto megabyte = full({1 << 18}, 1.F);
  workspace.set_limit(3 << 19);
  eval(stream, megabyte);
  EXPECT_EQ(std::pair(workspace.bytes_held(), workspace.bytes_in_use()), std::pair(1UL << 20, 0UL));
  {
    const Counters before = counters();
    const auto kept = eval(stream, megabyte);
    EXPECT_EQ((counters() - before).allocations(), 0);
    expect_error([&] { eval(stream, megabyte); }, ErrorCode::out_of_memory, {"1572864", "1048576"});
    workspace.trim();
    EXPECT_EQ(workspace.bytes_held(), 1 << 20);
  }
  // An idle buffer makes way for a larger one.
  eval(stream, full({3 << 17}, 1.F));
  EXPECT_EQ(workspace.bytes_held(), 3 << 19);
  workspace.trim();
  EXPECT_EQ(workspace.bytes_held(), 0);
}

TEST_P(Streams, RunningOutAtAnyAllocationLosesNothing) {
  constexpr int n = 4096;
  const Stream stream(device);
  const auto x = eval(default_stream(device), iota<int>({n}));
  const Array<std::int64_t> out(device, {n});
  // The scan and the overlap each take a temporary.
  const auto work = [&] {
    const auto doubled = eval(stream, x + x);
    run(stream, into(out, inclusive_scan(doubled) - min(doubled) + out.slice(0, {}, {}, -1)));
  };
  run(into(out, 7));
  int refusals = 0;
  for (std::size_t limit = 0;; limit += n) {
    stream.workspace().set_limit(limit);
    try {
      work();
      break;
    } catch (const Error& error) {
      ++refusals;
      ASSERT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
      ASSERT_EQ(stream.workspace().bytes_in_use(), 0) << limit;
      ASSERT_THAT(download(out), testing::Each(7)) << limit;
    }
  }
  EXPECT_GT(refusals, 12);
  EXPECT_EQ(read(max(out)), n * (n - 1) + 7);
}

TEST_P(Streams, ArraysOutliveTheirStream) {
  const auto x = eval(Stream(device), iota({4}));
  EXPECT_THAT(download(x), ElementsAre(0, 1, 2, 3));
}

TEST(Devices, AreNamedOrRefused) {
  EXPECT_EQ(devices().front(), Device("cpu:0"));
  for (const Device& device : devices()) EXPECT_EQ(Device(device.name()), device);
  for (const BackendStatus& status : backends())
    EXPECT_NE(status.devices().empty(), status.problem().empty());
  expect_error([] { Device("gpu"); }, ErrorCode::invalid_argument, {"\"gpu\"", "cuda"});
  expect_error([] { Device("cuda:"); }, ErrorCode::invalid_argument, {"\"cuda:\""});
  expect_error([] { Device("cuda:99"); }, ErrorCode::unavailable, {"\"cuda:99\""});
}

}  // namespace
}  // namespace lanefold::test
