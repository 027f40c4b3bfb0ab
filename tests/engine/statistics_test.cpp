// The rules of statistics at their edges.
#include <cmath>
#include <limits>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::uint64_t;
using std::uint8_t;
constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

LANEFOLD_DEVICE_SUITE(Statistics);

TEST_P(Statistics, ManyCostOnePass) {
  const auto d = abs(upload<float>({1, 5, 2}) - upload<float>({1, 1, 5}));
  const Counters used = counted([&] {
    EXPECT_EQ(read(max(d), argmax(d), rms(d)),
              std::tuple(4.F, 1, static_cast<float>(std::sqrt(25. / 3))));
  });
  EXPECT_EQ(used.passes(), 1);
  EXPECT_EQ(used.launches(), 1);
}

TEST_P(Statistics, Float32SumsNeitherStallNorDrift) {
  const Array<float> grid(device, {30'000'000, 2});
  run(into(grid, 1));
  for (const auto& ones : {grid.reshape({-1}).slice(0, 0, 30'000'000), grid.select(1, 0)}) {
    EXPECT_EQ(read(sum(ones), mean(ones)), std::tuple(3e7F, 1.F));
  }
  run(into(grid, 0.1F));
  const auto tenths = grid.reshape({-1}).slice(0, 0, 10'000'000);
  const auto [single, twice] = read(sum(tenths), sum<double>(tenths));
  EXPECT_EQ(single, 1e6F);
  EXPECT_NEAR(twice, 1000000.0149011612, 1e-8);
}

TEST_P(Statistics, VarianceDoesNotCancel) {
  const auto near = upload<float>({10000.25, 10000.5, 10000.75});
  EXPECT_FLOAT_EQ(read(var(near)), 1.F / 24);
  EXPECT_FLOAT_EQ(read(stddev(near)), 0.20412415F);
  const auto far = 0x1p40 + upload<double>({1, 2, 3, 6});
  EXPECT_DOUBLE_EQ(read(var(far)), 3.5);
  EXPECT_DOUBLE_EQ(read(stddev(far)), 1.8708286933869707);
  EXPECT_DOUBLE_EQ(read(var(far, ddof(1))), 14. / 3);
  EXPECT_EQ(read(stddev(eval(default_stream(device), full({1'000'003}, 0.1F)))), 0);
  // A ramp moves the mean all the time, and an outlier spoils the first centre.
  const double n = 3e6;
  const auto ramp = eval(default_stream(device), iota<double>({3'000'000}) + 0x1p45);
  EXPECT_NEAR(read(var(ramp)), (n * n - 1) / 12, n * n * 0x1p-50);
  run(into(ramp, where(iota({3'000'000}) == 0, 0.0, 1e6 + 0 * ramp)));
  EXPECT_NEAR(read(var(ramp)), 1e12 * (n - 1) / n / n, 1e12 / n * 0x1p-46);
}

