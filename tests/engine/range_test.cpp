// Results that fit are right, even where plain arithmetic would overflow or underflow on the way.
// The references are plain loops in long double, whose range is far wider.
#include <cmath>
#include <limits>
#include <random>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using testing::DoubleEq;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using Real = long double;
using Doubles = std::vector<double>;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Within `ulps` of `size`, which is the magnitude of the terms; or the infinity of what cannot
/// fit.
template <class T>
testing::AssertionResult is_near(T got, Real want, Real size, int ulps) {
  const Real error =
      ulps * (size * std::numeric_limits<T>::epsilon() + std::numeric_limits<T>::denorm_min());
  if (got >= static_cast<T>(want - error) && got <= static_cast<T>(want + error))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << got << " is not " << want;
}

/// Stretches of one magnitude each, from `exponents`, and of zeros.
Doubles stretches(std::int64_t n, const std::vector<int>& exponents, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> digits(-1, 1);
  Doubles values;
  while (std::ssize(values) < n) {
    const std::size_t which = random() % (exponents.size() + 1);
    for (std::int64_t left = 1 + random() % (n / 3 + 1); left > 0; --left)
      values.push_back(which == exponents.size() ? 0
                                                 : std::ldexp(digits(random), exponents[which]));
  }
  values.resize(n);
  return values;
}

const std::vector<std::vector<int>> magnitudes{
    {1024}, {-1000}, {-1060, -700}, {-600, 0, 511}, {0, 1024, 899}, {-401, 399}, {-516, -530}};

std::vector<AnyExpr> questions(const AnyExpr& a, const AnyExpr& b, const StatOptions& options) {
  std::vector<AnyExpr> all;
  for (const Stat stat : {Stat::sum, Stat::mean, Stat::var, Stat::stddev, Stat::rms, Stat::dot,
                          Stat::mean_error, Stat::norm_diff_l2})
    all.push_back(
        expression(stat, std::span<const AnyExpr>(std::array{a, b}).first(arity(stat)), options));
  return all;
}

/// Checks the answers to `questions`, of the elements that `keep` picks.
void check(const Doubles& got, const Doubles& a, const Doubles& b,
           const std::function<bool(std::size_t)>& keep) {
  Real n = 0, sum = 0, sizes = 0, squares = 0, dot = 0, products = 0, errors = 0, energy = 0,
       deviations = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!keep(i)) continue;
    const Real x = a[i], y = b[i];
    n += 1, sum += x, sizes += std::fabs(x), squares += x * x, dot += x * y,
        products += std::fabs(x * y);
    errors += std::fabs(x - y), energy += (x - y) * (x - y);
  }
  for (std::size_t i = 0; i < a.size(); ++i)
    deviations += keep(i) ? (a[i] - sum / n) * (a[i] - sum / n) : 0;
  const std::vector<std::pair<Real, Real>> wanted{{sum, sizes},
                                                  {sum / n, sizes / n},
                                                  {deviations / n, 0},
                                                  {std::sqrt(deviations / n), 0},
                                                  {std::sqrt(squares / n), 0},
                                                  {dot, products},
                                                  {errors / n, 0},
                                                  {std::sqrt(energy), 0}};
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto [want, size] = wanted[i];
    // A variance adds hundreds of rounded squares before it merges them.
    EXPECT_TRUE(is_near(got[i], want, std::max(size, std::fabs(want)), i == 2 ? 64 : 16))
        << "question " << i;
  }
}

Doubles answers(const std::vector<AnyArray>& results, std::int64_t line = -1) {
  Doubles values;
  for (const AnyArray& result : results)
    values.push_back((line < 0 ? result : result.select(0, line)).item().as<double>());
  return values;
}

LANEFOLD_DEVICE_SUITE(Range);

