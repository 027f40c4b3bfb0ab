// Weighted statistics, against plain loops over elements that are repeated.
#include <random>
#include <vector>

#include "engine/subsets.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;

LANEFOLD_DEVICE_SUITE(Weights);

void expect_right(const Device& device, DType type, const Shape& shape, int axis, int rare) {
  const int64_t size = shape[0] * shape[1];
  const AnyArray x = array_of(device, type, with_outliers(size, type, rare, 3000), shape);
  const std::vector<double> values = numbers_of(x);
  std::minstd_rand random(size);
  std::vector<int> times(size);
  for (int& each : times) each = static_cast<int>(random() % 50 == 0 ? 40 : random() % 4);
  const StatOptions options{.axis = Dims(axis),
                            .weights = copy_to(device, view(times)).reshape(shape)};
  const auto repeated = [&](int64_t result) {
    Subset elements;
    for (int64_t i = 0; i < shape[axis]; ++i) {
      const int64_t at = axis == 0 ? i * shape[1] + result : result * shape[1] + i;
      elements.insert(elements.end(), times[at], {values[at], i});
    }
    return elements;
  };
  expect_statistics({Stat::mean, Stat::var}, x, options, Shape(shape[1 - axis]), repeated);
}

TEST_P(Weights, CountEachElementSoManyTimes) {
  for (const DType type : {DType::float32, DType::float64}) {
    for (const int64_t length : {1, 67, 20011}) expect_right(device, type, {1, length}, 1, 0);
    expect_right(device, type, {9, 1500}, 1, 8);
    expect_right(device, type, {150, 131}, 0, 40);
  }
  expect_right(device, DType::int16, {1, 20011}, 1, 0);
}

}  // namespace
}  // namespace lanefold::test
