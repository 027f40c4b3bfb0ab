// What the folds of float32 promise on every device, at the places where a GPU with slow float64
// leaves its pairs of float32. LANEFOLD_FLOAT64=slow makes any GPU use those.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "support/numbers.hpp"
#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

LANEFOLD_DEVICE_SUITE(Float32Sums);

using Floats = std::vector<float>;
constexpr long double bound = 0x1p-40L;

/// Makes the next two elements.
using Maker = std::function<std::pair<float, float>(std::mt19937&)>;

float normal(std::mt19937& random) { return std::normal_distribution<float>()(random); }
float scaled(std::mt19937& random, int lowest, int highest) {
  return std::ldexp(normal(random), std::uniform_int_distribution(lowest, highest)(random));
}

std::vector<std::pair<std::string, Maker>> makers() {
  const auto apart = [](int lowest, int highest) -> Maker {
    return [=](std::mt19937& r) {
      return std::pair{scaled(r, lowest, highest), scaled(r, lowest, highest)};
    };
  };
  const auto near = [](int power) -> Maker {
    return [=](std::mt19937& r) {
      const float x = scaled(r, power, power);
      return std::pair{x, x * (1 + normal(r) / 1024)};
    };
  };
  return {
      {"normal", apart(0, 0)},
      {"close", near(0)},
      {"with squares that underflow", near(-70)},
      {"subnormal", apart(-140, -130)},
      {"with squares that overflow", near(70)},
      {"with sums that overflow", apart(124, 125)},
      {"of many sizes", apart(-30, 0)},
      {"far from 0",
       [](std::mt19937& r) {
         return std::pair{1e6F + normal(r), 1e6F + normal(r)};
       }},
      {"the same",
       [](std::mt19937&) {
         return std::pair{0.1F, 0.1F};
       }},
      {"of few values",
       [](std::mt19937& r) {
         return std::pair{std::round(normal(r)), std::round(normal(r))};
       }},
      // Their differences are all 1 in float64, so the first is the largest.
      {"with differences that round",
       [](std::mt19937& r) {
         return std::pair{1.0F, scaled(r, -70, -60)};
       }},
      // Only the lower halves of pairs tell these apart.
      {"with differences that nearly tie",
       [](std::mt19937& r) {
         return std::pair{1.0F, -0x1p-26F * (1 + std::abs(normal(r)))};
       }},
      {"with close differences",
       [](std::mt19937& r) {
         return std::pair{1.0F, -0x1p-21F * (1 + normal(r) / 64)};
       }},
      {"with rare spikes",
       [](std::mt19937& r) {
         return std::pair{normal(r) * (r() % 5000 == 0 ? 1e30F : 1), normal(r)};
       }},
  };
}

/// Calls `check(x, y)` with each kind of data.
void for_each_kind(std::size_t count,
                   const std::function<void(const Floats&, const Floats&)>& check) {
  for (const auto& [name, make] : makers()) {
    SCOPED_TRACE(name);
    std::mt19937 random(count);
    Floats x(count);
    Floats y(count);
    for (std::size_t i = 0; i < count; ++i) std::tie(x[i], y[i]) = make(random);
    check(x, y);
  }
}

/// A sum with its rounding errors, and that of the terms' magnitudes.
struct Total {
  void add(long double term) {
    const long double corrected = term - lost;
    const long double next = sum + corrected;
    lost = (next - sum) - corrected;
    sum = next;
    size += std::abs(term);
  }
  void expect(long double got, const char* name) const {
    EXPECT_LE(std::abs(got - sum), bound * size) << name << " is " << got << ", not " << sum;
  }

  long double sum = 0;
  long double lost = 0;
  long double size = 0;
};

long double square(long double x) { return x * x; }

/// Enough for each thread of the device to spill its pairs more than once.
std::size_t long_count(const Device& device) {
  return device.kind() == "cuda" ? 40'000'003 : 1'200'003;
}

