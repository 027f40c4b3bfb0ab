// Ever new forms of expression, on the devices that compile them.
#include <thread>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

class Kernels : public OnDevice {};
// PoCL takes minutes for this many; tests/internal/kernel_cache_test.cpp has the cache by itself.
LANEFOLD_RUN_ON(Kernels, "cuda");

TEST_P(Kernels, UnloadingSparesPlansAndWorkInFlight) {
  const Stream stream(device);
  const auto x = upload<int>({1});
  const Array<int> planned(device, {1});
  const Plan plan = compile(into(planned, x * 7));

  // Each bit of a form chooses an operation. A thread's plans go when it ends, and then nothing
  // holds the oldest kernels.
  constexpr int bits = 9;
  constexpr int forms = 400;
  const Array<int> results(device, {forms});
  std::vector<int> want(forms, 1);
  std::thread([&] {
    for (int form = 0; form < forms; ++form) {
      Expr<int> value = x;
      for (int bit = 0; bit < bits; ++bit) {
        const bool multiplies = (form >> bit & 1) != 0;
        value = multiplies ? value * 3 : value + 5;
        want[form] = multiplies ? want[form] * 3 : want[form] + 5;
      }
      run(stream, into(results.slice(0, form, form + 1), value));
    }
    occupy(stream);
  }).join();

  // The first launch of a new form unloads them, for which it waits.
  EXPECT_EQ(counted([&] { run(stream, into(planned, x ^ (x << 3))); }).waits(), 1);
  EXPECT_EQ(download(results), want);
  EXPECT_EQ(counted([&] { plan.run(); }).compilations(), 0);
  EXPECT_EQ(planned.item(), 7);
}

}  // namespace
}  // namespace lanefold::test
