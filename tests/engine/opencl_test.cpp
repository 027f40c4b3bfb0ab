// Sharing queues and buffers with a user's own OpenCL code.
#include "lanefold/opencl.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <numeric>
#include <thread>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;

/// A context and a queue of the user's own, on the library's device.
class Adoption : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    auto* ours = static_cast<cl_command_queue>(default_stream(device).native_handle());
    ASSERT_EQ(clGetCommandQueueInfo(ours, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, nullptr), 0);
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, id, 0, nullptr);
    ASSERT_NE(queue, nullptr);
  }

  void TearDown() override {
    for (cl_mem each : buffers) EXPECT_EQ(clReleaseMemObject(each), 0);
    if (queue == nullptr) return;
    EXPECT_EQ(clReleaseCommandQueue(queue), 0);
    EXPECT_EQ(clReleaseContext(context), 0);
  }

  /// A buffer of 0, 1, 2 and so on.
  cl_mem counting(std::size_t count, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return buffers.emplace_back(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR,
                                               count * sizeof(int), values.data(), nullptr));
  }

  std::vector<int> contents(cl_mem buffer, std::size_t offset, std::size_t count) const {
    std::vector<int> values(count);
    EXPECT_EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, count * sizeof(int),
                                  values.data(), 0, nullptr, nullptr),
              0);
    return values;
  }

  /// A driver's own threads let go of finished commands a moment after the wait for them ends.
  bool references_fall_to(cl_uint wanted) const {
    for (int attempt = 0; attempt < 1000 && references() != wanted; ++attempt)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return references() == wanted;
  }
  cl_uint references() const {
    cl_uint count = 0;
    EXPECT_EQ(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, nullptr),
              0);
    return count;
  }

  cl_device_id id = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  std::vector<cl_mem> buffers;
};

LANEFOLD_RUN_ON(Adoption, "opencl");

TEST_P(Adoption, WorkRunsInTheOrderOfTheUsersQueue) {
  const Stream stream = opencl::adopt(queue);
  EXPECT_EQ(stream.native_handle(), queue);
  EXPECT_EQ(stream.device(), opencl::adopt(queue).device());
  cl_mem buffer = counting(6);
  const auto x = opencl::view<int>(buffer, 20, {3}, {-2}, stream.device());
  const int seven = 7;
  ASSERT_EQ(clEnqueueFillBuffer(queue, buffer, &seven, 4, 4, 4, 0, nullptr, nullptr), 0);
  run(stream, into(x, x * 10));
  EXPECT_THAT(contents(buffer, 0, 6), ElementsAre(0, 70, 2, 30, 4, 50));
  EXPECT_EQ(read(stream, sum(x)), 150);
}

TEST_P(Adoption, ResultsGiveBackTheirBuffer) {
  const Stream stream = opencl::adopt(queue);
  const auto result = eval(stream, iota<int>({5}) * 2);
  const auto [buffer, offset] = opencl::locate(result.slice(0, 2));
  EXPECT_THAT(contents(buffer, offset, 3), ElementsAre(4, 6, 8));
  EXPECT_EQ(opencl::view<int>(buffer, 0, {5}, stream.device()).data(), result.data());
}

TEST_P(Adoption, SubBuffersAreSeenToOverlap) {
  const Stream stream = opencl::adopt(queue);
  constexpr std::int64_t count = 1 << 16;
  constexpr cl_buffer_region region{4096, count * sizeof(int)};
  cl_mem whole = counting(count + 1024);
  cl_mem part = buffers.emplace_back(
      clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr));
  const auto later = opencl::view<int>(part, 0, {count}, stream.device());
  EXPECT_EQ(opencl::locate(later).buffer, whole);
  run(stream, into(later, opencl::view<int>(whole, 0, {count}, stream.device())));
  EXPECT_EQ(contents(part, 0, count), download(iota<int>({count})));
}

TEST_P(Adoption, AViewHoldsItsBuffer) {
  const Stream stream = opencl::adopt(queue);
  const auto x = opencl::view<int>(counting(4), 0, {4}, stream.device());
  ASSERT_EQ(clReleaseMemObject(buffers.back()), 0);
  buffers.pop_back();
  EXPECT_THAT(download(x), ElementsAre(0, 1, 2, 3));
}

