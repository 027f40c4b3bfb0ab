// Layouts and overlap against enumeration of every element.
#include "ir/overlap.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "lanefold/base/error.hpp"

namespace lanefold::detail {
namespace {

std::vector<std::int64_t> offsets(const Layout& layout) {
  std::vector<std::int64_t> all{layout.offset};
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t offset : all) {
      for (std::int64_t i = 0; i < layout.shape[axis]; ++i)
        longer.push_back(offset + i * layout.strides[axis]);
    }
    all = longer;
  }
  return all;
}

Layout random_layout(std::mt19937& random) {
  const auto below = [&random](unsigned limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  Layout layout{{}, {}, 100 + below(30)};
  for (std::int64_t axes = below(4); axes > 0; --axes) {
    layout.shape.push_back(below(5));
    layout.strides.push_back(below(25) - 12);
  }
  return layout;
}

TEST(OverlapSearch, AgreesWithEnumeration) {
  std::mt19937 random(8);
  for (int trial = 0; trial < 20'000; ++trial) {
    const Layout a = random_layout(random);
    Layout b = random_layout(random);
    const std::int64_t item = 1 << random() % 3;
    b.offset /= item;
    const std::vector<std::int64_t> own = offsets(a);
    const std::set<std::int64_t> bytes(own.begin(), own.end());
    bool shared = false;
    for (const std::int64_t offset : offsets(b)) {
      for (std::int64_t k = 0; k < item; ++k) shared = shared || bytes.contains(offset * item + k);
    }
    ASSERT_EQ(
        overlap({nullptr, a, 1}, {nullptr, b, static_cast<std::size_t>(item)}) != Overlap::none,
        shared)
        << trial;
    ASSERT_EQ(overlaps_itself(a), bytes.size() != own.size()) << trial;
  }
}

TEST(OverlapSearch, DecidesLargeInterleavedGrids) {
  const Layout grid = Layout::row_major({100'001, 100'001});
  const Layout red = grid.slice(0, 0, {}, 2).slice(1, 0, {}, 2);
  const Layout black = grid.slice(0, 0, {}, 2).slice(1, 1, {}, 2);
  EXPECT_EQ(overlap({nullptr, red, 4}, {nullptr, black, 4}), Overlap::none);
  EXPECT_EQ(overlap({nullptr, grid.select(1, 0), 4}, {nullptr, grid.slice(1, 1, -1, 1), 4}),
            Overlap::none);
}

TEST(OverlapSearch, DecidesColumnsWithDifferentRowSteps) {
  const Layout grid = Layout::row_major({10'000'000, 4});
  EXPECT_EQ(overlap({nullptr, grid.slice(1, 0, 2, 1), 4},
                    {nullptr, grid.slice(0, 0, {}, 2).slice(1, 2, 4, 1), 4}),
            Overlap::none);
}

TEST(Reshape, KeepsTheOrderOrRefuses) {
  std::mt19937 random(9);
  int kept = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Layout layout = random_layout(random);
    for (const Shape& shape : {Shape{-1}, Shape{2, -1}, Shape{-1, 1, 3}, Shape{2, -1, 2}}) {
      try {
        ASSERT_EQ(offsets(layout.reshape(shape)), offsets(layout)) << trial;
        ++kept;
      } catch (const Error&) {
        ASSERT_FALSE(layout.is_contiguous() && element_count(layout.shape) % 12 == 0) << trial;
      }
    }
  }
  EXPECT_GT(kept, 20'000);
}

}  // namespace
}  // namespace lanefold::detail