void expect_comparison(const Comparison& report, const Floats& x, const Floats& y, double atol,
                       double rtol) {
  Total errors;
  Total squares;
  Total ratios;
  Total energy;
  double largest = -1;
  double largest_ratio = 0;
  std::int64_t index = -1;
  std::int64_t mismatches = 0;
  std::int64_t first = -1;
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    const double error = std::abs(double{x[i]} - y[i]);
    const double ratio = error == 0 ? 0 : error / std::max(std::abs(x[i]), std::abs(y[i]));
    errors.add(error);
    squares.add(square(error));
    ratios.add(ratio);
    energy.add(square(x[i]));
    largest_ratio = std::max(largest_ratio, ratio);
    if (error > largest) std::tie(largest, index) = std::pair(error, i);
    const volatile double relative = rtol * std::abs(x[i]);  // so that it is rounded
    if (error > atol + relative && mismatches++ == 0) first = i;
  }
  EXPECT_EQ(std::tuple(report.max_error().as<double>(), report.max_error_index(),
                       report.max_relative_error(), report.mismatches(), report.first_mismatch()),
            std::tuple(largest, index, largest_ratio, mismatches, first));
  const auto count = static_cast<long double>(x.size());
  errors.expect(report.mean_error() * count, "the sum of errors");
  squares.expect(square(report.rmse()) * count, "the sum of their squares");
  ratios.expect(report.mean_relative_error() * count, "the sum of relative errors");
  energy.expect(square(report.want_rms()) * count, "the energy");
}

TEST_P(Float32Sums, ComparisonsKeepTheirExtremesAndCounts) {
  for_each_kind(100'003, [&](const Floats& x, const Floats& y) {
    // Each tolerance is that of some pair, or the next number below.
    const double gap = std::abs(double{x[7]} - y[7]);
    const double share = x[7] == 0 ? 1 : std::min(gap / std::abs(x[7]), 1e300);
    for (const auto& [atol, rtol] : {std::pair{0., 0.},
                                     {gap, 0},
                                     {std::nextafter(gap, 0), 0},
                                     {0, share},
                                     {0, std::nextafter(share, 0)},
                                     {gap / 2, share / 2}}) {
      SCOPED_TRACE(testing::Message() << "atol " << atol << ", rtol " << rtol);
      expect_comparison(compare(upload(x), upload(y), atol, rtol), x, y, atol, rtol);
    }
  });
}

/// Checks each line's sum, dot product and variance. `line_of` gives an element's line, or -1.
void expect_lines(const Outcome& got, const Floats& x, const Floats& y,
                  const std::function<std::int64_t(std::size_t)>& line_of) {
  const std::array results{numbers_of(got[0]), numbers_of(got[1]), numbers_of(got[2])};
  std::vector<std::array<Total, 4>> lines(results[0].size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (line_of(i) < 0) continue;
    lines[line_of(i)][0].add(x[i]);
    lines[line_of(i)][1].add(static_cast<long double>(x[i]) * y[i]);
    lines[line_of(i)][3].add(1);
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (line_of(i) < 0) continue;
    auto& [sum, dot, deviations, count] = lines[line_of(i)];
    deviations.add(square(x[i] - sum.sum / count.sum) / count.sum);
  }
  for (std::size_t line = 0; line < lines.size() && !testing::Test::HasFailure(); ++line) {
    lines[line][0].expect(results[0][line], "the sum");
    lines[line][1].expect(results[1][line], "the dot product");
    lines[line][2].expect(results[2][line], "the variance");
  }
}

template <class... Options>
Outcome statistics(const Expr<float>& x, const Expr<float>& y, const Options&... options) {
  return Outcome(
      {sum<double>(x, options...), dot<double>(x, y, options...), var<double>(x, options...)});
}

TEST_P(Float32Sums, HaveFortyBitsInEveryLayout) {
  constexpr std::int64_t rows = 512;
  constexpr std::int64_t columns = 256;
  for_each_kind(rows * columns, [&](const Floats& x, const Floats& y) {
    const auto a = upload(x).reshape({rows, columns});
    const auto b = upload(y).reshape({rows, columns});
    const auto whole = [](std::size_t) { return 0; };
    expect_lines(statistics(a, b, mask(b > -1)), x, y,
                 [&](std::size_t i) { return y[i] > -1 ? 0 : -1; });
    expect_lines(statistics(a, b, axis(1)), x, y, [=](std::size_t i) { return i / columns; });
    expect_lines(statistics(a, b, axis(0)), x, y, [=](std::size_t i) { return i % columns; });
    expect_lines(statistics(a, eval(b.transpose()).transpose()), x, y, whole);
  });
}

