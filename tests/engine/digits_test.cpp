// No digits are lost where the answer is plain.
#include <cmath>
#include <limits>
#include <random>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int16_t;
using std::int64_t;
using std::uint64_t;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using Wide = __int128;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t two_to(int power) { return int64_t{1} << power; }

LANEFOLD_DEVICE_SUITE(Digits);

TEST_P(Digits, TheMeanOfEqualValuesIsThatValue) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const double value = std::ldexp(std::uniform_real_distribution(1.0, 2.0)(random),
                                    std::array{-3, 0, 1020, -1000}[trial % 4]);
    const int64_t n = std::array{3, 7, 1001, 100'003, 300'007}[trial % 5];
    const auto x = upload(std::vector(n, value));
    const auto some = mask((iota({n}) & 7) != 1);
    EXPECT_EQ(read(mean(x), mean(x, some), rms(x), mean_error(x, 0 * x), stddev(x)),
              std::tuple(value, value, value, value, 0))
        << n;
    EXPECT_EQ(read(mean(x * 1.0)), value) << n;
    EXPECT_EQ(describe(x).mean(), value) << n;
    Accumulator seen;
    for (const auto& block : {x.slice(0, 0, n / 3), x.slice(0, n / 3)}) seen.update(mean(block));
    EXPECT_EQ(seen.read<double>(), value) << n;
    const auto grid = upload(std::vector(1001 * 21, value)).reshape({1001, 21});
    for (const int along : {0, 1}) EXPECT_THAT(download(mean(grid, axis(along))), Each(value));
  }
}

TEST_P(Digits, PowersOfIntegersAreIntegers) {
  const auto x = upload<int16_t>({4097, -3, 0});
  static_assert(std::is_same_v<decltype(pow(x, 2)), Expr<int64_t>>);
  static_assert(std::is_same_v<decltype(pow(cast<uint64_t>(x), 2)), Expr<uint64_t>>);
  static_assert(std::is_same_v<decltype(pow(x, x)), Expr<float>>);
  EXPECT_THAT(download(pow(x, 2)), ElementsAre(16785409, 9, 0));
  EXPECT_THAT(download(pow(x, 5)), ElementsAre(1154329566852960257, -243, 0));
  EXPECT_THAT(download(pow(x, 0)), Each(1));
  EXPECT_THAT(download(pow(3, upload<std::uint8_t>({39, 0}))), ElementsAre(4052555153018976267, 1));
  EXPECT_THAT(download(Expr<float>(pow(AnyExpr(upload<int16_t>({4})), -1))), ElementsAre(0.25));
  expect_error([&] { pow(x, -1); }, ErrorCode::type, {"pow", "-1.0"});
}

