// The typed forms of `axis`, and lines on each instruction set. tests/python/test_axes.py has the
// comparisons with NumPy.
#include <algorithm>
#include <numeric>

#include "support/numbers.hpp"
#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(Axes);

TEST_P(Axes, ResultsAreExpressionsOfTheRightShape) {
  const auto x = upload<int>({1, 5, 2, 7, 3, 4}).reshape({2, 3});
  static_assert(std::same_as<decltype(sum(x, axis(0))), Expr<std::int64_t>>);
  static_assert(std::same_as<decltype(mean<float>(x, keepdims)), Expr<float>>);
  EXPECT_EQ(mean(x, axis(-1), keepdims).shape(), Shape(2, 1));
  EXPECT_EQ(mean(x, axis(0, 1)).shape(), Shape());
  EXPECT_THAT(download(argmax(x, mask(x < 7), axis(1))), ElementsAre(1, 2));
  EXPECT_THAT(download(inclusive_scan(x, axis(1), Op::maximum)), ElementsAre(1, 5, 5, 7, 7, 7));
  EXPECT_THAT(download(exclusive_scan(x, 10, axis(0))), ElementsAre(10, 10, 10, 11, 15, 12));
  expect_error([&] { sum(x, axis(2)); }, ErrorCode::shape, {"sum", "no axis 2"});
}

TEST_P(Axes, EightAxesThatCannotMerge) {
  const Shape shape(2, 3, 2, 3, 2, 2, 3, 4);
  const Strides strides{-3, 7, 23, 47, 149, 307, 617, 1861};
  const auto memory = eval(default_stream(device), iota<int>({7500}));
  const View<int> x(AnyArray::borrow(memory.data() + 3, DType::int32, shape, strides, device));
  std::vector<int> values(x.size(), 3);
  std::vector<std::int64_t> running(x.size());
  std::vector<std::int64_t> rows;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    for (std::int64_t axis = 7, rest = i; axis >= 0; rest /= shape[axis--])
      values[i] += rest % shape[axis] * strides[axis];
    running[i] = values[i] + (i % 4 == 0 ? 0 : running[i - 1]);
    if (i % 4 == 3) rows.push_back(running[i]);
  }
  EXPECT_EQ(download(x * 1), values);
  EXPECT_EQ(read(sum(x)), std::accumulate(values.begin(), values.end(), 0));
  EXPECT_EQ(download(sum(x, axis(7))), rows);
  EXPECT_EQ(download(inclusive_scan(x, axis(7))), running);
}

TEST_P(Axes, ColumnsMatchALoop) {
  for (const std::int64_t width : {3, 17, 64, 2051}) {
    constexpr std::int64_t height = 531;
    std::vector<float> values(height * width);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 1009);
    const auto x = upload(values).reshape({height, width});
    const auto [sums, spreads, places] =
        read(sum(x, axis(0)), var<double>(x, axis(0)), argmin(x, axis(0)));
    for (std::int64_t column = 0; column < width; ++column) {
      std::vector<double> line(height);
      for (std::int64_t row = 0; row < height; ++row) line[row] = values[row * width + column];
      const double total = std::accumulate(line.begin(), line.end(), 0.0);
      const double squares = std::inner_product(line.begin(), line.end(), line.begin(), 0.0);
      const double spread = (height * squares - total * total) / (height * height);
      ASSERT_EQ(sums[column], total);
      ASSERT_NEAR(spreads[column], spread, 1e-13 * spread);
      ASSERT_EQ(places[column], std::min_element(line.begin(), line.end()) - line.begin());
    }
  }
}

/// A GPU deals out short, long and very long lines differently, and again if they lie side by side.
TEST_P(Axes, LinesOfEveryProportionMatchALoop) {
  const std::vector<std::array<std::int64_t, 3>> shapes{
      {1031, 2, 1},   {2053, 3, 1}, {259, 13, 1}, {77, 100, 1},   {9, 1001, 1}, {2, 300'007, 1},
      {2, 70'001, 1}, {1, 3, 2053}, {5, 13, 7},   {1, 40'009, 3}, {3, 701, 2},  {1, 2003, 37}};
  for (const auto& [outer, length, inner] : shapes) {
    SCOPED_TRACE(testing::Message() << outer << " x " << length << " x " << inner);
    std::vector<int> values(outer * length * inner);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<int>(i * i % 1009) - 500;
    std::vector<std::int64_t> sums(outer * inner);
    std::vector<std::int64_t> places(sums.size());
    std::vector<std::int64_t> before(values.size());
    for (std::int64_t line = 0; line < outer * inner; ++line) {
      const std::int64_t first = line / inner * length * inner + line % inner;
      for (std::int64_t i = 0; i < length; ++i) {
        before[first + i * inner] = 7 + sums[line];
        sums[line] += values[first + i * inner];
        if (values[first + i * inner] > values[first + places[line] * inner]) places[line] = i;
      }
    }
    const auto x = upload(values).reshape({outer, length, inner});
    const auto [got_sums, got_places] = read(sum(x, axis(1)), argmax(x, axis(1)));
    EXPECT_TRUE(std::ranges::equal(got_sums, sums));
    EXPECT_TRUE(std::ranges::equal(got_places, places));
    EXPECT_TRUE(download(exclusive_scan(x, 7, axis(1))) == before);
  }
}

/// Offsets that do not fit 32 bits, in a view with few elements.
TEST_P(Axes, RowsMayBeAHugeDistanceApart) {
  constexpr std::int64_t pitch = (std::int64_t{1} << 30) + 5;
  const Array<std::uint8_t> memory(device, {2 * pitch + 3});
  const auto x = view(memory.data(), {3, 3}, {pitch, 1}, device);
  run(into(x, iota<std::uint8_t>({3, 3})));
  EXPECT_THAT(download(memory.slice(0, 2 * pitch, {})), ElementsAre(6, 7, 8));
  EXPECT_THAT(download(sum(x, axis(0))), ElementsAre(9, 12, 15));
  EXPECT_THAT(download(inclusive_scan(x, axis(1))), ElementsAre(0, 1, 3, 3, 7, 12, 6, 13, 21));
}

/// More than the groups of one launch on a GPU can hold, so that each group takes several turns.
TEST_P(Axes, HugeNumbersOfRowsAreAllTaken) {
  if (is_slow_to_compile(device)) GTEST_SKIP() << "it takes minutes";
  const auto expect_all = [this](std::int64_t rows, std::int64_t length, const auto& span_of) {
    const Array<std::uint8_t> steps(device, {rows, 1});
    const Array<float> places(device, {length});
    run(into(steps, iota({rows, 1}) % 101 + 1), into(places, iota({length})));
    const auto spans = eval(span_of(cast<float>(steps) * places));
    EXPECT_EQ(read(count_nonzero(spans == cast<float>(steps) * (length - 1))), rows);
  };
  const auto highest = [](const auto& x) { return max(x, axis(1), keepdims); };
  expect_all((1 << 26) + 5, 33, highest);
  expect_all((1 << 23) + 5, 1100, [&](const auto& x) { return highest(highest(x) - x); });
  default_stream(device).workspace().trim();
}

}  // namespace
}  // namespace lanefold::test
