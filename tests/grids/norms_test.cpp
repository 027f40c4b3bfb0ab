// Norms over the interior of a padded grid, against plain loops.
#include <cmath>
#include <limits>
#include <random>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

LANEFOLD_DEVICE_SUITE(GridNorms);

/// The padding is NaN, so reading any of it spoils every result.
template <class T>
void expect_norms(const Device& device, const Shape& shape) {
  constexpr int before = 1;
  constexpr int after = 2;
  const bool solid = shape.rank() == 3;
  Shape padded = shape;
  std::int64_t size = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) size *= padded[axis] += before + after;
  const int rows = shape.rank() - 2;

  std::vector<T> a(size, NAN);
  std::vector<T> b(size, NAN);
  std::mt19937 random(1);
  long double sum = 0;
  long double squares = 0;
  long double difference_squares = 0;
  T largest = 0;
  for (std::int64_t z = 0; z < (solid ? shape[0] : 1); ++z) {
    for (std::int64_t y = 0; y < shape[rows]; ++y) {
      const std::int64_t row = (solid ? z + before : 0) * padded[rows] + y + before;
      for (std::int64_t x = 0; x < shape[rows + 1]; ++x) {
        const std::int64_t at = row * padded[rows + 1] + x + before;
        a[at] = static_cast<T>(random() / 1e9 - 3);
        b[at] = static_cast<T>(random() / 1e9);
        const long double value = a[at];
        sum += value;
        squares += value * value;
        difference_squares += (value - b[at]) * (value - b[at]);
        largest = std::max(largest, std::abs(a[at]));
      }
    }
  }

  const auto interior = [&](const std::vector<T>& values) {
    View<T> grid = copy_to(device, view(values.data(), padded));
    for (int axis = 0; axis < grid.rank(); ++axis) grid = grid.slice(axis, before, -after);
    return grid;
  };
  const View<T> u = interior(a);
  const View<T> v = interior(b);
  const Counters start = counters();
  const auto [l2, peak, average, distance] =
      read(norm_l2(u), max_abs(u), mean(u), norm_diff_l2(u, v));
  EXPECT_EQ((counters() - start).passes(), 1);

  const auto expect_close = [](T got, long double want) {
    EXPECT_NEAR(got, want, 8 * std::numeric_limits<T>::epsilon() * std::abs(want));
  };
  EXPECT_EQ(peak, largest);
  expect_close(l2, std::sqrt(squares));
  expect_close(average, sum / u.size());
  expect_close(distance, std::sqrt(difference_squares));
}

TEST_P(GridNorms, Square) { expect_norms<double>(device, {257, 257}); }
TEST_P(GridNorms, VideoFrame) { expect_norms<float>(device, {1080, 1920}); }
TEST_P(GridNorms, Box) { expect_norms<double>(device, {33, 65, 129}); }

}  // namespace
}  // namespace lanefold::test
