#include "backends/gpu/kernel_cache.hpp"

#include <gtest/gtest.h>

namespace lanefold::gpu {
namespace {

class KernelCaches : public testing::Test {
 protected:
  /// Each kernel is the number of those made before it.
  std::shared_ptr<int> find(int form) {
    return cache.find(std::to_string(form), [this] { return std::make_shared<int>(made++); });
  }
  int alive() {
    int count = 0;
    cache.for_each([&count](int) { ++count; });
    return count;
  }

  KernelCache<int> cache{3};
  int made = 0;
};

TEST_F(KernelCaches, KeepOnlyTheLatest) {
  for (int form = 1; form <= 100; ++form) {
    EXPECT_EQ(*find(0), 0);
    find(form);
  }
  EXPECT_EQ(alive(), 3);
  EXPECT_EQ(*find(100), 100);
  EXPECT_EQ(*find(1), 101);
}

TEST_F(KernelCaches, FindWhatAPlanStillHolds) {
  const std::shared_ptr<int> held = find(0);
  for (int form = 1; form <= 100; ++form) find(form);
  EXPECT_EQ(alive(), 4);
  EXPECT_EQ(find(0), held);
}

}  // namespace
}  // namespace lanefold::gpu
