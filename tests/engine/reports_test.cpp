#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();
constexpr float inf = std::numeric_limits<float>::infinity();

LANEFOLD_DEVICE_SUITE(Reports);

TEST_P(Reports, DescribeLeavesOutWhatIsNotFinite) {
  const auto x = upload<float>({nan, 3, inf, -4, -inf, 3, nan, nan});
  Description d;
  EXPECT_EQ(counted([&] { d = describe(x); }).passes(), 1);
  EXPECT_EQ(std::tuple(d.count(), d.nan_count(), d.inf_count()), std::tuple(8, 3, 2));
  EXPECT_EQ(std::tuple(d.min(), d.max(), d.argmin(), d.argmax(), d.sum()),
            std::tuple(-4, 3, 3, 1, 2));
  EXPECT_DOUBLE_EQ(d.mean(), 2. / 3);
  EXPECT_DOUBLE_EQ(d.stddev(), std::sqrt(98. / 9));
  EXPECT_DOUBLE_EQ(d.rms(), std::sqrt(34. / 3));
  EXPECT_DOUBLE_EQ(d.norm_l2(), std::sqrt(34.));
}

/// Long enough for whole tiles, of which most are finite and some are not.
template <class T>
std::vector<T> mostly_finite(std::uint64_t seed) {
  std::vector<T> values = download(Expr<T>(random_array(dtype_of<T>, 150'001, seed)));
  values[8200 + seed] = values[70'000] = values[149'999] = nan;
  values[8203] = values[40'000 + seed] = inf;
  values[90'001] = -inf;
  return values;
}

template <class T>
void expect_description(const Description& d, const std::vector<T>& x) {
  long double sum = 0;
  long double squares = 0;
  std::size_t least = 0;
  std::size_t most = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i])) continue;
    sum += x[i];
    squares += static_cast<long double>(x[i]) * x[i];
    least = x[i] < x[least] ? i : least;
    most = x[i] > x[most] ? i : most;
  }
  const long double n = x.size() - 6;
  EXPECT_EQ(std::tuple(d.nan_count(), d.inf_count(), d.argmin(), d.argmax(), d.min(), d.max()),
            std::tuple(3, 3, least, most, x[least], x[most]));
  EXPECT_NEAR(d.sum(), sum, 1e-10);
  EXPECT_NEAR(d.rms(), std::sqrt(squares / n), 1e-14);
  EXPECT_NEAR(d.stddev(), std::sqrt((squares - sum * sum / n) / n), 1e-14);
}

TEST_P(Reports, DescribeLongDataThatIsMostlyFinite) {
  const auto singles = mostly_finite<float>(1);
  expect_description(describe(upload(singles)), singles);
  const auto doubles = mostly_finite<double>(2);
  expect_description(describe(upload(doubles)), doubles);
}

TEST_P(Reports, CompareLongDataThatIsMostlyFinite) {
  const auto want = mostly_finite<float>(1);
  auto got = mostly_finite<float>(2);
  const Comparison broken = compare(upload(want), upload(got));
  EXPECT_EQ(std::tuple(broken.nonfinite_mismatches(), broken.max_error_index()),
            std::tuple(4, 8201));

  std::vector<double> errors(want.size());
  std::vector<double> relative(want.size());
  for (std::size_t i = 0; i < want.size(); ++i) {
    if (i < 20'000 || !std::isfinite(want[i]) || !std::isfinite(got[i])) {
      got[i] = want[i];
      continue;
    }
    errors[i] = std::abs(double{want[i]} - got[i]);
    relative[i] = errors[i] / std::max(std::abs(want[i]), std::abs(got[i]));
  }
  const Comparison c = compare(upload(want), upload(got), 3);
  const auto beyond = [](double error) { return error > 3; };
  const auto worst = std::ranges::max_element(errors);
  const auto mean = [](const auto& all) {
    return std::accumulate(all.begin(), all.end(), 0.L) / all.size();
  };
  EXPECT_EQ(std::tuple(c.nonfinite_mismatches(), c.mismatches(), c.first_mismatch()),
            std::tuple(0, std::ranges::count_if(errors, beyond),
                       std::ranges::find_if(errors, beyond) - errors.begin()));
  EXPECT_EQ(std::tuple(c.max_error(), c.max_error_index(), c.max_relative_error()),
            std::tuple(*worst, worst - errors.begin(), std::ranges::max(relative)));
  EXPECT_NEAR(c.mean_error(), mean(errors), 1e-14);
  EXPECT_NEAR(c.mean_relative_error(), mean(relative), 1e-14);
}

TEST_P(Reports, ATestForFiniteValuesSharesItsPassWithAStoreInPlace) {
  std::vector<float> values = mostly_finite<float>(1);
  const auto x = upload(values);
  const Array<std::int64_t> kept(device, {});
  run(into(x, where(isfinite(x), x + 1, 7.F)), into(kept, count_nonzero(isfinite(x))));
  for (float& value : values) value = std::isfinite(value) ? value + 1 : 7;
  EXPECT_EQ(kept.item(), std::ssize(values) - 6);
  EXPECT_TRUE(download(x) == values);
}

TEST_P(Reports, EachRelativeErrorRoundsOnce) {
  constexpr std::int64_t count = 100'000;
  auto a = download(Expr<float>(random_array(DType::float32, count, 1)));
  auto b = download(Expr<float>(random_array(DType::float32, count, 2)));
  std::vector<double> want(count);
  for (int i = 0; i < count; ++i) {
    a[i] = std::ldexp(a[i], i % 281 - 155);
    b[i] = std::ldexp(b[i], i % 281 - 155 - i % 37);
    const double error = std::abs(double{a[i]} - b[i]);
    want[i] = error == 0 ? 0 : error / std::max(std::abs(a[i]), std::abs(b[i]));
  }
  const auto lines = [this](const auto& values) { return upload(values).reshape({count, 1}); };
  EXPECT_TRUE(download(mean_relative_error(lines(a), lines(b), axis(1))) == want);
}

TEST_P(Reports, DescribeKeepsIntegersExact) {
  const Description d = describe(upload<std::uint64_t>({UINT64_MAX, UINT64_MAX - 1, UINT64_MAX}));
  EXPECT_EQ(to_string(d.sum()), "55340232221128654844");
  EXPECT_EQ(d.min().as<std::uint64_t>(), UINT64_MAX - 1);
  EXPECT_DOUBLE_EQ(d.stddev(), std::sqrt(2. / 9));
}

TEST_P(Reports, DescribeOrdersPairsByMagnitude) {
  const Description d = describe(upload<cint16>({{3, -4}, {0, 1}, {-5, 0}}));
  EXPECT_EQ(std::tuple(d.min(), d.max(), d.argmin(), d.argmax()), std::tuple(1, 5, 1, 0));
  EXPECT_EQ(to_string(d.sum()), "-2-3j");
}

TEST_P(Reports, DescribeNothing) {
  for (const AnyArray& x :
       {AnyArray(upload<float>({nan})), AnyArray(device, DType::float32, {0})}) {
    const Description d = describe(x);
    EXPECT_TRUE(std::isnan(d.min()) && std::isnan(d.mean()) && std::isnan(d.stddev()));
    EXPECT_EQ(std::tuple(d.argmin(), d.argmax(), d.sum(), d.norm_l2()), std::tuple(-1, -1, 0, 0));
  }
  EXPECT_EQ(describe(Array<int>(device, {0})).max(), 0);
}

TEST_P(Reports, CompareMeasuresTheErrors) {
  const auto want = upload<std::uint8_t>({0, 200, 10, 255, 7});
  const auto got = upload<double>({0, 100, 30, 0, 7});
  Comparison c;
  EXPECT_EQ(counted([&] { c = compare(want, got); }).passes(), 1);
  EXPECT_EQ(std::tuple(c.count(), c.mismatches(), c.ok(), c.first_mismatch()),
            std::tuple(5, 3, false, 1));
  EXPECT_EQ(std::tuple(c.max_error(), c.max_error_index(), c.mean_error()), std::tuple(255, 3, 75));
  EXPECT_DOUBLE_EQ(c.rmse(), std::sqrt(75425. / 5));
  EXPECT_EQ(c.max_relative_error(), 1);
  EXPECT_DOUBLE_EQ(c.mean_relative_error(), (0.5 + 2. / 3 + 1) / 5);
  EXPECT_NEAR(c.snr_db(), 10 * std::log10(105174. / 75425), 1e-13);
  EXPECT_DOUBLE_EQ(c.cosine(), 20349 / std::sqrt(105174. * 10949));
  EXPECT_EQ(c.max_ulp_error(), 255);
  EXPECT_DOUBLE_EQ(c.want_rms(), std::sqrt(105174. / 5));
  EXPECT_DOUBLE_EQ(c.got_rms(), std::sqrt(10949. / 5));
  EXPECT_EQ(compare(want, got, 20).mismatches(), 2);
  EXPECT_EQ(compare(want, got, 0, 0.5).first_mismatch(), 2);
  EXPECT_TRUE(compare(want, got, 10, 1).ok());
}

TEST_P(Reports, CompareTellsIntegersApartExactly) {
  const auto want = upload<std::int64_t>({INT64_MAX, INT64_MIN});
  const Comparison c = compare(want, upload<std::int64_t>({INT64_MAX - 1, INT64_MAX}), 0.5);
  EXPECT_EQ(c.mismatches(), 2);
  EXPECT_EQ(c.max_error().as<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(compare(want.slice(0, 0, 1), upload<std::uint64_t>({INT64_MAX - 1})).max_error(), 1);
}

TEST_P(Reports, BrokenOutputNeverLooksGood) {
  const auto want = upload<float>({nan, inf, 1, 2, -inf});
  const Comparison same = compare(want, want);
  EXPECT_EQ(
      std::tuple(same.ok(), same.first_mismatch(), same.max_error(), same.rmse(), same.snr_db()),
      std::tuple(true, -1, 0, 0, inf));
  const Comparison c = compare(want, upload<float>({nan, inf, 1, nan, inf}), inf);
  EXPECT_EQ(
      std::tuple(c.mismatches(), c.nonfinite_mismatches(), c.first_mismatch(), c.max_error_index()),
      std::tuple(2, 2, 3, 3));
  EXPECT_EQ(std::tuple(c.max_error(), c.mean_error(), c.rmse(), c.max_relative_error(), c.snr_db()),
            std::tuple(inf, inf, inf, inf, -inf));
  EXPECT_EQ(std::tuple(same.cosine(), same.max_ulp_error(), c.max_ulp_error()),
            std::tuple(1, 0, inf));
  EXPECT_TRUE(std::isnan(c.cosine()));
}

TEST_P(Reports, CompareHoldsNearOverflow) {
  using Complex = std::complex<double>;
  EXPECT_FALSE(
      compare(upload<Complex>({{1.5e308, 1.5e308}}), upload<Complex>({{1.5e308, 0}}), 0, 1e-9)
          .ok());
  EXPECT_FALSE(compare(upload<double>({1e308}), upload<double>({-1e308}), 0, 1.9).ok());
  EXPECT_TRUE(compare(upload<double>({1e308}), upload<double>({-1e308}), 0, 2).ok());
}

TEST_P(Reports, EachOfARunOfLikeArraysIsReadWhereItLies) {
  const auto x = upload<float>({1, 2, 4, 8, 16, 32});
  const auto pair = [&x](int first, int step = 1) {
    return x.slice(0, first, first + 2 * step, step);
  };
  EXPECT_EQ(describe(pair(0)).sum(), 3);
  EXPECT_EQ(describe(pair(3)).sum(), 24);
  EXPECT_EQ(describe(pair(1, 2)).sum(), 10);
  EXPECT_EQ(describe(pair(1, 2) + 1).sum(), 12);
  EXPECT_EQ(describe(pair(5, -2)).argmin(), 1);
  EXPECT_EQ(describe(upload<float>({5, 6})).sum(), 11);
  const std::vector<float> on_host{7, 8};
  EXPECT_EQ(describe(view(on_host)).sum(), 15);
  EXPECT_EQ(describe(upload<int>({5, 7})).sum(), 12);
  EXPECT_EQ(to_string(describe(upload<cint16>({{1, 2}, {3, 4}})).sum()), "4+6j");
  EXPECT_EQ(to_string(describe(upload<cint16>({{5, 6}, {7, 8}})).sum()), "12+14j");

  EXPECT_EQ(compare(pair(0), pair(0)).max_error(), 0);
  EXPECT_EQ(compare(pair(0), pair(2)).max_error(), 6);
  EXPECT_EQ(compare(pair(4), pair(1)).max_error(), 28);
  EXPECT_EQ(compare(pair(4), pair(1), 20).mismatches(), 1);
  EXPECT_EQ(compare(pair(4), pair(1), 20, 0.5).mismatches(), 0);
  expect_error([&] { compare(pair(4), pair(1), -1); }, ErrorCode::invalid_argument, {"atol"});
  EXPECT_EQ(compare(pair(4), pair(1), 20, 0.5).max_error(), 28);
}

TEST_P(Reports, NoArrayIsKeptAlive) {
  const Stream stream(device);
  const auto x = upload<float>({1, 2});
  {
    const Array<float> doubled = eval(stream, x + x);
    EXPECT_EQ(describe(doubled).sum(), 6);
    EXPECT_EQ(compare(x, doubled + 1).max_error(), 3);
    EXPECT_GT(stream.workspace().bytes_in_use(), 0);
  }
  EXPECT_EQ(stream.workspace().bytes_in_use(), 0);
}

TEST_P(Reports, CompareNothingOrUnlikeShapes) {
  const Array<float> none(device, {0});
  const Comparison c = compare(none, none);
  EXPECT_EQ(std::tuple(c.ok(), c.max_error(), c.max_error_index()), std::tuple(true, 0, -1));
  expect_error([&] { compare(none, upload<float>({1})); }, ErrorCode::shape, {"(0,)", "(1,)"});
  expect_error([&] { compare(none, none, -1); }, ErrorCode::invalid_argument, {"atol is -1"});
}

}  // namespace
}  // namespace lanefold::test
