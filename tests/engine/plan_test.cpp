#include <dlfcn.h>

#include <thread>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

LANEFOLD_DEVICE_SUITE(Plans);

/// Three steps, each of which needs the one before: standardises `x`, and gives the result's peak.
struct Pipeline {
  explicit Pipeline(const Device& device)
      : x(device, {1 << 20}), y(device, {1 << 20}), peak(device, {}) {
    fill(1);
  }
  /// Half of the elements are `height` above the rest.
  void fill(float height) const { run(into(x, cast<float>(iota(x.shape()) & 1) * height + 3)); }
  [[nodiscard]] Plan plan() const {
    const auto centred = x - mean(x);
    const auto scaled = gain * centred / sqrt(rms(centred));
    return compile(into(y, scaled), into(peak, max(scaled)));
  }

  Array<float> x, y, peak;
  Param<float> gain{1};
};

TEST_P(Plans, WarmRunsNeitherAllocateNorWait) {
  const Stream stream(device);
  const Pipeline pipeline(device);
  pipeline.fill(8);
  const Plan plan = pipeline.plan();
  EXPECT_THAT(explain(plan), HasSubstr("pass 3 of 3"));
  EXPECT_EQ(counted([&] { plan.run(stream); }).compilations(), 0);
  const Counters used = counted([&] {
    for (int gain = 1; gain <= 10; ++gain) plan.run(stream, bind(pipeline.gain, gain));
  });
  EXPECT_EQ(std::tuple(used.passes(), used.allocations(), used.waits(), used.compilations()),
            std::tuple(30, 0, 0, 0));
  EXPECT_EQ(pipeline.peak.item(), 20);
  plan.run(stream);
  EXPECT_EQ(pipeline.peak.item(), 2);
}

template <class... Args>
int call_driver(const char* function, Args... args) {
  return reinterpret_cast<int (*)(Args...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), function))(
      args...);
}

TEST_P(Plans, ReplayFromACudaGraph) {
  if (device.kind() != "cuda") GTEST_SKIP() << "only CUDA has graphs";
  const Stream stream(device);
  const Pipeline pipeline(device);
  const Plan plan = pipeline.plan();
  const Array<std::uint8_t> memory(device, {plan.scratch_bytes()});
  run(into(memory, 0xff));
  default_stream(device).synchronize();

  void* context = nullptr;
  void* graph = nullptr;
  void* replay = nullptr;
  ASSERT_EQ(call_driver("cuDevicePrimaryCtxRetain", &context, device.index()), 0);
  ASSERT_EQ(call_driver("cuCtxPushCurrent_v2", context), 0);
  ASSERT_EQ(call_driver("cuStreamBeginCapture_v2", stream.native_handle(), 0), 0);
  plan.run(stream, scratch(memory));
  ASSERT_EQ(call_driver("cuStreamEndCapture", stream.native_handle(), &graph), 0);
  ASSERT_EQ(call_driver("cuGraphInstantiateWithFlags", &replay, graph, 0ULL), 0);
  for (const float root : {2.F, 3.F, 5.F}) {
    pipeline.fill(2 * root * root);
    default_stream(device).synchronize();
    ASSERT_EQ(call_driver("cuGraphLaunch", replay, stream.native_handle()), 0);
    stream.synchronize();
    EXPECT_EQ(pipeline.peak.item(), root);
  }
  EXPECT_EQ(call_driver("cuGraphExecDestroy", replay) + call_driver("cuGraphDestroy", graph) +
                call_driver("cuCtxPopCurrent_v2", &context),
            0);
}

TEST_P(Plans, ShortScratchIsRefusedBeforeAnyWrite) {
  const Pipeline pipeline(device);
  const Plan plan = pipeline.plan();
  const Array<std::uint8_t> memory(device, {plan.scratch_bytes() + 1});
  run(into(pipeline.y, 9), into(memory, 0xff));
  expect_error([&] { plan.run(scratch(memory.slice(0, 2))); }, ErrorCode::invalid_argument,
               {std::to_string(plan.scratch_bytes() - 1), std::to_string(plan.scratch_bytes())});
  expect_error([&] { plan.run(scratch(pipeline.x)); }, ErrorCode::invalid_argument,
               {"shares memory"});
  EXPECT_TRUE(read(all(pipeline.y == 9)));

  const Stream stream(device);
  EXPECT_EQ(counted([&] { plan.run(stream, scratch(memory.slice(0, 1))); }).allocations(), 0);
  EXPECT_FLOAT_EQ(pipeline.peak.item(), std::sqrt(0.5F));
}

TEST_P(Plans, SlicesFollowTheirBaseForOneRun) {
  const auto x = upload<int>({1, 2, 4, 8, 16});
  const auto other = upload<int>({0, 1, 10, 100, 1000, 10000}).slice(0, 1);
  const Array<int> steps(device, {4});
  const Plan plan = compile(into(steps, x.slice(0, 1) - x.slice(0, 0, -1)));
  plan.run(bind(x, other));
  EXPECT_THAT(download(steps), ElementsAre(9, 90, 900, 9000));
  plan.run();
  EXPECT_THAT(download(steps), ElementsAre(1, 2, 4, 8));
  // The output now overlaps the input.
  plan.run(bind(steps, x.slice(0, 1)));
  EXPECT_THAT(download(x), ElementsAre(1, 1, 2, 4, 8));
}

TEST_P(Plans, BindingsAreChecked) {
  const auto x = upload<int>({1, 2});
  const Array<int> y(device, {2});
  const Array<int> longer(device, {4});
  const Plan plan = compile(into(y, x + 1));
  expect_error([&] { bind(x, longer); }, ErrorCode::shape, {"(2,)", "(4,)"});
  expect_error([&] { bind(x, longer.slice(0, 0, 4, 2)); }, ErrorCode::shape, {"strides"});
  expect_error([&] { bind(x, upload<float>({1, 2})); }, ErrorCode::type, {"int32", "float32"});
  expect_error([&] { plan.run(bind(longer, longer)); }, ErrorCode::invalid_argument,
               {"does not use"});
  expect_error([&] { bind(Param<std::int16_t>(), 70000); }, ErrorCode::out_of_range, {"70000"});
  expect_error([&] { plan.run(bind(Param<int>(), 1)); }, ErrorCode::invalid_argument,
               {"does not use"});
  expect_error([&] { plan.run(bind(y, x.broadcast_to({2}))); }, ErrorCode::invalid_argument,
               {"read-only"});
}

TEST_P(Plans, ThreadsShareOne) {
  const auto x = eval(default_stream(device), iota({300'000}));
  const Array<std::int64_t> total(device, {});
  const Param<std::int64_t> factor;
  const Plan plan = compile(into(total, sum(x * factor)));
  std::array<int, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int& own_wrong : wrong) {
    threads.emplace_back([&, k = std::ssize(threads)] {
      const Array<std::int64_t> own(device, {});
      for (int i = 0; i < 50; ++i) {
        plan.run(bind(total, own), bind(factor, k + i));
        own_wrong += own.item() != 44'999'850'000 * (k + i);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(wrong, Each(0));
}

}  // namespace
}  // namespace lanefold::test
