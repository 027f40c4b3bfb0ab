// Histograms, against a plain search of the edges that they return.
#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "support/numbers.hpp"
#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;
using Counts = std::vector<int64_t>;
constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// `row(i)` is the row of the `i`th element, or -1 if the mask drops it.
Counts reference(
    const std::vector<Value>& values, const AnyExpr& given, int64_t rows = 1,
    const std::function<int64_t(int64_t)>& row = [](int64_t) { return 0; }) {
  std::vector<long double> edges;
  for (const Value& edge : values_of(given)) edges.push_back(edge.real());
  EXPECT_TRUE(std::ranges::is_sorted(edges));
  const int64_t bins = std::ssize(edges) - 1;
  Counts counts(rows * bins);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const long double x = values[i].real();
    if (row(i) < 0 || !(x >= edges.front() && x <= edges.back())) continue;
    ++counts[row(i) * bins +
             std::min(std::ranges::upper_bound(edges, x) - edges.begin() - 1, bins - 1)];
  }
  return counts;
}

void expect_right(const AnyExpr& x, const HistogramOptions& options) {
  const auto [counts, edges] = histogram(x, options);
  EXPECT_TRUE(download(counts) == reference(values_of(x), edges))
      << name(x.dtype()) << " " << x.size() << " " << counts.size();
}

LANEFOLD_DEVICE_SUITE(Histograms);

TEST_P(Histograms, TheEdgesDecide) {
  const auto [counts, edges] =
      histogram(upload<double>({49, 98, nan, inf, -1}), bins(2), range(0, 98));
  EXPECT_THAT(download(counts), ElementsAre(0, 2));
  EXPECT_THAT(download(edges), ElementsAre(0, 49, 98));
  const auto pcm = upload<std::int16_t>({-32768, -1, 0, 20000, 32767});
  EXPECT_THAT(download(histogram(pcm, bins(4), range(-32768, 32768)).counts),
              ElementsAre(1, 1, 1, 2));
  EXPECT_THAT(download(histogram(upload<float>({0.7F}), bins(3), range(0.7, 1)).counts),
              ElementsAre(1, 0, 0));
  EXPECT_THAT(download(histogram(pcm, bins({-inf, 0, 0, 20000, 20000})).counts),
              ElementsAre(2, 0, 1, 1));
  const int64_t large = int64_t{1} << 60;
  const auto whole = upload<int64_t>({large - 1, large, 2 * large, 2 * large + 1});
  EXPECT_THAT(download(histogram(whole, bins(2), range(0, 0x1p61)).counts), ElementsAre(1, 2));
}

TEST_P(Histograms, ValuesAtAndBesideEachEdge) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (int trial = 0; trial < 60; ++trial) {
    const DType type = trial % 2 == 0 ? DType::float32 : DType::float64;
    const int top = type == DType::float32 ? 126 : 1022;
    // Some ranges are a few numbers wide, some overflow, and some are subnormal.
    const double size = std::ldexp(1.9, std::array{0, 9, top, -top - 9, 0}[trial % 5]);
    const double centre = trial % 5 == 2 ? 0 : size * unit(random);
    const double reach =
        trial % 5 == 2 ? 2 * size
                       : std::ldexp(size, -static_cast<int>(random() % (top > 200 ? 54 : 25)));
    const HistogramOptions options{.bins = 1 + random() % (trial % 3 == 0 ? 5000 : 40),
                                   .range = std::array{centre - reach, centre + reach}};
    const AnyArray edges = read(histogram(AnyArray(Device(), type, {0}), options).edges);
    const AnyArray beside(Device(), type, {3, edges.size()});
    run(into(beside.select(0, 0), edges), into(beside.select(0, 1), nextafter(edges, inf)),
        into(beside.select(0, 2), nextafter(edges, -inf)));
    expect_right(copy_to(device, beside), options);

    // Each value alone in a long stretch, so that no neighbour makes the search more careful.
    const std::vector<Value> all = values_of(edges);
    const double ulp = std::ldexp(std::abs(centre) + reach, type == DType::float32 ? -24 : -53);
    std::vector<double> apart(std::size_t{150} * 128, nan);
    for (std::size_t i = 0; i < apart.size(); i += 128)
      apart[i] = static_cast<double>(all[random() % all.size()].real()) + 12 * unit(random) * ulp;
    expect_right(eval(cast(upload(apart), type)), options);
  }
}