TEST_P(Float32Sums, DoNotDriftOverALongArray) {
  std::mt19937 random(1);
  Floats x(long_count(device));
  Floats y(x.size());
  // A rising mean leaves every earlier centre behind.
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = 1e4F + static_cast<float>(i) / 1e5F + static_cast<float>(random() % 1024) / 1000;
    y[i] = x[i] + static_cast<float>(random() % 1024) / 1000;
  }
  expect_lines(statistics(upload(x), upload(y)), x, y, [](std::size_t) { return 0; });
  expect_comparison(compare(upload(x), upload(y), 0.5), x, y, 0.5, 0);
}

TEST_P(Float32Sums, OfAFewMagnitudesRoundOnce) {
  constexpr std::int64_t terms = 4;
  for_each_kind(terms * 1000, [&](const Floats& x, const Floats&) {
    const Floats got = download(sum(abs(upload(x).reshape({terms, 1000})), axis(0)));
    for (std::size_t line = 0; line < got.size() && !HasFailure(); ++line) {
      Total total;
      for (std::size_t i = line; i < x.size(); i += got.size()) total.add(std::abs(x[i]));
      EXPECT_GE(got[line], static_cast<float>(total.sum * (1 - bound))) << line;
      EXPECT_LE(got[line], static_cast<float>(total.sum * (1 + bound))) << line;
    }
  });
}

TEST_P(Float32Sums, NothingOverflowsOnTheWay) {
  constexpr float largest = std::numeric_limits<float>::max();
  Floats x(60'000, 1);
  Floats y = x;
  std::tie(x[100], y[100]) = std::pair(0x1.8p104F, largest);
  const double error = double{y[100]} - x[100];
  EXPECT_EQ(read(max_error(upload(x), upload(y)), max_relative_error(upload(x), upload(y))),
            std::tuple(error, error / largest));

  x[100] = std::numeric_limits<float>::infinity();
  const auto size = [this](const Floats& values) { return cast<double>(abs(upload(values))); };
  const auto infinite = abs(cast<double>(upload(x))) > 1e20 * size(y);
  EXPECT_EQ(std::get<0>(read(count_nonzero(infinite), sum(upload(Floats(x.size()))))), 1);

  std::ranges::fill(x, 0x1.04p103F);
  std::fill_n(x.begin(), x.size() / 3, std::nextafter(largest, 0.0F));
  EXPECT_THAT(download(sum(abs(upload(x).reshape({3, 20'000})), axis(0))), testing::Each(largest));
}

TEST_P(Float32Sums, AnOutlierAfterMaskedRowsIsNoCentre) {
  constexpr std::size_t rows = 2048;
  constexpr std::size_t columns = 4096;
  constexpr std::size_t first = 1100;
  std::mt19937 random(2);
  Floats x(rows * columns);
  Floats y(x.size(), -2);
  for (std::size_t i = first * columns; i < x.size(); ++i)
    std::tie(x[i], y[i]) = std::pair((i / columns == first ? -1000 : 1) + normal(random) / 1000, 1);
  const auto b = upload(y).reshape({rows, columns});
  expect_lines(
      statistics(upload(x).reshape(b.shape()), b, axis(0), mask(b > -1)), x, y,
      [&](std::size_t i) { return y[i] > -1 ? static_cast<std::int64_t>(i % columns) : -1; });
}

TEST_P(Float32Sums, StoreOnceInPlace) {
  for_each_kind(50'001, [&](const Floats& x, const Floats&) {
    const Array<float> a = upload(x);
    const Array<double> energy(device, {});
    run(into(a, -a), into(energy, norm_l2_squared<double>(a)));
    Floats negated(x.size());
    std::ranges::transform(x, negated.begin(), std::negate());
    EXPECT_EQ(download(a), negated);
    Total squares;
    for (const float each : x) squares.add(square(each));
    squares.expect(numbers_of(energy)[0], "the energy");
  });
}

}  // namespace
}  // namespace lanefold::test