TEST_P(Digits, IntegersAreAlreadyRounded) {
  const int64_t odd = two_to(53) + 1;
  const auto x = upload<int64_t>({odd, -odd});
  for (const auto& same : {floor(x), ceil(x), trunc(x), rint(x), round(x), round_away(x),
                           fmax(x, x - 1), fmin(x, x + 1)})
    EXPECT_THAT(download(same), ElementsAre(odd, -odd));
  EXPECT_THAT(download(fdim(x, odd - 1)), ElementsAre(1, 0));
  EXPECT_THAT(download(fmod(upload<int64_t>({1700000000123456789}), 1'000'000'000)),
              ElementsAre(123456789));
}

template <class A, class B>
void check_remainders(const Device& device) {
  const auto ends = []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return std::vector<T>{0,
                          1,
                          2,
                          3,
                          5,
                          6,
                          9,
                          T(-1),
                          T(-2),
                          T(-3),
                          T(-6),
                          T(-9),
                          Limits::min(),
                          Limits::max(),
                          T(Limits::max() / 2),
                          T(Limits::max() - 1)};
  };
  const std::vector<A> a = ends(A{});
  const std::vector<B> b = ends(B{});
  const auto x = copy_to(device, view(a)).reshape({std::ssize(a), 1});
  const auto y = copy_to(device, view(b));
  const auto [cut, floored, nearest] = read(fmod(x, y), mod(x, y), ieee_remainder(x, y));
  const auto size = [](Wide v) { return v < 0 ? -v : v; };
  for (int i = 0; i < std::ssize(a); ++i) {
    for (int j = 0; j < std::ssize(b); ++j) {
      const Wide p = a[i], q = b[j];
      const Wide rest = q == 0 ? 0 : p % q;
      const Wide other = rest < 0 ? rest + size(q) : rest - size(q);
      const bool away =
          size(other) < size(rest) || (q != 0 && size(other) == size(rest) && p / q % 2 != 0);
      const auto expect = [&](auto got, Wide want) {
        EXPECT_EQ(got, static_cast<decltype(got)>(want)) << +a[i] << " " << +b[j];
      };
      expect(cut(i, j), rest);
      expect(floored(i, j), rest != 0 && (rest < 0) != (q < 0) ? other : rest);
      expect(nearest(i, j), away ? other : rest);
    }
  }
}

TEST_P(Digits, RemaindersOfIntegersAreExact) {
  check_remainders<std::int8_t, std::int8_t>(device);
  check_remainders<std::uint32_t, std::uint32_t>(device);
  check_remainders<std::uint8_t, int16_t>(device);
  check_remainders<int64_t, int64_t>(device);
  check_remainders<uint64_t, uint64_t>(device);
  check_remainders<int64_t, uint64_t>(device);
}

TEST_P(Digits, RoundingAndRemaindersOfFloatsHaveEachMeaning) {
  const auto x = upload<double>({2.5, -1, 5});
  EXPECT_THAT(download(round_away(x)), ElementsAre(3, -1, 5));
  EXPECT_THAT(download(ieee_remainder(x, 3)), ElementsAre(-0.5, -1, -1));
  EXPECT_THAT(download(mod(x, 3)), ElementsAre(2.5, 2, 2));
  EXPECT_THAT(download(mod(x, upload<double>({0, inf, -3}))), ElementsAre(IsNan(), inf, -1));
  EXPECT_THAT(download(signbit(mod(x, -1))), Each(true));
}

TEST_P(Digits, LongIntegersCompareExactlyWithFloats) {
  const auto whole = upload<int64_t>({two_to(60) + 9, -two_to(60) - 9, INT64_MAX, -1, 5});
  const auto real = upload<double>({0x1p60, -0x1p60, 0x1p63, -1 - 0x1p-52, 5});
  EXPECT_THAT(download(whole == real), ElementsAre(0, 0, 0, 0, 1));
  EXPECT_THAT(download(real < whole), ElementsAre(1, 0, 0, 1, 0));
  EXPECT_THAT(download(whole > 0x1p60), ElementsAre(1, 0, 1, 0, 0));
  EXPECT_THAT(download(real < two_to(60) + 9), ElementsAre(1, 1, 0, 1, 1));
  EXPECT_EQ(read(max_error(real.slice(0, 0, 1), two_to(60) + 9)), 9);
  EXPECT_THAT(download(abs_diff(whole, real)), ElementsAre(9, 9, 1, 0x1p-52, 0));
  EXPECT_THAT(download(upload<uint64_t>({UINT64_MAX}) < upload<float>({0x1p64F, NAN})),
              ElementsAre(1, 0));
  for (const AnyExpr& other : {AnyExpr(real), AnyExpr(cast<std::complex<double>>(real))}) {
    for (const double rtol : {0.0, 1e-30}) {
      const Comparison report = compare(whole, other, 0, rtol);
      EXPECT_EQ(report.mismatches(), 4);
      EXPECT_EQ(report.max_error(), 9);
    }
    EXPECT_EQ(
        read(max_relative_error(whole.slice(0, 0, 1), cast(real.slice(0, 0, 1), other.dtype())))
            .item(),
        9 / 0x1p60);
    EXPECT_EQ(read(count_nonzero(whole != other)).item(), 4);
  }
}

TEST_P(Digits, LongIntegersRoundOnceToNarrowFloats) {
  const int64_t past_half = two_to(60) + two_to(52) + 1;
  const auto x = upload<int64_t>({past_half, -past_half, past_half - 1, 257});
  for (const auto& narrow : {cast<bfloat16>(x), saturate_cast<bfloat16>(x)})
    EXPECT_THAT(download(cast<double>(narrow)),
                ElementsAre(0x1p60 + 0x1p53, -0x1p60 - 0x1p53, 0x1p60, 256));
  const int64_t for_single = two_to(60) + two_to(36) + 1;
  const auto y = upload<uint64_t>({for_single});
  for (const auto& narrow :
       {cast<float>(y), saturate_cast<float>(y), upload<float>({0}) + for_single})
    EXPECT_THAT(download(narrow), ElementsAre(0x1p60 + 0x1p37));
}

template <class T>
void check_infinite_magnitude(const Device& device) {
  const std::vector<std::complex<T>> values{1, {T(inf), T(nan)}, {T(nan), T(-inf)}};
  const auto z = copy_to(device, view(values));
  EXPECT_EQ(read(max_abs(z), norm_inf(z), norm_l1(z), max_error(z, 0), min_abs(z), argmax_abs(z)),
            std::tuple(inf, inf, inf, inf, 1, 1));
  EXPECT_EQ(read(norm_l2(z), rms(z), norm_diff_l2(z, imag(z.slice(0, 0, 1)))),
            std::tuple(inf, inf, inf));
  EXPECT_THAT(read(max_abs(z * 0), norm_l2(z * 0)), testing::FieldsAre(IsNan(), IsNan()));
}

TEST_P(Digits, AnInfinitePartMakesAMagnitudeInfinite) {
  check_infinite_magnitude<float>(device);
  check_infinite_magnitude<double>(device);
}

}  // namespace
}  // namespace lanefold::test