TEST_P(Adoption, ContextsAreApartUntilCopied) {
  const Stream stream = opencl::adopt(queue);
  const auto theirs = opencl::view<int>(counting(3), 0, {3}, stream.device());
  const auto ours = upload<int>({5, 5, 5});
  expect_error([&] { eval(ours + theirs); }, ErrorCode::device_mismatch, {"adopted context"});
  EXPECT_THAT(download(ours + copy_to(device, theirs)), ElementsAre(5, 6, 7));
  expect_error([&] { Stream(device, queue); }, ErrorCode::device_mismatch, {"opencl::adopt"});
  auto* own_queue = static_cast<cl_command_queue>(default_stream(device).native_handle());
  EXPECT_EQ(opencl::adopt(own_queue).device(), device);
}

TEST_P(Adoption, AContextIsReleasedWithItsLastUser) {
  const cl_uint before = references();
  for (int round = 0; round < 2; ++round) {
    Device theirs;
    {
      const Array<int> result = eval(opencl::adopt(queue), iota<int>({4}));
      theirs = result.device();
      const auto staging = pinned<int>(theirs, {4});
      copy(staging, result);
      const Plan plan = compile(into(result, result * 2));
      std::thread([&plan] { plan.run(); }).join();
      EXPECT_EQ(describe(result).sum(), 12);
      // The kernel of a batch keeps buffers of its own.
      std::vector<Assignment> batch;
      for (int length = 2; length < 12; ++length)
        batch.emplace_back(Array<int>(theirs, {length}), iota<int>({length}));
      Plan(batch).run();
      EXPECT_GT(references(), before);
    }
    EXPECT_TRUE(references_fall_to(before));
    expect_error([&] { Array<int>(theirs, {1}); }, ErrorCode::unavailable, {"was released"});
    EXPECT_EQ(describe(opencl::view<int>(counting(4), 0, {4}, theirs)).sum(), 6);
    ASSERT_EQ(clReleaseMemObject(buffers.back()), 0);
    buffers.pop_back();
    EXPECT_TRUE(references_fall_to(before));
  }
}

TEST_P(Adoption, MistakesAreNamed) {
  const Stream stream = opencl::adopt(queue);
  const Device theirs = stream.device();
  cl_mem buffer = counting(4);
  const auto refuses = [](cl_mem memory, std::size_t offset, std::int64_t stride, const Device& on,
                          ErrorCode code, const std::string& fragment) {
    expect_error([&] { opencl::view<int>(memory, offset, {4}, {stride}, on); }, code, {fragment});
  };
  refuses(buffer, 4, 1, theirs, ErrorCode::out_of_range, "16 bytes");
  refuses(buffer, 8, -1, theirs, ErrorCode::out_of_range, "16 bytes");
  refuses(buffer, 16, 0, theirs, ErrorCode::out_of_range, "offset 16");
  refuses(buffer, 2, 0, theirs, ErrorCode::invalid_argument, "aligned");
  refuses(buffer, 0, 1, device, ErrorCode::device_mismatch, "context");
  refuses(buffer, 0, 1, Device(), ErrorCode::device_mismatch, "not an OpenCL device");
  refuses(nullptr, 0, 1, theirs, ErrorCode::invalid_argument, "null");
  refuses(counting(4, CL_MEM_READ_ONLY), 0, 1, theirs, ErrorCode::invalid_argument, "read-only");
  refuses(counting(4, CL_MEM_WRITE_ONLY), 0, 1, theirs, ErrorCode::invalid_argument, "WRITE_ONLY");
  int host = 0;
  expect_error([&] { view(&host, {1}, device); }, ErrorCode::device_mismatch, {"opencl:0"});
  expect_error([] { opencl::adopt(nullptr); }, ErrorCode::invalid_argument, {"null"});

  cl_command_queue unordered =
      clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  if (unordered == nullptr) return;
  expect_error([&] { opencl::adopt(unordered); }, ErrorCode::invalid_argument, {"out of order"});
  EXPECT_EQ(clReleaseCommandQueue(unordered), 0);
}

}  // namespace
}  // namespace lanefold::test
