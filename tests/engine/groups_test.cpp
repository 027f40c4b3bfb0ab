// Statistics by group, against plain loops over each group.
#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "engine/subsets.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;
using testing::IsNan;

enum class Labels : std::uint8_t { random, sorted, skewed };

/// Some are -1, and the last group is empty if there are many.
std::vector<int> labels_for(int64_t length, int count, Labels kind) {
  std::minstd_rand random(count);
  std::vector<int> labels(length);
  for (int& label : labels) {
    label = static_cast<int>(random() % (count > 2 ? count : count + 1)) - 1;
    if (kind == Labels::skewed && random() % 8 > 0) label = count / 2;
  }
  if (kind == Labels::sorted) std::sort(labels.data(), labels.data() + length);
  return labels;
}

struct Case {
  DType type;
  Shape shape;
  int axis;
  int count;
  Labels kind = Labels::random;
  bool is_masked = false;
  double centre = 0;
};

void expect_right(const Device& device, const std::vector<Stat>& stats, const Case& given) {
  const int64_t size = iota(given.shape, DType::int64).size();
  const AnyArray x = array_of(
      device, given.type,
      with_outliers(size, given.type, std::min(given.count / 3, 9), given.centre), given.shape);
  const std::vector<double> values = numbers_of(x);
  const int64_t length = given.shape[given.axis];
  const std::vector<int> labels = labels_for(length, given.count, given.kind);
  std::vector<std::vector<int64_t>> members(given.count);
  for (int64_t i = 0; i < length; ++i) {
    if (labels[i] >= 0) members[labels[i]].push_back(i);
  }
  StatOptions options{.axis = Dims(given.axis),
                      .by = groups(copy_to(device, view(labels)), given.count)};
  if (given.is_masked) options.mask = x > -40;

  int64_t inner = 1;
  for (int axis = given.axis + 1; axis < given.shape.rank(); ++axis) inner *= given.shape[axis];
  Shape shape = given.shape;
  shape[given.axis] = given.count;
  expect_statistics(stats, x, options, shape, [&](int64_t result) {
    const double* line =
        values.data() + result / inner / given.count * length * inner + result % inner;
    Subset subset;
    for (const int64_t i : members[result / inner % given.count]) {
      if (!given.is_masked || line[i * inner] > -40) subset.emplace_back(line[i * inner], i);
    }
    return subset;
  });
}

LANEFOLD_DEVICE_SUITE(GroupedStatistics);

TEST_P(GroupedStatistics, NoGroupTakesFromAnother) {
  const auto x = upload<double>({-4, -6, -9});
  const By three = by(groups(upload<int>({0, 0, 2}), 3));
  const auto [sums, places, largest] = eval(sum(x, three), argmax(x, three), max(x, three));
  EXPECT_THAT(download(sums), ElementsAre(-10, 0, -9));
  EXPECT_THAT(download(places), ElementsAre(0, -1, 2));
  EXPECT_THAT(download(largest), ElementsAre(-4, IsNan(), -9));
  EXPECT_THAT(download(sum(upload<double>({1e17, 1, 2}), by(groups(upload<int>({0, 1, 1}), 2)))),
              ElementsAre(1e17, 3));
  if (is_slow_to_compile(device)) return;
  EXPECT_THAT(download(norm_inf(x, three)), ElementsAre(6, 0, 9));
  const By of_nothing = by(groups(upload<int>({0}).slice(0, 0, 0), 2));
  EXPECT_THAT(download(argmax(x.slice(0, 0, 0), of_nothing)), ElementsAre(-1, -1));
  EXPECT_THAT(download(prod(x.slice(0, 0, 0), of_nothing)), ElementsAre(1, 1));
}

TEST_P(GroupedStatistics, MistakesAreNamed) {
  const auto x = upload<double>({1, 2, 3});
  for (const int label : {2, -2}) {
    expect_error(
        [&] {
          read(sum(x, by(groups(upload<int>({0, label, -1}), 2))));
        },
        ErrorCode::index, {"label " + std::to_string(label), "2 groups"});
  }
  const auto labels = upload<int>({0, 1, -1});
  EXPECT_THAT(download(sum(x, by(groups(labels, 2)))), ElementsAre(1, 2));
  expect_error([&] { sum(x, by(groups(x, 2))); }, ErrorCode::type, {"sum", "labels are integers"});
  expect_error([&] { sum(x, by(groups(labels, 0))); }, ErrorCode::invalid_argument,
               {"groups, not 0"});
  expect_error([&] { sum(x, by(groups(labels.slice(0, 0, 2), 2))); }, ErrorCode::shape,
               {"(2,)", "(3,)"});
  expect_error(
      [&] {
        sum(x.broadcast_to({1 << 20, 3}), axis(1), by(groups(labels, 100)));
      },
      ErrorCode::invalid_argument, {"100 groups", "limit of 67108864"});
}

