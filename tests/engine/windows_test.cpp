// Statistics over moving windows, against plain loops over each window.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "engine/subsets.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;
using testing::IsNan;
constexpr double inf = HUGE_VAL;

struct Case {
  DType type;
  Shape shape;
  int axis;
  int width;
  int step = 1;
  bool is_partial = false;
  bool is_masked = false;
};

void expect_right(const Device& device, const std::vector<Stat>& stats, const Case& given) {
  const int64_t count = iota(given.shape, DType::int64).size();
  const AnyArray x =
      array_of(device, given.type,
               with_outliers(count, given.type,
                             static_cast<int>(std::min<int64_t>(count / given.width / 3, 8))),
               given.shape);
  const std::vector<double> values = numbers_of(x);
  StatOptions options{.axis = Dims(given.axis),
                      .window = given.width,
                      .step = given.step,
                      .partial = given.is_partial};
  if (given.is_masked) options.mask = x > -40;

  const int64_t length = given.shape[given.axis];
  int64_t inner = 1;
  for (int axis = given.axis + 1; axis < given.shape.rank(); ++axis) inner *= given.shape[axis];
  const int64_t lead = given.is_partial ? given.width - 1 : 0;
  Shape shape = given.shape;
  const int64_t windows = shape[given.axis] =
      std::max<int64_t>(length + lead - given.width + given.step, 0) / given.step;
  expect_statistics(stats, x, options, shape, [&](int64_t result) {
    const double* line = values.data() + result / inner / windows * length * inner + result % inner;
    const int64_t end = result / inner % windows * given.step - lead + given.width;
    const int64_t start = std::max<int64_t>(end - given.width, 0);
    Subset subset;
    for (int64_t i = start; i < end; ++i) {
      if (!given.is_masked || line[i * inner] > -40)
        subset.emplace_back(line[i * inner], i - start);
    }
    return subset;
  });
}

LANEFOLD_DEVICE_SUITE(Windows);

TEST_P(Windows, AValueThatHasLeftLeavesNoTrace) {
  const auto spreads = download(var(upload<double>({1e15, 1, 2, 4, 7}), window(3), ddof(1)));
  EXPECT_DOUBLE_EQ(spreads[1], 7.0 / 3);
  EXPECT_DOUBLE_EQ(spreads[2], 19.0 / 3);
  EXPECT_THAT(download(mean(upload<double>({1, NAN, 3, 5, inf, 7, 9}), window(2))),
              ElementsAre(IsNan(), IsNan(), 4, inf, inf, 8));
}

TEST_P(Windows, MistakesAreNamed) {
  const auto x = upload<float>({1, 2, 3});
  const auto refused = [](const auto& call, const std::vector<std::string>& words) {
    expect_error([&] { call(); }, ErrorCode::invalid_argument, words);
  };
  refused([&] { return mean(x, window(0)); }, {"mean", "window must be at least 1", "0"});
  refused([&] { return max(x, window(2), step(-1)); }, {"max", "step must be at least 1", "-1"});
  refused([&] { return sum(x, step(2)); }, {"without a window"});
  refused([&] { return sum(x.reshape({1, 3}), window(2), axis(0, 1)); }, {"one axis"});
  refused([&] { Accumulator().update(sum(x, window(2))); }, {"window", "block"});
  EXPECT_EQ(eval(max(x, window(4))).size(), 0);
}

TEST_P(Windows, EachWidthOfALongLine) {
  for (const int width : {17, 3, 9, 64, 257}) {
    expect_right(device, {Stat::mean, Stat::max}, {DType::float32, {4200 + width}, 0, width});
    if (is_slow_to_compile(device)) break;
  }
}

TEST_P(Windows, NarrowOnesOfEachType) {
  for (const DType type : {DType::uint8, DType::int16, DType::int32, DType::float64}) {
    for (const int width : {12, 13, 24, 25, 32, 33}) {
      expect_right(device, {Stat::max}, {type, {3, 300}, 1, width});
      if (is_slow_to_compile(device)) return;
      expect_right(device, {Stat::mean}, {type, {90, 70}, 0, width, 2});
    }
  }
}