TEST_P(Range, StatisticsOfVastAndTinyValues) {
  const auto all = [&](const Doubles& values) {
    const auto x = upload(values);
    return read(sum(x), mean(x), var(x), stddev(x));
  };
  EXPECT_EQ(all({1e200, -1e200}), std::tuple(0, 0, inf, 1e200));
  EXPECT_EQ(all({1e-200, -1e-200}), std::tuple(0, 0, 0, 1e-200));
  EXPECT_EQ(all(Doubles(1000, 1e306)), std::tuple(inf, 1e306, 0, 0));
  EXPECT_THAT(std::get<1>(all({1.2e308, 1.4e308})), DoubleEq(1.3e308));
  EXPECT_EQ(std::get<0>(all({1e308, 1e308, -1e308})), 1e308);
  EXPECT_EQ(std::get<0>(all({1e308, 1e308, 0.1, -1e308, -1e308})), 0.1);
  EXPECT_THAT(std::get<2>(all({1e154, -1e154, 1e154, -1e154})), DoubleEq(1e308));
  EXPECT_THAT(all({1e308, 1e308, -inf}), testing::FieldsAre(-inf, -inf, IsNan(), IsNan()));
  EXPECT_THAT(all({1e308, nan, 1}), testing::FieldsAre(IsNan(), IsNan(), IsNan(), IsNan()));

  EXPECT_EQ(read(dot(upload<double>({1e200, 1e200, 3}), upload<double>({1e200, -1e200, 2}))), 6);
  EXPECT_EQ(read(dot(upload<double>({inf, 1}), upload<double>({1e-300, 1}))), inf);
  const auto tiny = upload(Doubles(4096, 0x1p-540));
  EXPECT_EQ(read(dot(tiny, tiny)), 0x1p-1068);
  const auto z = upload<std::complex<double>>({{1e200, 1e200}, {-1e200, -1e200}});
  EXPECT_EQ(read(dot(z, upload<std::complex<double>>({{1e200, 0}, {1e200, 0}}))), 0.0);
  EXPECT_THAT(read(stddev(z)), DoubleEq(std::sqrt(2) * 1e200));
}

TEST_P(Range, ReportsOfVastValues) {
  const auto x = upload<double>({1.5e308, 1.5e308, 0, 0, 0, 0, 0, 0});
  const Description described = describe(x);
  EXPECT_EQ(described.mean(), 1.5e308 / 4);
  EXPECT_THAT(described.stddev(), DoubleEq(1.5e308 / 4 * std::sqrt(3)));
  const Comparison compared = compare(x, -x);
  EXPECT_EQ(compared.mean_error(), 1.5e308 / 2);
  EXPECT_THAT(compared.rmse(), DoubleEq(1.5e308));
  const auto z = upload<std::complex<double>>({{1.2e308, 1.6e308}, 0, 0, 0});
  EXPECT_THAT(read(mean_error(z, -z)), DoubleEq(1e308));
}

