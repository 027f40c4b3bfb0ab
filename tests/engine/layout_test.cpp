// Operands whose memory runs along another axis than the pass's, against plain loops.
#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;

LANEFOLD_DEVICE_SUITE(Layouts);

/// The row-major offsets of a view's elements from the start of its dense array.
std::vector<int64_t> offsets_of(const AnyArray& view, const AnyArray& dense) {
  const int64_t origin = static_cast<char*>(view.data()) - static_cast<char*>(dense.data());
  std::vector<int64_t> offsets(view.size(), origin / static_cast<int64_t>(itemsize(view.dtype())));
  for (int64_t i = 0; i < view.size(); ++i) {
    int64_t rest = i;
    for (int axis = view.rank(); axis-- > 0; rest /= view.shape()[axis])
      offsets[i] += rest % view.shape()[axis] * view.strides()[axis];
  }
  return offsets;
}

/// Shapes around the sides of vectors, of cache lines and of blocks.
std::vector<AnyArray> turned_views(const AnyArray& dense) {
  std::vector<AnyArray> views;
  const auto first = [&](const Shape& shape) {
    return dense.slice(0, 1, 1 + detail::element_count(shape)).reshape(shape);
  };
  for (const Shape& shape : {Shape(2, 3), Shape(17, 15), Shape(16, 64), Shape(67, 33),
                             Shape(3, 20'011), Shape(20'011, 3), Shape(1100, 131), Shape(128, 300)})
    views.push_back(first(shape).transpose());
  views.push_back(first({300, 140}).slice(1, {}, {}, 2).transpose());
  views.push_back(first({300, 140}).slice(0, {}, {}, -1).transpose());
  views.push_back(first({300, 140}).slice(1, {}, {}, -1).transpose());
  for (const Dims& order : {Dims(2, 1, 0), Dims(0, 2, 1), Dims(2, 0, 1)})
    views.push_back(first({140, 3, 150}).transpose(order));
  return views;
}
constexpr int64_t dense_length = 150'000;

TEST_P(Layouts, TransposedCopiesOfEverySizeOfElement) {
  std::mt19937 random(1);
  for (const DType type : {DType::uint8, DType::int16, DType::int32, DType::cint16, DType::int64,
                           DType::cint32, DType::cint64}) {
    const std::size_t size = itemsize(type);
    std::vector<char> bytes(dense_length * size);
    std::ranges::generate(bytes, [&random] { return static_cast<char>(random()); });
    const AnyArray dense = copy_to(device, AnyArray::borrow(bytes.data(), type, {dense_length}));
    for (const AnyArray& x : turned_views(dense)) {
      const AnyArray got = copy_to(Device(), x);
      const auto* next = static_cast<const char*>(got.data());
      for (const int64_t offset : offsets_of(x, dense)) {
        ASSERT_EQ(std::memcmp(next, &bytes[offset * size], size), 0)
            << name(type) << ' ' << to_string(x.shape()) << ' ' << to_string(x.strides());
        next += size;
      }
    }
  }
}

// The extremes are tied in many places, and the first in row-major order is seldom the first in
// memory.
TEST_P(Layouts, TransposedOperandsFeedEverySink) {
  std::mt19937 random(2);
  for (const bool has_nan : {false, true}) {
    std::vector<float> values(dense_length);
    for (float& value : values) {
      value = static_cast<float>(random() % 1000);
      if (has_nan && value == 0) value = std::numeric_limits<float>::quiet_NaN();
    }
    const auto dense = upload(values);
    for (const AnyArray& turned : turned_views(dense)) {
      SCOPED_TRACE(to_string(turned.shape()) + to_string(turned.strides()));
      const View<float> x(turned);
      std::vector<float> want;
      for (const int64_t offset : offsets_of(x, dense)) want.push_back(values[offset]);
      std::vector<int64_t> counts(10);
      double total = 0;
      for (int64_t i = 0; i < x.size(); ++i) {
        if (std::isnan(want[i])) continue;
        ++counts[static_cast<int>(want[i]) / 100];
        total += want[i] * static_cast<double>(i & 7);
      }
      const auto nan = std::ranges::find_if(want, [](float v) { return std::isnan(v); });
      const auto top = nan != want.end() ? nan : std::ranges::max_element(want);

      const auto weights = eval(default_stream(device), cast<float>(iota(x.shape()) & 7));
      const auto [weighted, place, heights] =
          read(sum<double>(weights * x, mask(!isnan(x))), argmax(x),
               histogram(x, bins(10), range(0, 1000)).counts);
      EXPECT_EQ(weighted, total);
      EXPECT_EQ(place, top - want.begin());
      EXPECT_TRUE(std::ranges::equal(heights, counts));
      EXPECT_EQ(read(argmax(x)), place);

      run(into(weights, where(isnan(x), -1, x) + weights));
      for (int64_t i = 0; i < x.size(); ++i)
        want[i] = (std::isnan(want[i]) ? -1 : want[i]) + static_cast<float>(i & 7);
      EXPECT_TRUE(download(weights) == want);
    }
  }
}

// A few columns are taken several rows at a time, and short rows are transposed.
TEST_P(Layouts, NarrowTablesAlongBothAxes) {
  std::mt19937 random(3);
  for (const auto& [height, width] : std::vector<std::array<int64_t, 2>>{
           {5, 2}, {70'001, 2}, {49'153, 5}, {4099, 24}, {1025, 47}, {3001, 100}, {70, 511}}) {
    std::vector<std::int16_t> values(height * width);
    std::ranges::generate(values, [&random] { return static_cast<int>(random() % 3001) - 1500; });
    const auto x = upload(values).reshape({height, width});
    for (const int along : {0, 1}) {
      SCOPED_TRACE(testing::Message() << height << " x " << width << " along " << along);
      const auto [sums, places, spreads, real_places] =
          read(sum(x, axis(along)), argmax(x, axis(along)),
               var(x * 0.5, axis(along), mask(x < 1499)), argmin(cast<float>(x), axis(along)));
      // These take several rows in one loop.
      const auto [totals, least, halves, seen] =
          read(sum(x, axis(along)), min(x, axis(along)),
               dot<double>(cast<float>(x), 0.5F, axis(along)), any(x == 1500, axis(along)));
      for (int64_t segment = 0; segment < sums.size(); ++segment) {
        std::vector<double> line(along == 0 ? height : width);
        for (int64_t i = 0; i < std::ssize(line); ++i)
          line[i] = values[along == 0 ? i * width + segment : segment * width + i];
        ASSERT_EQ(sums[segment], std::accumulate(line.begin(), line.end(), 0.0));
        ASSERT_EQ(totals[segment], sums[segment]);
        ASSERT_EQ(2 * halves[segment], sums[segment]);
        ASSERT_EQ(least[segment], std::ranges::min(line));
        ASSERT_EQ(seen[segment], std::ranges::count(line, 1500) > 0);
        ASSERT_EQ(places[segment], std::ranges::max_element(line) - line.begin());
        ASSERT_EQ(real_places[segment], std::ranges::min_element(line) - line.begin());
        std::erase_if(line, [](double value) { return value >= 1499; });
        const auto n = static_cast<double>(line.size());
        const double total = std::accumulate(line.begin(), line.end(), 0.0);
        const double squares = std::inner_product(line.begin(), line.end(), line.begin(), 0.0);
        const double spread = (n * squares - total * total) / (4 * n * n);
        ASSERT_NEAR(spreads[segment], spread, 1e-13 * spread);
      }
    }
  }
}

}  // namespace
}  // namespace lanefold::test
