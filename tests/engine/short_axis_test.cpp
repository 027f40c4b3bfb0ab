// A fold along a short axis runs inside the program of whatever reads it.
#include <algorithm>
#include <limits>

#include "support/numbers.hpp"

namespace lanefold::test {
namespace {

LANEFOLD_DEVICE_SUITE(ShortAxes);

TEST_P(ShortAxes, FindsTheNearestCentreWithNoTemporary) {
  constexpr std::int64_t count = 20'001;
  const std::vector<double> points = eighths(count * 3);
  const std::vector<double> centres = eighths(32 * 3, 2);
  std::vector<double> labels(count);
  double inertia = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    std::array<double, 32> distances{};
    for (std::size_t k = 0; k < centres.size(); ++k)
      distances[k / 3] += std::pow(points[3 * i + k % 3] - centres[k], 2);
    labels[i] = static_cast<double>(std::ranges::min_element(distances) - distances.begin());
    inertia += std::ranges::min(distances);
  }
  for (const DType type : {DType::float32, DType::float64}) {
    if (type == DType::float64 && is_slow_to_compile(device)) continue;
    const AnyExpr gap =
        array_of(device, type, points, {count, 1, 3}) - array_of(device, type, centres, {32, 3});
    const AnyExpr distances = sum(gap * gap, axis(2));
    const Outcome got({argmin(distances, axis(1))});
    EXPECT_TRUE(are_near(got[0], labels));
    EXPECT_EQ(got.passes, 1);
    EXPECT_EQ(got.scratch, 0);
    if (is_slow_to_compile(device)) continue;
    const Outcome total({sum(min(distances, axis(1)))});
    EXPECT_TRUE(are_near(total[0], {inertia}, 1e-7));
    EXPECT_EQ(total.passes, 1) << name(type);
    EXPECT_LT(total.scratch, count) << name(type);
  }
}

TEST_P(ShortAxes, ASumOfMagnitudesKeepsItsDigitsAndItsRange) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const AnyArray x = array_of(device, DType::float64,
                              {1, -0x1p-53, 0x1p-53, 0x1p1022, -0x1p1022, 0x1p1022, 1e308, -1e308,
                               1, 1, -infinity, 1, 1, NAN, infinity, -0.0, 5e-324, -5e-324},
                              {6, 3});
  const AnyExpr sums = sum(abs(x), axis(1));
  const Outcome got({sums, count_nonzero(sums)});
  EXPECT_EQ(got.passes, 1);
  EXPECT_TRUE(are_near(got[0], {1 + 0x1p-52, 0x1.8p1023, infinity, infinity, NAN, 1e-323}));
}

/// Stored beside a count of its results, a statistic is unrolled. A 64-bit total over the same rows
/// keeps it from that, and other tests hold that form to plain references.
TEST_P(ShortAxes, EveryStatisticAgreesWithItsOtherForm) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> values = eighths(3 * 500);
  const std::vector<double> edges{0,     -0.0,   0,     -0.0,  -0.0,   -0.0,     NAN,       1,
                                  NAN,   2,      NAN,   1,     1,      infinity, -infinity, 5,
                                  5,     5,      1e308, 1e308, -1e308, 1e-200,   2e-200,    0,
                                  1e200, -1e200, 3,     0.1,   0.1,    0.1};
  std::ranges::copy(edges, values.begin());
  for (const DType type : {DType::float64, DType::float32, DType::int8}) {
    if (type != DType::float64 && is_slow_to_compile(device)) continue;
    const AnyArray x = array_of(device, type, values, {500, 3});
    const AnyArray y = array_of(device, type, {0.5, -2, 1e-150}, {3});
    const auto along = axis(1);
    std::vector<AnyExpr> statistics{var(x, along, mask(x < 6)), dot(x, y, along), argmax(x, along)};
    if (!is_slow_to_compile(device)) {
      statistics.insert(
          statistics.end(),
          {sum(x, along), mean(x, along, keepdims), stddev(x, along), norm_l2(x, along),
           norm_diff_l1(x, y, along), min(x, along), argmin(x, along, mask(x > 0)), all(x, along),
           count_nonzero(x, along), max_relative_error(x, y, along)});
    }
    statistics.push_back(sum(cast<std::int64_t>(x), along));
    const Outcome other(statistics);
    for (std::size_t i = 0; i + 1 < statistics.size(); ++i) {
      const Outcome unrolled({statistics[i], count_nonzero(statistics[i])});
      EXPECT_EQ(unrolled.passes, 1) << name(type) << ' ' << i;
      EXPECT_TRUE(
          are_near(unrolled[0], numbers_of(other[i]), type == DType::float32 ? 2e-7 : 1e-15))
          << name(type) << ' ' << i;
    }
  }
}

TEST_P(ShortAxes, APartOfZerosLeavesTheOtherItsDigits) {
  constexpr double tiny = 1.2345678e-200;
  const auto z = upload<std::complex<double>>({tiny, 0, 0, 0, 0, 0, 0, 0, 0}).reshape({3, 3});
  EXPECT_DOUBLE_EQ(read(max(norm_l2(z, axis(0)))), tiny);
  EXPECT_DOUBLE_EQ(read(max(stddev(z, axis(0)))), tiny * std::sqrt(2.0) / 3);
}

TEST_P(ShortAxes, PoolsBlocksAndReadsBeforeItWrites) {
  const std::vector<double> values = eighths(40 * 60);
  const AnyArray image = array_of(device, DType::float32, values, {20, 2, 30, 2});
  std::vector<double> wanted(values.size());
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t corner = i / 120 * 120 + i % 60 / 2 * 2;
    double top = -100;
    for (const std::size_t step : {0, 1, 60, 61})
      top = std::max(top, values[corner + step] + static_cast<double>((corner + step) % 4));
    wanted[i] = values[i] - top;
    total += top / 4;
  }
  const AnyExpr pooled = max(image + cast<float>(iota(image.shape()) & 3), axis(1, 3), keepdims);
  const AnyArray sum_of_tops(device, DType::float32, {});
  run(into(image, image - pooled), into(sum_of_tops, sum(pooled)));
  EXPECT_TRUE(are_near(image, wanted));
  EXPECT_TRUE(are_near(sum_of_tops, {total}));
}

}  // namespace
}  // namespace lanefold::test