TEST_P(Range, StatisticsOfAnyMagnitudesFlatMaskedAndInBlocks) {
  unsigned seed = 0;
  for (const auto& exponents : magnitudes) {
    for (const std::int64_t n : {5, 300, 70'001}) {
      const Doubles a = stretches(n, exponents, ++seed), b = stretches(n, exponents, ++seed);
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      const auto x = upload(a), y = upload(b);
      const auto every = [](std::size_t) { return true; };
      check(answers(read(questions(x, y, {}))), a, b, every);
      check(answers(read(questions(x, y, {.mask = (iota({n}) & 3) != 1}))), a, b,
            [](std::size_t i) { return i % 4 != 1; });
      Accumulator seen;
      for (std::int64_t start = 0, each = n / 3 + 1; start < n; start += each)
        seen.update(
            questions(x.slice(0, start, start + each), y.slice(0, start, start + each), {}));
      check(answers(read(seen.results())), a, b, every);
    }
  }
}

TEST_P(Range, StatisticsOfAnyMagnitudesAlongAxes) {
  unsigned seed = 100;
  for (const auto& exponents : magnitudes) {
    for (const Shape& shape : {Shape{70, 3}, Shape{600, 20}}) {
      const std::int64_t width = shape[1];
      const Doubles a = stretches(shape[0] * width, exponents, ++seed),
                    b = stretches(shape[0] * width, exponents, ++seed);
      SCOPED_TRACE(testing::Message() << "seed " << seed);
      for (const int along : {0, 1}) {
        const auto results = read(
            questions(upload(a).reshape(shape), upload(b).reshape(shape), {.axis = Dims{along}}));
        for (std::int64_t line = 0; line < shape[1 - along]; line += 7) {
          check(answers(results, line), a, b,
                [&](std::int64_t i) { return (along == 0 ? i % width : i / width) == line; });
        }
      }
    }
  }
}

TEST_P(Range, ScansThatLeaveTheRange) {
  Doubles growth(40'000, 1.05);
  growth[0] = 0;
  EXPECT_THAT(download(inclusive_scan(upload(growth), Op::mul)), Each(0));
  EXPECT_THAT(download(inclusive_scan(cast<float>(upload(growth)), Op::mul)), Each(0));
  EXPECT_THAT(download(inclusive_scan(upload<double>({1e300, 1e-200, 1e-200, 1}), Op::mul)),
              ElementsAre(1e300, DoubleEq(1e100), DoubleEq(1e-100), DoubleEq(1e-100)));
  EXPECT_THAT(download(inclusive_scan(upload<double>({1e-200, 1e-200, 1e300, inf, 0}), Op::mul)),
              ElementsAre(1e-200, 0, DoubleEq(1e-100), inf, IsNan()));
  EXPECT_THAT(download(inclusive_scan(upload<double>({-1e308, 1e308, 1e308, 1e308, -1e308, -inf}))),
              ElementsAre(-1e308, 0, 1e308, inf, 1e308, -inf));
}

TEST_P(Range, ScansOfAnyMagnitudes) {
  std::mt19937 random(7);
  // Powers of two, and small multiples of one, so that every grouping has the same result.
  const auto term = [&random](Op op, Real running) {
    if (op == Op::add)
      return std::ldexp(running > 0x1p1025L    ? -3
                        : running < -0x1p1025L ? 3
                                               : static_cast<int>(random() % 7) - 3,
                        1022);
    const int size = static_cast<int>(random() % 2 == 0 ? random() % 1000 : 1);
    const bool falls =
        std::fabs(running) > 0x1p2000L || (std::fabs(running) > 0x1p-2000L && random() % 2 == 0);
    return std::ldexp(random() % 2 == 0 ? 1 : -1, falls ? -size : size);
  };
  for (const Op op : {Op::add, Op::mul}) {
    for (const Shape& shape : {Shape{1, 50'001}, Shape{3, 20'000}, Shape{40, 30}}) {
      const double init = op == Op::add ? 0x1p1023 : 0x1p-900;
      Doubles terms, before, through;
      for (std::int64_t line = 0; line < shape[0]; ++line) {
        Real running = init;
        for (std::int64_t i = 0; i < shape[1]; ++i) {
          // A calm stretch makes plain chunks meet long carries.
          terms.push_back(i / 17'000 == 1 || i < 9 ? op == Op::mul : term(op, running));
          before.push_back(static_cast<double>(running));
          running = op == Op::add ? running + terms.back() : running * terms.back();
          through.push_back(static_cast<double>(running));
        }
      }
      const auto x = upload(terms).reshape(shape);
      EXPECT_TRUE(download(inclusive_scan(x, init, op, axis(1))) == through)
          << name(op) << shape[0];
      EXPECT_TRUE(download(exclusive_scan(x, init, op, axis(1))) == before) << name(op) << shape[0];
    }
  }
}

template <class T>
void check_complex(const Device& device) {
  using Z = std::complex<T>;
  using Limits = std::numeric_limits<T>;
  std::mt19937 random(3);
  std::uniform_real_distribution<T> digits(-1, 1);
  const std::array exponents{
      Limits::max_exponent,     Limits::max_exponent / 2, Limits::max_exponent / 2 + 1, 0, 1,
      Limits::min_exponent / 2, Limits::min_exponent,     Limits::min_exponent - 12};
  std::vector<Z> a, b;
  for (int i = 0; i < 6000; ++i) {
    for (auto* values : {&a, &b}) {
      // Ordinary tiles lie between the others.
      const int exponent = i / 2000 == 1 ? 0 : exponents[random() % exponents.size()];
      values->emplace_back(std::ldexp(digits(random), exponent),
                           std::ldexp(digits(random), exponent));
    }
  }
  const Array<Z> x = copy_to(device, view(a)), y = copy_to(device, view(b));
  const std::vector<Z> products = download(x * y), quotients = download(x / y);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Value p(a[i]), q(b[i]);
    for (const auto& [got, want] :
         {std::pair{products[i], p * q}, std::pair{quotients[i], p / q}}) {
      ASSERT_TRUE(is_near(got.real(), want.real(), std::abs(want), 4)) << p << q;
      ASSERT_TRUE(is_near(got.imag(), want.imag(), std::abs(want), 4)) << p << q;
    }
  }
  run(into(x, x / y));
  EXPECT_TRUE(download(x) == quotients);
}

TEST_P(Range, ComplexProductsAndQuotients) {
  const auto z = upload<std::complex<float>>({{2e38F, 2e38F}, {1e-45F, 1e-45F}});
  EXPECT_THAT(download(z / z), Each(std::complex<float>(1)));
  const auto above = upload<std::complex<double>>({{0x1p1020, 0x1p-1020}, {1, 1}});
  const auto below = upload<std::complex<double>>({{0x1p680, 0x1p-680}, {0, 0}});
  EXPECT_THAT(download(above / below),
              ElementsAre(std::complex(0x1p340, -0x1p-1020), std::complex(inf, inf)));
  check_complex<float>(device);
  check_complex<double>(device);
}

}  // namespace
}  // namespace lanefold::test