TEST_P(Histograms, EveryLengthLayoutAndSizeOfTable) {
  for (const int64_t n : edge_lengths()) {
    const AnyArray flat = random_array(DType::float32, n, 6);
    for (const Arrangement arrangement : all_arrangements) {
      if (arrangement >= Arrangement::pitched && n % (7 * 16) != 0 && device != Device()) continue;
      expect_right(arrange(device, flat, arrangement).view,
                   {.bins = 200, .range = std::array{-1.5, 2.0}});
    }
  }
  const AnyArray spread = copy_to(device, random_array(DType::float32, 300'001, 7));
  for (const AnyArray& x : {spread, eval(spread * 0 + 1)}) {
    for (const int64_t count : {1, 4096, 20'000, 1'000'000})
      expect_right(x, {.bins = count, .range = std::array{-2.0, 2.0}});
  }
}

TEST_P(Histograms, EveryTypeWithItsOwnRangeAndWithEdges) {
  for (const DType type : all_dtypes) {
    const bool compiles_anew =
        type == DType::uint8 || type == DType::int64 || type == DType::float16;
    if (detail::is_pair(type) || (device != Device() && !compiles_anew)) continue;
    const AnyArray x = copy_to(device, random_array(type, 5003, 8));
    expect_right(x, {.bins = 7});
    EXPECT_EQ(read(sum(histogram(x).counts)), x.size()) << name(type);
    expect_right(x, {.edges = std::vector<double>{-1e30, -100, -1, 0, 0.3, 1, 100, 1e9}});
  }
}

TEST_P(Histograms, TheRangeIsThatOfTheFiniteElements) {
  const auto both = [&](const std::vector<double>& values) {
    const auto [counts, edges] = histogram(upload(values), bins(2));
    return std::pair(download(counts), download(edges));
  };
  using Both = std::pair<Counts, std::vector<double>>;
  EXPECT_EQ(both({1, nan, -inf, 5, 4}), Both({1, 2}, {1, 3, 5}));
  EXPECT_EQ(both({3, 3}), Both({0, 2}, {2.5, 3, 3.5}));
  EXPECT_EQ(both({3}), Both({0, 1}, {2.5, 3, 3.5}));
  EXPECT_EQ(both({nan}), Both({0, 0}, {0, 0.5, 1}));
  EXPECT_EQ(both({}), Both({0, 0}, {0, 0.5, 1}));
  EXPECT_EQ(both({-1.5e308, 1, 1.5e308}), Both({1, 2}, {-1.5e308, 0, 1.5e308}));
}

TEST_P(Histograms, AlongAxesAndMasked) {
  for (const Shape& shape : {Shape{3, 40'000}, Shape{2000, 5}, Shape{7, 1}, Shape{4, 0}}) {
    const int64_t width = shape[1];
    const AnyArray flat = random_array(DType::float32, shape[0] * width, 9);
    const AnyArray x = copy_to(device, flat).reshape(shape);
    const auto keep = (iota(shape) & 3) != 1;
    for (const int along : {0, 1}) {
      const auto [counts, edges] = histogram(x, bins(6), range(-1, 2), axis(along), mask(keep));
      ASSERT_EQ(counts.shape(), Shape({shape[1 - along], 6}));
      const Counts want = reference(values_of(flat), edges, shape[1 - along], [&](int64_t i) {
        return i % 4 == 1 ? -1 : along == 0 ? i % width : i / width;
      });
      EXPECT_TRUE(download(counts) == want) << shape[0] << " " << along;
      if (width == 0) continue;
      // Beside a statistic, the pass goes segment by segment.
      const Array<int64_t> beside(device, counts.shape());
      const Array<float> sums(device, {shape[1 - along]});
      const Assignment counting = into(beside, counts);
      EXPECT_EQ(counted([&] { run(counting, into(sums, sum(x, axis(along)))); }).passes(), 1);
      EXPECT_TRUE(download(beside) == want) << shape[0] << " " << along;
    }
  }
}

TEST_P(Histograms, ShareAPassAndFeedOtherResults) {
  const auto x = eval(default_stream(device), iota<float>({100'000}) / 1000);
  const auto counts = histogram(x, bins(4), range(0, 100)).counts;
  const auto by_edges = histogram(x, bins({0, 10, 50})).counts;
  const Counters before = counters();
  const auto [own, other, average, at] = read(counts, by_edges, mean(x), argmax(x));
  EXPECT_EQ((counters() - before).passes(), 1);
  EXPECT_THAT(download(own), testing::Each(25'000));
  EXPECT_THAT(download(other), ElementsAre(10'000, 40'001));
  EXPECT_EQ(at, 99'999);
  EXPECT_NEAR(average, 49.9995, 1e-4);
  EXPECT_THAT(download(inclusive_scan(counts)), ElementsAre(25'000, 50'000, 75'000, 100'000));

  const auto small = upload<int64_t>({0, 1, 1, 3, 9, 9, 9, 9});
  run(into(small.slice(0, 0, 4), histogram(small, bins(4), range(0, 4)).counts));
  run(into(small.slice(0, 4, 8, 2), histogram(small, bins(2), range(0, 2)).counts));
  EXPECT_THAT(download(small), ElementsAre(1, 2, 0, 1, 1, 9, 3, 9));
}

TEST_P(Histograms, CountsSaturateInANarrowTarget) {
  const auto counts = histogram(upload(std::vector<float>(300, 1)), bins(2), range(0, 1)).counts;
  Accumulator seen;
  seen.update(counts);
  for (const AnyExpr& result : {AnyExpr(counts), seen.results()[0]}) {
    const Array<std::uint8_t> narrow(device, {2});
    run(into(AnyArray(narrow), result));
    EXPECT_THAT(download(narrow), ElementsAre(0, 255));
  }
}

TEST_P(Histograms, AddUpOverBlocks) {
  const AnyArray x = copy_to(device, random_array(DType::float32, 3000, 10)).reshape({1000, 3});
  const auto questions = [](const AnyExpr& block) {
    return std::vector<AnyExpr>{histogram(block, bins(5), range(-2, 2), axis(0)).counts,
                                histogram(block, bins({-1, 0, 0.1})).counts};
  };
  Accumulator seen;
  for (const auto& [start, stop] : {std::pair{0, 0}, {0, 400}, {400, 1000}})
    seen.update(questions(x.slice(0, start, stop)));
  for (const int i : {0, 1})
    EXPECT_TRUE(values_of(seen.results()[i]) == values_of(questions(x)[i]));

  for (const auto& [first, second] :
       {std::pair<HistogramOptions, HistogramOptions>{{.range = std::array{0.0, 1.0}},
                                                      {.range = std::array{0.0, 2.0}}},
        {{.edges = std::vector{0.0, 1.0, 3.0}}, {.edges = std::vector{0.0, 2.0, 3.0}}}}) {
    Accumulator mixed;
    mixed.update(histogram(x, first).counts);
    const auto other = histogram(x, second).counts;
    expect_error([&] { mixed.update(other); }, ErrorCode::invalid_argument,
                 {"histogram", "differs"});
  }
  expect_error([&] { Accumulator().update(histogram(x).counts); }, ErrorCode::invalid_argument,
               {"needs a range"});
}

TEST_P(Histograms, HugeCountsHave64Bits) {
  if (is_slow_to_compile(device)) GTEST_SKIP() << "a CPU's atomics take minutes";
  const int64_t n = (int64_t{1} << 32) + 5;
  EXPECT_THAT(
      download(histogram(upload<float>({1}).broadcast_to({n}), bins(2), range(0, 2)).counts),
      ElementsAre(0, n));
}

TEST_P(Histograms, MistakesAreNamed) {
  const auto x = upload<float>({1, 2});
  const auto refused = [&](const HistogramOptions& options, const std::string& cause) {
    expect_error([&] { histogram(x, options); }, ErrorCode::invalid_argument, {"histogram", cause});
  };
  refused({.bins = 0}, "not 0");
  refused({.bins = max_bins + 1}, "16777216");
  refused({.edges = std::vector{1.0}}, "two edges");
  refused({.edges = std::vector{0.0, 2.0, 1.0}}, "not sorted");
  refused({.edges = std::vector{0.0, nan}}, "edge 1 is NaN");
  refused({.edges = std::vector{0.0, 1.0}, .range = std::array{0.0, 1.0}}, "no range");
  refused({.range = std::array{0.0, nan}}, "not finite");
  refused({.range = std::array{1.0, 0.0}}, "after its end");
  expect_error([&] { histogram(make_complex(x, x)); }, ErrorCode::type, {"complex64"});
  expect_error([&] { histogram(x, mask(iota({2, 2}))); }, ErrorCode::shape, {"mask"});
}

}  // namespace
}  // namespace lanefold::test
