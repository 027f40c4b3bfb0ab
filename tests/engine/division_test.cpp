// `floor_divide`, `mod` and `%`.
#include <limits>
#include <random>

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

template <class T>
void check_dividends_smaller_than_divisors(const Device& device) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> sizes{Limits::min(), 0.3, 1, 7, 8, 1e9, Limits::max(), Limits::infinity()};
  for (int steps = 0; steps <= 20; ++steps) sizes.push_back(steps * Limits::denorm_min());
  std::vector<T> a;
  std::vector<T> b;
  for (const T small : sizes) {
    for (const T large : sizes) {
      if (small >= large) continue;
      a.insert(a.end(), {small, small, -small, -small});
      b.insert(b.end(), {large, -large, large, -large});
    }
  }
  const std::vector<T> got =
      download(floor_divide(copy_to(device, view(a)), copy_to(device, view(b))));
  for (std::size_t i = 0; i < a.size(); ++i) {
    const bool is_negative = std::signbit(a[i]) != std::signbit(b[i]);
    ASSERT_EQ(got[i], is_negative && a[i] != 0 ? -1 : 0) << a[i] << " // " << b[i];
    ASSERT_EQ(std::signbit(got[i]), is_negative) << a[i] << " // " << b[i];
  }
  const Expr<T> zeros = copy_to(device, view(a)) * 0;
  EXPECT_TRUE(read(all(isnan(floor_divide(zeros, zeros)))));
}

TEST_P(FloorDivide, OfASmallerFloatIsZeroOrMinusOne) {
  check_dividends_smaller_than_divisors<float>(device);
  check_dividends_smaller_than_divisors<double>(device);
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

/// Divides the ends of the range, and the neighbours of multiples, by numbers of every size.
template <class T>
void check_division_by_numbers(const Device& device) {
  constexpr T high = std::numeric_limits<T>::max();
  std::mt19937_64 random(1);
  std::vector<T> divisors{2, 3, 7, 17, 64, high / 2, high / 2 + 1, high / 2 + 2, high - 1, high};
  for (int i = 0; i < 100; ++i)
    divisors.push_back(
        std::max<T>(static_cast<T>((random() & high) >> i % (8 * sizeof(T) - 2)), 2));
  for (const T divisor : divisors) {
    std::vector<T> values{0, high, high - 1, std::numeric_limits<T>::min()};
    for (int i = 0; i < 50; ++i) {
      const std::uint64_t multiple = (i == 0 ? high : static_cast<T>(random())) / divisor * divisor;
      for (const int step : {-1, 0, 1}) values.push_back(static_cast<T>(multiple + step));
    }
    std::vector<T> quotients;
    std::vector<T> rests;
    for (const T value : values) {
      const bool is_below = std::cmp_less(value % divisor, 0);
      quotients.push_back(static_cast<T>(value / divisor - is_below));
      rests.push_back(static_cast<T>(value % divisor + (is_below ? divisor : 0)));
    }
    const AnyExpr x = copy_to(device, view(values));
    const Outcome got({floor_divide(x, divisor), mod(x, divisor)});
    ASSERT_EQ(download(cast<T>(copy_to(Device(), got[0]))), quotients) << +divisor;
    ASSERT_EQ(download(cast<T>(copy_to(Device(), got[1]))), rests) << +divisor;
  }
}

TEST_P(FloorDivide, ByANumberIsExactInEveryType) {
  check_division_by_numbers<std::int16_t>(device);
  check_division_by_numbers<std::uint64_t>(device);
  if (is_slow_to_compile(device)) return;
  check_division_by_numbers<std::int8_t>(device);
  check_division_by_numbers<std::uint8_t>(device);
  check_division_by_numbers<std::uint16_t>(device);
  check_division_by_numbers<std::int32_t>(device);
  check_division_by_numbers<std::uint32_t>(device);
  check_division_by_numbers<int64_t>(device);
}

}  // namespace
}  // namespace lanefold::test
