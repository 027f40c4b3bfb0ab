// `searchsorted`, against the standard library.
#include <algorithm>
#include <limits>

#include "support/numbers.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(SearchSorted);

TEST_P(SearchSorted, AgreesWithABinarySearch) {
  const std::vector<double> values = eighths(777, 2);
  for (const int64_t length : {0, 1, 2, 3, 5, 64, 65, 100, 100'000}) {
    if (is_slow_to_compile(device) && length != 0 && length != 65 && length != 100) continue;
    std::vector<double> sorted = eighths(length);
    std::ranges::sort(sorted);
    std::vector<int64_t> left;
    std::vector<int64_t> right;
    for (const double value : values) {
      left.push_back(std::ranges::lower_bound(sorted, value) - sorted.begin());
      right.push_back(std::ranges::upper_bound(sorted, value) - sorted.begin());
    }
    const AnyArray table = array_of(device, DType::float32, sorted, {length});
    EXPECT_EQ(download(searchsorted(table, upload(values))), left) << length;
    EXPECT_EQ(download(searchsorted(table, upload(values), Side::right)), right) << length;
  }
}

TEST_P(SearchSorted, PutsNanLastAndTiesZeros) {
  constexpr float inf = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  const Array<float> sorted = upload<float>({-inf, -0.0F, 0, inf, -nan, nan});
  const Array<float> values = upload<float>({nan, 0, -0.0F, inf, -inf});
  EXPECT_THAT(download(searchsorted(sorted, values)), ElementsAre(4, 1, 1, 3, 0));
  EXPECT_THAT(download(searchsorted(sorted, values, Side::right)), ElementsAre(6, 3, 3, 4, 1));
}

TEST_P(SearchSorted, SearchesAnExpressionAndComparesByValue) {
  constexpr int64_t large = int64_t{1} << 60;
  const auto sorted = upload<int64_t>({2, 1, 0}).slice(0, {}, {}, -1) + large;
  EXPECT_EQ(read(searchsorted(sorted, 0x1p60, Side::right)), 1);
  expect_error([&] { searchsorted(sorted.reshape({1, 3}), 0); }, ErrorCode::shape, {"one axis"});
  expect_error([&] { searchsorted(sorted, make_complex(sorted, 1)); }, ErrorCode::type, {"cint64"});
}

}  // namespace
}  // namespace lanefold::test