// The sum of squares times the width passes 2^53 in only some of these.
TEST_P(Windows, IntegerVariancesAreExactOnBothSidesOfWhatFloat64Holds) {
  constexpr int64_t width = 4000;
  std::vector<std::int16_t> values(4 * width);
  for (int64_t i = 0; i < 4 * width; ++i)
    values[i] = static_cast<std::int16_t>((i < 2 * width ? 100 : 32'700) + i * i % 7);
  const std::vector<double> got = download(var(upload(values), window(width), step(5)));
  for (int64_t start = 0; start <= 3 * width; start += 125) {
    int64_t first = 0;
    int64_t second = 0;
    for (const int64_t x : std::span(values).subspan(start, width)) {
      first += x;
      second += x * x;
    }
    ASSERT_EQ(got[start / 5], static_cast<double>(width * second - first * first) / (width * width))
        << start;
  }
}

TEST_P(Windows, ANarrowOneOfAnotherIsAStencil) {
  const std::vector<double> values = eighths(40 * 50);
  const AnyArray x = array_of(device, DType::float32, values, {40, 50});
  const AnyExpr peaks = max(max(x, axis(0), window(5)).slice(1, 2, 50), axis(1), window(3));
  std::vector<double> want(std::size_t{36} * 46, -HUGE_VAL);
  for (int i = 0; i < 36 * 46 * 15; ++i) {
    const int result = i / 15;
    want[result] =
        std::max(want[result], values[(result / 46 + i % 5) * 50 + result % 46 + 2 + i / 5 % 3]);
  }
  EXPECT_TRUE(are_near(eval(peaks), want));
  EXPECT_THAT(explain(peaks), testing::Not(testing::HasSubstr("segments")));
}

// Few of these windows are kept, which keeps the reference quick.
TEST_P(Windows, WideOnesWithSteps) {
  for (const int width : {20'011, 4096, 5000, 12'288}) {
    expect_right(device, {Stat::sum, Stat::argmin},
                 {DType::float32, {3 * width + 77}, 0, width, width / 7});
    if (is_slow_to_compile(device)) break;
  }
}

TEST_P(Windows, EveryResultOfAWideOneIsExactForIntegers) {
  constexpr int64_t length = 300'000;
  const auto x =
      eval(cast<std::int16_t>(iota<int64_t>({length}) * 40503) + upload<std::int16_t>({0}));
  const auto before = eval(exclusive_scan(copy_to(Device(), x), int64_t{0}));
  for (const int width : {100'001, 6000}) {
    const auto sums = copy_to(Device(), sum(x.slice(0, 0, length - 1), window(width)));
    EXPECT_TRUE(
        read(all(sums == before.slice(0, width, length) - before.slice(0, 0, length - width))))
        << width;
  }
}

TEST_P(Windows, OneHugeElementOfALongLineChangesOnlyItsOwn) {
  constexpr int64_t length = 70'000;
  for (const int width : {20, 1000, 2000}) {
    for (const int64_t huge : {int64_t{0}, (int64_t{1} << 43) - 1, (int64_t{1} << 60) + 1}) {
      std::vector<int64_t> whole(length);
      for (int64_t i = 0; i < length; ++i) whole[i] = i * i % 1009 - 500;
      std::vector<double> reals(whole.begin(), whole.end());
      whole.back() = huge;
      std::vector<int64_t> sums{std::accumulate(whole.begin(), whole.begin() + width, int64_t{0})};
      for (int64_t i = width; i < length; ++i)
        sums.push_back(sums.back() + whole[i] - whole[i - width]);
      EXPECT_EQ(download(sum(upload(whole), window(width))), sums);

      // The sum of these two overflows, but not their mean.
      reals[length - 2] = reals[length - 1] = huge == 0 ? 0 : 0x1p1023;
      reals[0] = NAN;
      const std::vector<double> means = download(mean(upload(reals), window(width)));
      EXPECT_THAT(means[0], IsNan());
      for (std::size_t i = 1; i + 2 < means.size(); ++i)
        ASSERT_DOUBLE_EQ(means[i], static_cast<double>(sums[i]) / width) << i;
      if (huge != 0) {
        EXPECT_DOUBLE_EQ(means.back(), 0x1p1023 / width * 2);
      }
    }
  }
}

TEST_P(Windows, AHugeValueChangesNoBitOfTheWindowsWithoutIt) {
  constexpr int64_t length = 40'000;
  std::vector<double> values(length);
  for (int64_t i = 0; i < length; ++i) values[i] = std::sin(static_cast<double>(i));
  for (const int width : {21, 1000, 3000}) {
    const auto means_after = [&](double first) {
      values[0] = first;
      return download(eval(mean(upload(values), window(width))).slice(0, 1));
    };
    const std::vector<double> want = means_after(0);
    for (const double first : {1e300, -inf}) EXPECT_TRUE(means_after(first) == want) << width;
  }
}

TEST_P(Windows, SumsAlongSeveralLines) {
  for (const Case& each :
       {Case{DType::float32, {3, 5001}, 1, 1535, 7}, Case{DType::float64, {2, 17'000}, 1, 41},
        Case{DType::int64, {400, 90}, 1, 30, 1, true},
        Case{DType::int16, {2, 3000}, 1, 100, 1, false, true}}) {
    expect_right(device, {Stat::sum, Stat::mean}, each);
    if (is_slow_to_compile(device)) break;
  }
}

TEST_P(Windows, AnyAxisTypeAndStatistic) {
  using enum Stat;
  const std::vector<std::pair<std::vector<Stat>, Case>> cases{
      {{var, argmin}, {DType::float32, {2, 300, 5}, 1, 40, 1, false, true}},
      {{var, mean, rms}, {DType::float64, {7, 333}, 1, 31}},
      {{sum, max, var}, {DType::int16, {150, 37}, 0, 12, 3}},
      {{logsumexp}, {DType::float64, {600}, 0, 20}},
      {{logsumexp, prod}, {DType::float32, {40, 19}, 1, 9, 2, true, true}},
      {{mean, argmin}, {DType::float32, {500, 3}, 0, 30, 1, true}},
      {{sum, argmin}, {DType::int64, {3, 50}, 1, 70, 4, true}},
      {{rms, max}, {DType::float32, {1000, 2}, 0, 100, 100}},
      {{mean}, {DType::float32, {900, 20}, 0, 800, 9}}};
  for (const auto& [stats, each] :
       std::span(cases).first(is_slow_to_compile(device) ? 2 : cases.size()))
    expect_right(device, stats, each);
}

TEST_P(Windows, EachAxisSlidesAndIsNotReadOnceForEachWindow) {
  const Array<float> x(device, {50, 60, 70});
  for (const int along : {0, 1, 2}) {
    for (const AnyExpr& result :
         {AnyExpr(mean(x, axis(along), window(20))),
          AnyExpr(argmax(x.transpose() * 2, axis(along), window(30), step(3))),
          AnyExpr(var(x, axis(along), window(40), partial, mask(x > 0))),
          AnyExpr(sum(x * exp(x.slice((along + 1) % 3, 0, 1)), axis(along), window(20)))}) {
      const std::string plan = explain(result);
      const auto count = [&plan](const std::string& words) {
        int found = 0;
        for (auto at = plan.find(words); at != std::string::npos; at = plan.find(words, at + 1))
          ++found;
        return found;
      };
      EXPECT_GT(count(" segments"), 0) << plan;
      EXPECT_EQ(count(" segments that slide"), count(" segments")) << plan;
    }
  }
}

TEST_P(Windows, StatisticsOfAFormulaShareOnePassAndNoTemporary) {
  const auto x = upload(eighths(50'000));
  const Outcome got({mean(x * x, window(30)), max(x * x, window(30))});
  EXPECT_EQ(got.passes, 1);
  EXPECT_LT(got.scratch, 50'000U);
}

}  // namespace
}  // namespace lanefold::test