TEST_P(Statistics, NormsNeitherOverflowNorUnderflow) {
  for (const double s : {0x1p600, 0x1p-600, 0x1p1021, 0x1p-1074, 0x1p450, 0x1p-452}) {
    EXPECT_DOUBLE_EQ(read(norm_l2(upload<double>({3 * s, 4 * s}))), 5 * s);
  }
  for (const float s : {0x1p100F, 0x1p-100F})
    EXPECT_EQ(read(norm_l2(upload<float>({3 * s, 4 * s}))), 5 * s);
  std::vector<double> mixed(100'000, 1e-300);
  mixed[50'000] = 1;
  mixed[99'999] = 1e300;
  EXPECT_DOUBLE_EQ(read(norm_l2(upload(mixed))), 1e300);
  EXPECT_EQ(read(max_relative_error(upload<double>({1.7e308}), upload<double>({-1.7e308}))), 2);
}

TEST_P(Statistics, ComplexRelativeErrorsHoldAtEveryScale) {
  using Complex = std::complex<double>;
  std::vector<Complex> a;
  std::vector<Complex> b;
  for (int exponent = -1074; exponent <= 1021; ++exponent) {
    const double s = std::ldexp(1, exponent);
    const std::array<std::array<Complex, 2>, 6> pairs{{{{{7 * s, 6 * s}, {-5 * s, -7 * s}}},
                                                       {{{s, s}, {s, 2 * s}}},
                                                       {{{1.5, s}, {1.5, 0}}},
                                                       {{{s, 0x1p-1074}, {s, 0}}},
                                                       {{{s, 0x1p1023}, {0, 0x1p1023}}},
                                                       {{{s, s}, {s, s}}}}};
    for (const auto& [x, y] : pairs) {
      a.push_back(x);
      b.push_back(y);
    }
  }
  const auto lines = [this](const auto& values) {
    return upload(values).reshape({std::ssize(values), 1});
  };
  const auto got = download(mean_relative_error(lines(a), lines(b), axis(1)));
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::complex<long double> x = a[i];
    const std::complex<long double> y = b[i];
    const long double want = std::abs(x - y) / std::max(std::abs(x), std::abs(y));
    ASSERT_DOUBLE_EQ(got[i], static_cast<double>(want)) << a[i] << " and " << b[i];
  }
  const auto x = upload(a);
  const auto [from_zero, from_negative] =
      read(mean_relative_error(x, 0), mean_relative_error(x, -x));
  EXPECT_EQ(std::pair(from_zero, from_negative), std::pair(1.0, 2.0));
  for (const Complex bad : {Complex(inf, 0), Complex(inf, nan), Complex(0, nan)})
    EXPECT_TRUE(std::isnan(read(max_relative_error(upload(std::vector{bad}), 1)))) << bad;
}

TEST_P(Statistics, ExtremesGiveTheFirstNan) {
  for (const std::vector<int>& places :
       {std::vector{37, 900}, {0}, {999}, download(iota<int>({1000}))}) {
    std::vector<float> values = download(iota<float>({1000}));
    for (const int place : places) values[place] = nan;
    const auto x = upload(values);
    const auto [low, high, at_low, at_high, spread] =
        read(min(x), max(x), argmin(x), argmax(x), stddev(x));
    EXPECT_TRUE(std::isnan(low) && std::isnan(high) && std::isnan(spread));
    EXPECT_EQ(std::pair(at_low, at_high), std::pair(int64_t{places[0]}, int64_t{places[0]}));
    EXPECT_TRUE(std::isnan(read(max(x))) && std::isnan(read(min(x))) &&
                std::isnan(read(norm_inf(x))));
    EXPECT_TRUE(std::isnan(read(max_relative_error(x, 1))));
  }
  EXPECT_EQ(read(argmax(upload(std::vector(1000, nan)))), 0);
  EXPECT_EQ(read(argmax(upload(std::vector(1000, -inf)))), 0);
}

TEST_P(Statistics, TiesGoToTheLowestIndex) {
  std::vector<float> values(100'003);
  for (const int place : {13, 16, 70'000, 100'002}) values[place] = 7;
  values[0] = -0.F;
  for (const DType type :
       {DType::float32, DType::float64, DType::int8, DType::int16, DType::int64}) {
    const AnyArray x = eval(cast(upload(values), type));
    const auto [high, low, negated] = read(argmax(x), argmin(x), argmin(-x));
    EXPECT_EQ(std::tuple(high.item(), low.item(), negated.item()), std::tuple(13, 0, 13))
        << name(type);
  }
}

TEST_P(Statistics, UnsignedDifferencesDoNotWrap) {
  const auto a = upload<uint8_t>({0, 200, 10, 255});
  const auto b = upload<uint8_t>({255, 100, 30, 0});
  for (const auto& [x, y] : {std::pair{a, b}, std::pair{b, a}}) {
    const auto [worst, average, energy] =
        read(max_error(x, y), mean_error(x, y), norm_diff_l2_squared(x, y));
    EXPECT_EQ(std::tuple(worst, average, energy / 4.0), std::tuple(255, 157.5, 35112.5));
    EXPECT_NEAR(10 * std::log10(255. * 255 * 4 / energy), 2.6761860866, 1e-9);
    const Comparison report = compare(x, y);
    EXPECT_EQ(std::tuple(report.max_error(), report.mean_error()), std::tuple(255, 157.5));
  }
}

TEST_P(Statistics, HugeArraysKeepCountsAndIndices) {
  for (const int64_t n : {(int64_t{1} << 31) + 5, (int64_t{1} << 32) + 5}) {
    const Array<uint8_t> x(device, {n});
    run(into(x, 0));
    run(into(x.select(0, 3), 1), into(x.select(0, n - 2), 9));
    EXPECT_EQ(read(sum(x), argmax(x), count_nonzero(x == 0)), std::tuple(10U, n - 2, n - 2));
  }
  default_stream(device).workspace().trim();
}

TEST_P(Statistics, IntegersAreRoundedAndSaturatedOnce) {
  const auto x = upload<int16_t>({1, 2});
  EXPECT_EQ(read(norm_l2<int32_t>(x, scale(-4))), 36);
  EXPECT_EQ(read(mean<int16_t>(x), mean<int16_t>(x + 1), mean<int16_t>(-x)), std::tuple(2, 2, -2));
  EXPECT_EQ(read(stddev<int16_t>(upload<int16_t>({0, 100}), ddof(1))), 71);
  const auto big = upload(std::vector<int16_t>(5000, -32768));
  EXPECT_EQ(read(dot(big, big), dot<int32_t>(big, big), dot<int32_t>(big, big, scale(15)),
                 sum<int16_t>(big)),
            std::tuple(int64_t{5000} << 30, INT32_MAX, 5000 << 15, INT16_MIN));
  EXPECT_EQ(read(max_abs(big), argmin_abs(upload<int16_t>({-32768, 32767}))), std::tuple(32768, 1));
}

TEST_P(Statistics, TotalsPass128Bits) {
  const auto x = upload(std::vector<int64_t>(1024, INT64_MIN));
  EXPECT_EQ(read(dot(x, x, scale(130)), dot<double>(x, x), var(x)), std::tuple(64, 0x1p136, 0));
  const auto y = upload(std::vector<uint64_t>(1024, UINT64_MAX));
  EXPECT_EQ(read(dot(x, y, scale(74)), max_error(x, y)), std::tuple(INT64_MIN, 0x1.8p64));
  // The large terms cancel exactly.
  EXPECT_EQ(read(dot(upload<int64_t>({INT64_MAX, 3, -INT64_MAX}),
                     upload<int64_t>({INT64_MAX, 5, INT64_MAX}))),
            15);
  EXPECT_EQ(read(max_error(upload<int64_t>({(1LL << 53) + 1}), upload<int64_t>({1LL << 53}))), 1);
}

TEST_P(Statistics, SignedAndUnsigned64BitIntegersDifferExactly) {
  const auto a = upload<uint64_t>({(1ULL << 60) + 1, 2});
  EXPECT_EQ(read(norm_diff_l1<uint64_t>(a, upload<int64_t>({0, -1}))), (1ULL << 60) + 4);
  EXPECT_FALSE(compare(a, upload<int64_t>({0, 0}), 0x1p60).ok());
  // They are 2^64 + 4 apart.
  const auto top = upload<uint64_t>({UINT64_MAX, 0});
  const auto below = upload<int64_t>({-5, 0});
  EXPECT_EQ(read(norm_diff_inf<uint64_t>(top, below, scale(2)),
                 norm_diff_l1<uint64_t>(below, top, scale(2)),
                 norm_diff_l2<uint64_t>(top, below, scale(2))),
            std::tuple((1ULL << 62) + 1, (1ULL << 62) + 1, (1ULL << 62) + 1));
}

TEST_P(Statistics, AProductIsRoundedBeforeItIsAdded) {
  std::vector<double> values(1 << 16);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 2 == i / 32 % 2 ? 0.1 : -0.1;
  EXPECT_EQ(read(sum(upload(values) * 0.1)), 0);
}

TEST_P(Statistics, OddInputsAndResultTypes) {
  EXPECT_EQ(read(norm_inf(upload<std::complex<double>>({{inf, nan}}))), inf);
  const auto large = upload<int32_t>({100'000});
  EXPECT_EQ(read(sum<float16>(large), norm_inf<float16>(large)), std::tuple(65504.F, 65504.F));
  const auto bytes = upload<uint8_t>({255, 0, 2});
  const AnyArray flags = AnyArray::borrow(bytes.data(), DType::bool_, {3}, {}, device);
  default_stream(device).acquire(bytes);
  EXPECT_EQ(read(sum(flags)).item(), 2);
  EXPECT_EQ(read(sum(!flags)).item(), 1);
}

TEST_P(Statistics, DotTakesAnyMixOfTypes) {
  const auto real = upload<int16_t>({2, -3});
  const auto pairs = upload<cint32>({{1, 2}, {3, -4}});
  EXPECT_EQ(read(dot(real, pairs), vdot(pairs, real), vdot(pairs, pairs)),
            std::tuple(cint64{-7, 16}, cint64{-7, -16}, cint64{30, 0}));
  const std::complex<float> mixed =
      read(dot(upload<float>({1}), upload<std::complex<float>>({{nan, 0}})));
  EXPECT_TRUE(std::isnan(mixed.real()) && mixed.imag() == 0);
}

TEST_P(Statistics, CountWhatIsKnownWithoutLooking) {
  const auto x = eval(default_stream(device), iota<std::uint8_t>({10, 100}));
  EXPECT_EQ(read(count_nonzero(isfinite(x))), 1000);
  EXPECT_EQ(read(count_nonzero(isnan(x))), 0);
  EXPECT_EQ(read(mean(x < 300)), 1);
  EXPECT_EQ(download(sum(x != -1, axis(1))), std::vector<std::int64_t>(10, 100));
  EXPECT_EQ(read(mean(x * 0.0 + 3, mask(x > -1), exact)), 3);
}

// The CPU stops reading once every answer of a pass is known.
TEST_P(Statistics, AnyAndAllFindOneElementAnywhere) {
  constexpr std::int64_t n = 300'000;
  const auto x = eval(default_stream(device), iota<int>({n}));
  const auto out = eval(x * 0);
  for (const int at : {0, 255, 256, 40'000, 299'999, 300'000}) {
    EXPECT_EQ(read(any(x == at)), at < n);
    EXPECT_EQ(read(any(x == 0), all(x != at)), std::tuple(true, at == n));
    EXPECT_EQ(read(any(x.reshape({500, 600}).transpose() == iota({600, 500}) * 0 + at)), at < n);
    const Array<bool> seen(device, {});
    run(into(seen, any(x == 0)), into(out, x + at));
    EXPECT_EQ(read(min(out - x)), at);
  }
}

TEST_P(Statistics, OfNothing) {
  const Array<float> none(device, {0, 3});
  const auto [total, norm, worst, count, every, average] = read(
      sum(none), norm_l2(none), max_error(none, none), count_nonzero(none), all(none), mean(none));
  EXPECT_EQ(std::tuple(total, norm, worst, count, every), std::tuple(0, 0, 0, 0, true));
  EXPECT_TRUE(std::isnan(average) && std::isnan(read(mean(cast<int>(none)))));
  expect_error([&] { read(max(none)); }, ErrorCode::shape, {"max", "(0, 3)"});

  const auto x = upload<float>({nan, -inf, -inf});
  EXPECT_EQ(read(argmax(x, mask(x > 0)), max(cast<int>(x), mask(x > 0))), std::tuple(-1, 0));
  EXPECT_TRUE(std::isnan(read(max(x, mask(x > 0)))));
  EXPECT_EQ(read(argmax(x, mask(x == x)), max(x, mask(x == x))), std::tuple(1, -inf));
}

TEST_P(Statistics, ZeroCrossingsHaveThreeModes) {
  const auto x = upload<float>({1, 0, -1, 2, -0.F, nan, 3, -3}).reshape({2, 4});
  const Counters used = counted([&] {
    EXPECT_EQ(read(zero_crossings(x), zero_crossings(x, crossings::negative),
                   zero_crossings(x, crossings::steps), zero_crossings(x, mask(x != 2)),
                   count_nonzero(x)),
              std::tuple(2, 3, 4.0, 1, 6));
  });
  EXPECT_EQ(used.passes(), 1);
  // Neighbours are in the view's own order, and broadcast operands follow.
  EXPECT_EQ(read(zero_crossings(x.transpose() * upload<float>({1, -1}))), 1);
  EXPECT_EQ(read(zero_crossings(x.select(0, 0) - iota<float>({4}) + 0.5F)), 1);
}

TEST_P(Statistics, RefuseWhatTheyCannotMean) {
  const AnyExpr x = upload<float>({1, 2});
  const AnyExpr z = upload<std::complex<float>>({{1, 2}});
  expect_error([&] { max(z); }, ErrorCode::type, {"max", "complex64"});
  expect_error([&] { sum<float>(z); }, ErrorCode::type, {"sum", "float32"});
  expect_error([&] { sum(x, scale(1)); }, ErrorCode::invalid_argument, {"sum", "scale"});
  expect_error([&] { sum(cast<int>(x), scale(1001)); }, ErrorCode::invalid_argument, {"1001"});
  expect_error([&] { sum(x, mask(iota({2, 2}))); }, ErrorCode::shape, {"mask", "(2, 2)"});
  expect_error([&] { dot(x, iota({3})); }, ErrorCode::shape, {"dot", "(2,)", "(3,)"});
}

}  // namespace
}  // namespace lanefold::test
