// What holds for any entry point: names, repeated calls, threads and refusals.
#include <climits>
#include <cmath>
#include <thread>

#include "npp/recorded.hpp"
#include "npp/runner.hpp"
#include "support/on_device.hpp"

namespace lanefold::npp {
namespace {

using testing::ElementsAre;
using testing::IsNan;

/// "32fc" for complex64.
std::string npp_spelling(DType type) {
  const DType part = detail::part_of(type);
  const char* kind = detail::is_float(part) ? "f" : detail::is_signed(part) ? "s" : "u";
  return std::to_string(8 * itemsize(part)) + kind + (parts(type) == 2 ? "c" : "");
}

TEST(NppTable, HasEveryRecordedFunction) {
  std::size_t matched = 0;
  for (auto& row : recorded_functions()) {
    SCOPED_TRACE(row["name"]);
    const auto* symbol = std::find_if(symbols.begin(), symbols.end(),
                                      [&](const Symbol& each) { return row["name"] == each.name; });
    ASSERT_NE(symbol, symbols.end());
    EXPECT_EQ(row["buffer_size_name"], symbol->size_name != nullptr ? symbol->size_name : "-");
    EXPECT_EQ(row["src1"], npp_spelling(symbol->a));
    EXPECT_THAT(row["src2"], testing::AnyOf("-", npp_spelling(symbol->b)));
    EXPECT_EQ(row["result"], npp_spelling(symbol->result));
    EXPECT_EQ(row["scaled"] == "yes", symbol->takes("scale"));
    ++matched;
  }
  EXPECT_EQ(matched, symbols.size());
}

class NppCall : public test::OnDevice {
 protected:
  /// Memory that is ready for work on the default stream, and outlives that work.
  template <class T>
  Array<T> ready(const std::vector<T>& values) const {
    Array<T> array = upload(values);
    default_stream(device).acquire(array);
    return array;
  }
  [[nodiscard]] Array<Npp8u> buffer() const { return ready(Bytes(buffer_bytes)); }
  [[nodiscard]] NppStreamContext context() const { return context_for(default_stream(device)); }
};
LANEFOLD_RUN_ON(NppCall, "cpu", "cuda");

TEST_P(NppCall, RepeatsSeeNewContentsAndParameters) {
  const auto x = ready<int>({10, 20, 30, 40});
  const auto out = ready<int>({0});
  const auto scratch = buffer();
  const auto sum = [&](std::size_t n, int scale) {
    EXPECT_EQ(nppsSum_32s_Sfs_Ctx(x.data(), n, out.data(), scale, scratch.data(), context()), 0);
    return out.item();
  };
  EXPECT_EQ(sum(4, 1), 50);
  EXPECT_EQ(sum(4, 2), 25);
  EXPECT_EQ(sum(3, 2), 15);
  run(into(x, 2 * x));
  EXPECT_EQ(sum(3, 2), 30);
}

TEST_P(NppCall, OperandsMayBeOneArrayInSomeCallsAndNotInOthers) {
  const auto x = ready<float>({1, 2, 3, 4, 5, 6});
  const auto out = ready<float>({0});
  const auto scratch = buffer();
  const auto dot = [&](int a, int b) {
    EXPECT_EQ(
        nppsDotProd_32f_Ctx(x.data() + a, x.data() + b, 2, out.data(), scratch.data(), context()),
        0);
    return out.item();
  };
  EXPECT_EQ(dot(0, 0), 5);
  EXPECT_EQ(dot(0, 2), 11);
  EXPECT_EQ(dot(2, 2), 25);
  EXPECT_EQ(dot(2, 4), 39);
  EXPECT_EQ(dot(0, 2), 11);
}

TEST_P(NppCall, ThreadsWorkOnTheirOwnStreams) {
  constexpr int n = 200'000;
  std::vector<std::jthread> threads;
  for (int value = 1; value <= 4; ++value) {
    threads.emplace_back([this, value] {
      const auto x = ready(std::vector<int>(n, value));
      const auto out = ready<int>({0});
      const auto scratch = buffer();
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(nppsSum_32s_Sfs_Ctx(x.data(), n - i, out.data(), 0, scratch.data(), context()),
                  0);
        EXPECT_EQ(out.item(), (n - i) * value);
      }
    });
  }
}

TEST_P(NppCall, StreamsComeAndGo) {
  const auto x = ready<int>({3, 9, 4});
  const auto scratch = buffer();
  for (int i = 0; i < 100; ++i) {
    const auto out = ready<int>({0});
    default_stream(device).synchronize();
    const Stream stream(device);
    EXPECT_EQ(nppsMax_32s_Ctx(x.data(), 3, out.data(), scratch.data(), context_for(stream)), 0);
    stream.synchronize();
    EXPECT_EQ(out.item(), 9);
  }
}

TEST_P(NppCall, AResultMayLandInItsInput) {
  constexpr int n = 1 << 22;
  const auto x = ready(std::vector<int>(n, 1));
  const auto scratch = buffer();
  const auto apart = ready<int>({0});
  for (int* out : {apart.data(), x.data() + 5})
    EXPECT_EQ(nppsSum_32s_Sfs_Ctx(x.data(), n, out, 0, scratch.data(), context()), 0);
  EXPECT_EQ(x.select(0, 5).item(), n);
}

TEST_P(NppCall, ALongIntegralWorksApartAndInPlace) {
  constexpr int n = (1 << 21) + 3;
  constexpr int step = 100'003;
  std::vector<int> want(n);
  for (unsigned i = 0; i < n; ++i) want[i] = static_cast<int>(i * step);
  std::size_t bytes = 0;
  ASSERT_EQ(nppsIntegralGetBufferSize_32s(n, &bytes), NPP_SUCCESS);
  const auto scratch = ready(Bytes(bytes, 0xFF));
  const auto x = ready(std::vector<int>(n, step));
  for (const auto& out : {ready(std::vector<int>(n)), x}) {
    EXPECT_EQ(nppsIntegral_32s_Ctx(x.data(), out.data(), n, scratch.data(), context()), 0);
    EXPECT_TRUE(test::download(out) == want);
  }
  EXPECT_EQ(nppsIntegral_32s_Ctx(x.data(), x.data() + 1, n - 1, scratch.data(), context()),
            NPP_BAD_ARGUMENT_ERROR);
  EXPECT_EQ(nppsIntegral_32s_Ctx(x.data(), x.data(), 0, scratch.data(), context()), NPP_SIZE_ERROR);
}

TEST_P(NppCall, OneElementHasAMeanButNoDeviation) {
  const auto x = ready<float>({7, -1, -1});
  const auto scratch = buffer();
  EXPECT_EQ(
      nppsMeanStdDev_32f_Ctx(x.data(), 1, x.data() + 1, x.data() + 2, scratch.data(), context()),
      NPP_SIZE_ERROR);
  EXPECT_THAT(test::download(x), ElementsAre(7, 7, -1));
}

TEST_P(NppCall, ExtremesGiveTheFirstNanAndEveryGivesTheFirstOperand) {
  const auto a = ready<float>({2, NAN, -3, NAN});
  const auto b = ready<float>({NAN, 1, 1, 1});
  const auto value = ready<float>({0});
  const auto index = ready<int>({0});
  const auto scratch = buffer();
  EXPECT_EQ(nppsMaxIndx_32f_Ctx(a.data(), 4, value.data(), index.data(), scratch.data(), context()),
            0);
  EXPECT_THAT(value.item(), IsNan());
  EXPECT_EQ(index.item(), 1);
  EXPECT_EQ(nppsMaxEvery_32f_I_Ctx(a.data(), b.data(), 4, context()), 0);
  EXPECT_THAT(test::download(b), ElementsAre(2, IsNan(), 1, IsNan()));
}

TEST(NppDevices, MemoryOfAnotherGpuIsABadArgument) {
  std::vector<Device> gpus = devices();
  std::erase_if(gpus, [](const Device& each) { return each.kind() != "cuda"; });
  if (gpus.size() < 2) GTEST_SKIP() << "this takes two CUDA devices";
  const Array<int> own(gpus[0], {1});
  const Array<int> other(gpus[1], {4});
  const Array<Npp8u> scratch(gpus[0], {buffer_bytes});
  EXPECT_EQ(nppsMax_32s_Ctx(other.data(), 4, own.data(), scratch.data(),
                            context_for(default_stream(gpus[0]))),
            NPP_BAD_ARGUMENT_ERROR);
}

TEST_P(NppCall, RefusalsAreStatusesAndWriteNothing) {
  const auto memory = ready<int>({1, 2, 3, 4});
  const auto guarded = buffer();
  int* const x = memory.data();
  Npp8u* const scratch = guarded.data();
  const auto* misaligned = reinterpret_cast<const int*>(reinterpret_cast<Npp8u*>(x) + 1);
  NppStreamContext elsewhere = context();
  elsewhere.nCudaDeviceId = 1000;

  EXPECT_EQ(nppsMax_32s_Ctx(x, 3, x + 3, scratch, elsewhere), NPP_CUDA_KERNEL_EXECUTION_ERROR);
  EXPECT_EQ(nppsMax_32s_Ctx(misaligned, 2, x + 3, scratch, context()), NPP_BAD_ARGUMENT_ERROR);
  EXPECT_EQ(nppsMinMax_32s_Ctx(x, 3, x + 3, x + 3, scratch, context()), NPP_BAD_ARGUMENT_ERROR);
  EXPECT_EQ(nppsMinEvery_32s_I_Ctx(x, x + 1, 3, context()), NPP_BAD_ARGUMENT_ERROR);
  EXPECT_EQ(nppsMinEvery_32s_I_Ctx(x + 2, x, 2, context()), NPP_SUCCESS);  // changes nothing
  EXPECT_EQ(nppsMinEvery_32s_I_Ctx(x, x + 1, 2, context()), NPP_BAD_ARGUMENT_ERROR);
  EXPECT_EQ(nppsMax_32s_Ctx(x, SIZE_MAX, x + 3, scratch, context()), NPP_SIZE_ERROR);
  EXPECT_EQ(nppsMaxIndx_32s_Ctx(x + 2, INT_MAX + 2UL, x, x + 1, scratch, context()),
            NPP_SIZE_ERROR);
  EXPECT_THAT(test::download(memory), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace lanefold::npp
