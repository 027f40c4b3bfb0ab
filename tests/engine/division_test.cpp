// `floor_divide`, `mod` and `%`.
#include <limits>

#include "support/numbers.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(FloorDivide);

TEST_P(FloorDivide, AgreesWithTheRemainder) {
  const Array<double> a = upload<double>({6, -6, 1, -0.0});
  const Array<double> b = upload<double>({0.1, 0.1, 0, 3});
  const auto [quotient, rest] = read(floor_divide(a, b), mod(a, b));
  EXPECT_TRUE(are_near(quotient, {59, -60, std::numeric_limits<double>::infinity(), 0}));
  EXPECT_TRUE(std::signbit(quotient[3]));
  EXPECT_EQ(rest[0], 0.09999999999999967);
}

TEST_P(FloorDivide, IsExactForIntegersAndPercentHasTheSignOfC) {
  constexpr int64_t low = std::numeric_limits<int64_t>::min();
  constexpr int64_t high = std::numeric_limits<int64_t>::max();
  const Array<int64_t> a = upload<int64_t>({7, -7, 7, -7, 5, low, high});
  const Array<int64_t> b = upload<int64_t>({2, 2, -2, -2, 0, -1, -3});
  const auto [quotient, rest] = read(floor_divide(a, b), a % b);
  EXPECT_THAT(download(quotient), ElementsAre(3, -4, -4, 3, 0, low, high / -3 - 1));
  EXPECT_THAT(download(rest), ElementsAre(1, -1, 1, -1, 0, 0, 1));
  expect_error([&] { AnyExpr(a) % 0.5; }, ErrorCode::type, {"fmod"});
}

}  // namespace
}  // namespace lanefold::test