TEST_P(GroupedStatistics, AnyNumberOfGroupsInAnyOrder) {
  for (const int count : {2, 12, 1000, 9000}) {
    for (const Labels kind : {Labels::random, Labels::sorted, Labels::skewed}) {
      expect_right(device, {Stat::mean, Stat::var, Stat::argmin},
                   {DType::float32, {20'011}, 0, count, kind, false, count == 12 ? 1e7 : 0});
    }
    if (is_slow_to_compile(device) && count > 2) break;
  }
}

TEST_P(GroupedStatistics, AnyAxisTypeAndStatistic) {
  using enum Stat;
  const std::vector<std::pair<std::vector<Stat>, Case>> cases{
      {{mean, var, argmin}, {DType::float64, {2, 365, 9}, 1, 12, Labels::random, true}},
      {{mean, var, argmin}, {DType::float32, {3, 12'000}, 1, 10}},
      {{sum, max}, {DType::int16, {2, 2, 8195}, 2, 8000, Labels::skewed, true}},
      {{sum, mean, max}, {DType::float64, {9001}, 0, 40}},
      {{sum, max, var, argmin}, {DType::int16, {9001}, 0, 7, Labels::skewed}},
      {{sum, var, max}, {DType::int64, {9001}, 0, 300, Labels::sorted, true}},
      {{rms, var, max, argmin}, {DType::float32, {9001}, 0, 200, Labels::random, true}},
      {{prod, logsumexp}, {DType::float32, {3001}, 0, 400}},
      {{rms, logsumexp}, {DType::float64, {70'001}, 0, 3, Labels::skewed}},
      {{sum, argmin}, {DType::uint8, {5, 4000}, 1, 130}},
      {{mean, max}, {DType::float32, {40, 300}, 0, 4, Labels::sorted}}};
  for (const auto& [stats, each] :
       std::span(cases).first(is_slow_to_compile(device) ? 2 : cases.size()))
    expect_right(device, stats, each);
}

TEST_P(GroupedStatistics, RowsOfAnyWidthAndLayout) {
  using enum Stat;
  const std::vector<std::pair<std::vector<Stat>, Case>> cases{
      {{mean, var, argmin}, {DType::float32, {9001, 9}, 0, 5}},
      {{sum, max, var}, {DType::int16, {1500, 70}, 0, 4, Labels::skewed}},
      {{mean, var, rms}, {DType::float64, {600, 330}, 0, 3, Labels::sorted, true}},
      {{mean}, {DType::float32, {300, 600}, 0, 2}},
      {{sum, mean}, {DType::float32, {1300, 127}, 0, 5, Labels::skewed}},
      {{mean}, {DType::float32, {30, 3, 701}, 0, 12, Labels::sorted}},
      {{mean, argmin}, {DType::float32, {150, 1100}, 1, 4}},
      {{rms, prod}, {DType::float32, {64, 700}, 1, 40, Labels::random, true}},
      {{mean, max}, {DType::float64, {3, 400, 11}, 1, 9}}};
  for (const auto& [stats, each] :
       std::span(cases).first(is_slow_to_compile(device) ? 1 : cases.size()))
    expect_right(device, stats, each);
}

/// Runs end before, at and after a slot's spill, in tables that are small and large.
TEST_P(GroupedStatistics, LabelsMayComeInRunsOfAnyLength) {
  for (const int count : {3000, 100'000}) {
    std::vector<int> labels;
    for (int run = 0; run < 300; ++run)
      labels.insert(labels.end(), 9 + run % 200, run * 7 % 290 - 1);
    const std::vector<double> values = eighths(std::ssize(labels));
    std::vector<double> sums(count);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] >= 0) sums[labels[i]] += values[i];
    }
    EXPECT_TRUE(are_near(eval(sum(upload(values), by(groups(upload(labels), count)))), sums));
  }
}

TEST_P(GroupedStatistics, ManyLargeTermsOfOneGroupAddUp) {
  constexpr int64_t length = 1 << 21;
  const auto i = iota<int>({length}) + upload<int>({0});
  const By halves = by(groups(i & 1, 2));
  const auto [floats, integers] =
      eval(sum<double>(cast<float>((i & 1) * -0x1fffffe + 0xffffff), halves),
           sum((i & 1) + 0x7fffffff, halves));
  EXPECT_THAT(download(floats), ElementsAre(0xffffffp20, -0xffffffp20));
  EXPECT_THAT(download(integers), ElementsAre(int64_t{0x7fffffff} << 20, -(int64_t{1} << 51)));
}

TEST_P(GroupedStatistics, BlocksAddUpInAnAccumulator) {
  const auto x = upload(eighths(3000));
  const auto labels = upload(labels_for(3000, 5, Labels::sorted));
  const auto of = [&](int64_t start, int64_t stop) {
    const By five = by(groups(labels.slice(0, start, stop), 5));
    return std::vector<AnyExpr>{mean(x.slice(0, start, stop), five),
                                argmax(x.slice(0, start, stop), five)};
  };
  Accumulator blocks;
  for (const int64_t start : {0, 1000, 2000}) blocks.update(of(start, start + 1000));
  const std::vector<AnyArray> got = eval(blocks.results());
  const std::vector<AnyArray> whole = eval(of(0, 3000));
  for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(are_near(got[i], numbers_of(whole[i])));
}

TEST_P(GroupedStatistics, BlocksOfLongRowsHaveTheirOwnExtremes) {
  constexpr int64_t block = 8192;
  std::minstd_rand random(1);
  std::vector<float> values(3 * 2 * block);
  for (float& value : values) value = static_cast<float>(random());
  const std::vector<int> labels = labels_for(2 * block, 2, Labels::random);
  std::vector<double> want(3 * 2, -1);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t row = i / (2 * block);
    const int64_t column = i % (2 * block);
    if (labels[column] < 0) continue;
    double& best = want[2 * row + labels[column]];
    if (best < 0 || values[i] > values[i - column + static_cast<int64_t>(best)])
      best = static_cast<double>(column);
  }
  const auto x = upload(values).reshape({3, 2 * block});
  Accumulator blocks;
  for (const int64_t start : {int64_t{0}, block}) {
    const By two = by(groups(upload(labels).slice(0, start, start + block), 2));
    blocks.update(std::vector<AnyExpr>{argmax(x.slice(1, start, start + block), axis(1), two)});
  }
  EXPECT_TRUE(are_near(eval(blocks.results())[0], want));
}

/// A pass with groups stores nothing, though a later one needs its terms again.
TEST_P(GroupedStatistics, DearTermsServeALaterPassToo) {
  const std::vector<int> labels = labels_for(120, 12, Labels::random);
  std::vector<double> want = eighths(120 * 64);
  const AnyArray x = array_of(device, DType::float64, want, {120, 64});
  for (double& y : want) y = std::exp(std::sin(y)) + std::cos(y) + std::tanh(y);
  std::vector<double> sums(12);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] >= 0) sums[labels[row]] += want[row * 64];
  }
  for (double& y : want) y += std::ranges::max(sums);
  const AnyExpr y = exp(sin(x)) + cos(x) + tanh(x);
  const AnyExpr grouped = sum(y, axis(0), by(groups(upload(labels), 12)));
  EXPECT_TRUE(are_near(eval(y + max(grouped.slice(1, 0, 1))), want, 1e-13));
}

TEST_P(GroupedStatistics, StatisticsOfTheSameGroupsShareAPassAndRepeatTheirBits) {
  const auto x = upload(with_outliers(100'000, DType::float64, 0));
  const By cells = by(groups(upload(labels_for(100'000, 40, Labels::random)), 40));
  const Outcome one({mean(x, cells)});
  const Outcome three({sum(x, cells), mean(x, cells), max(x, cells)});
  EXPECT_EQ(three.passes, one.passes);
  EXPECT_TRUE(are_near(eval(mean(x, cells)), numbers_of(one[0])));
}

TEST_P(GroupedStatistics, HugeLengthsAreCountedIn64Bits) {
  if (is_slow_to_compile(device)) GTEST_SKIP() << "it would sort 2^32 labels";
  constexpr int64_t length = (int64_t{1} << 32) + 6;
  const auto i = iota<int64_t>({length}) + upload<int64_t>({0});
  EXPECT_THAT(download(sum(i * 0 + 0x7fffffff, by(groups(i >> 32, 2)))),
              ElementsAre(int64_t{0x7fffffff} << 32, int64_t{0x7fffffff} * 6));
}

}  // namespace
}  // namespace lanefold::test
