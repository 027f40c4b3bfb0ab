// One formula over many arrays, and graphs whose cost must not outgrow them.
#include <algorithm>
#include <array>
#include <numeric>

#include "support/numbers.hpp"

namespace lanefold::test {
namespace {

LANEFOLD_DEVICE_SUITE(Batches);

/// Of many lengths, some of them equal.
struct Many {
  Many(const Device& device, int count, unsigned seed = 1) {
    for (int i = 0; i < count; ++i) {
      const std::int64_t length = i % 10 == 3 ? 768 : i == 7 ? 300'001 : 2 + i * i % 9001;
      values.push_back(eighths(length, seed + i));
      arrays.push_back(array_of(device, DType::float32, values.back(),
                                i % 20 == 3 ? Shape(3, 256) : Shape(length)));
    }
  }

  [[nodiscard]] double energy(std::size_t i) const {
    return std::inner_product(values[i].begin(), values[i].end(), values[i].begin(), 0.0);
  }

  std::vector<std::vector<double>> values;
  std::vector<AnyArray> arrays;
};

TEST_P(Batches, StatisticsOfManyArraysAreOnePass) {
  const Many many(device, 200);
  const AnyArray one = array_of(device, DType::float32, {1}, {});
  std::vector<AnyExpr> results;
  for (const AnyArray& x : many.arrays)
    results.insert(results.end(), {norm_l2(x) * one, argmax(x), mean(x)});
  const Outcome got(results);
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    const std::vector<double>& own = many.values[i];
    EXPECT_TRUE(are_near(got[3 * i], {std::sqrt(many.energy(i))}, 1e-7)) << i;
    EXPECT_TRUE(are_near(got[3 * i + 1],
                         {static_cast<double>(std::ranges::max_element(own) - own.begin())}));
    EXPECT_TRUE(are_near(got[3 * i + 2],
                         {std::reduce(own.begin(), own.end()) / static_cast<double>(own.size())},
                         1e-7));
  }
  EXPECT_EQ(got.passes, 1);
  // OpenCL takes a limited number of buffers at a time, and merges in a launch of its own.
  if (device.kind() != "opencl") {
    EXPECT_EQ(got.launches, 1);
  }
}

TEST_P(Batches, AnOptimiserStepsInPlace) {
  Many weights(device, 60);
  Many speeds(device, 60, 100);
  const Many slopes(device, 60, 200);
  std::vector<Assignment> step;
  const Param<float> half(0.5);
  std::vector<AnyExpr> faster;
  for (std::size_t i = 0; i < weights.arrays.size(); ++i) {
    faster.push_back(speeds.arrays[i] * half + slopes.arrays[i]);
    step.emplace_back(speeds.arrays[i], faster[i]);
  }
  for (std::size_t i = 0; i < weights.arrays.size(); ++i)
    step.emplace_back(weights.arrays[i], weights.arrays[i] - faster[i] * static_cast<double>(i));
  const Plan plan(step);
  EXPECT_EQ(counted([&] { plan.run(); }).passes(), 1);
  EXPECT_EQ(plan.scratch_bytes(), 0);
  for (std::size_t i = 0; i < weights.arrays.size(); ++i) {
    for (std::size_t k = 0; k < weights.values[i].size(); ++k) {
      speeds.values[i][k] = speeds.values[i][k] / 2 + slopes.values[i][k];
      weights.values[i][k] -= speeds.values[i][k] * static_cast<double>(i);
    }
    EXPECT_TRUE(are_near(speeds.arrays[i], speeds.values[i])) << i;
    EXPECT_TRUE(are_near(weights.arrays[i], weights.values[i])) << i;
  }
}

TEST_P(Batches, PlansThatShareAKernelKeepTheirOwnArguments) {
  std::array<Many, 2> sets{Many(device, 12), Many(device, 14, 100)};
  const Param<float> shift(0);
  std::vector<Plan> plans;
  for (const Many& set : sets) {
    std::vector<Assignment> step;
    step.reserve(set.arrays.size());
    for (const AnyArray& x : set.arrays) step.emplace_back(x, x + shift);
    plans.emplace_back(step);
  }
  default_stream(device).synchronize();
  // Each value comes back, some soon and some after many others, and on either stream.
  double total = 0;
  const std::array streams{Stream(device), Stream(device)};
  for (int turn = 0; turn < 90; ++turn) {
    const int value = turn % 3 == 0 ? 1 : turn % 40;
    const Stream& stream = streams[turn / 10 % 2];
    if (turn % 10 == 0) streams[1 - turn / 10 % 2].synchronize();
    total += value;
    for (const Plan& plan : plans) plan.run(stream, bind(shift, static_cast<float>(value)));
  }
  streams[0].synchronize();
  for (Many& set : sets) {
    for (std::size_t i = 0; i < set.arrays.size(); ++i) {
      for (double& value : set.values[i]) value += total;
      EXPECT_TRUE(are_near(set.arrays[i], set.values[i])) << i;
    }
  }
}

TEST_P(Batches, ClipsByTheNormOfAll) {
  Many many(device, 70);
  AnyExpr energy = norm_l2_squared(many.arrays[0]);
  double wanted = many.energy(0);
  for (std::size_t i = 1; i < many.arrays.size(); ++i) {
    energy = energy + norm_l2_squared(many.arrays[i]);
    wanted += many.energy(i);
  }
  const AnyExpr scale = 1 / sqrt(energy);
  std::vector<Assignment> step;
  step.reserve(many.arrays.size());
  for (const AnyArray& x : many.arrays) step.emplace_back(x, x * scale);
  EXPECT_EQ(counted([&] { run(step); }).passes(), 3);
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    for (double& each : many.values[i]) each /= std::sqrt(wanted);
    EXPECT_TRUE(are_near(many.arrays[i], many.values[i], 1e-5)) << i;
  }
}

TEST_P(Batches, EveryInputIsReadBeforeAnotherOutputReplacesIt) {
  constexpr int count = 30;
  const std::vector<double> values = eighths(count * 1001);
  const AnyArray all = array_of(device, DType::float32, values, {count, 1001});
  std::vector<Assignment> step;
  std::vector<double> wanted;
  for (int i = 0; i < count; ++i) {
    const int source = (i + 7) % count;
    step.emplace_back(all.select(0, i), all.select(0, source) * 2);
    for (int k = 0; k < 1001; ++k) wanted.push_back(2 * values[source * 1001 + k]);
  }
  run(step);
  EXPECT_TRUE(are_near(all, wanted));
}

TEST_P(Batches, TakesEmptyArraysAndMoreThanALaunchHolds) {
  const std::vector<double> values = eighths(12'000);
  const AnyArray all = array_of(device, DType::float32, values, {12'000});
  std::vector<AnyExpr> sums;
  std::vector<double> wanted;
  for (std::int64_t i = 0; i < 2000; ++i) {
    const std::int64_t length = i < 4 ? i % 2 : 2 + i % 5;
    sums.push_back(sum(all.slice(0, 6 * i, 6 * i + length)));
    wanted.push_back(std::reduce(&values[6 * i], &values[6 * i] + length));
  }
  const Outcome got(sums);
  for (std::size_t i = 0; i < sums.size(); ++i) ASSERT_TRUE(are_near(got[i], {wanted[i]})) << i;
  EXPECT_LE(got.passes, 3);
}

/// Matrices of many shapes, some of them equal. One is so tall, and one so wide, that a GPU splits
/// their segments.
struct Matrices {
  explicit Matrices(const Device& device) {
    for (std::int64_t i = 0; i < 120; ++i) {
      const Shape shape = i % 10 == 3 ? Shape(12, 64)
                          : i == 7    ? Shape(20'001, 9)
                          : i == 8    ? Shape(9, 30'000)
                                      : Shape(9 + i * 7 % 50, 9 + i * i % 500);
      values.push_back(eighths(shape[0] * shape[1], i + 1));
      arrays.push_back(array_of(device, DType::float32, values.back(), shape));
    }
  }

  /// The columns of a matrix, or its rows.
  [[nodiscard]] std::vector<std::vector<double>> lines(std::size_t i, int along) const {
    const std::int64_t width = arrays[i].shape()[1];
    std::vector<std::vector<double>> all(arrays[i].shape()[1 - along]);
    for (std::int64_t k = 0; k < std::ssize(values[i]); ++k)
      all[along == 0 ? k % width : k / width].push_back(values[i][k]);
    return all;
  }

  std::vector<std::vector<double>> values;
  std::vector<AnyArray> arrays;
};

/// `most` is for CUDA. OpenCL takes a limited number of buffers at a time, and gives each pass of a
/// rare kind its own launch.
void expect_launches(const Device& device, std::int64_t passes, std::int64_t launches, int most) {
  EXPECT_EQ(passes, 1);
  EXPECT_LE(launches, device.kind() == "cpu" ? 1 : device.kind() == "cuda" ? most : 3 * most);
}

TEST_P(Batches, StatisticsAlongAnAxis) {
  const Matrices many(device);
  for (const int along : {0, 1}) {
    std::vector<AnyExpr> results;
    for (const AnyArray& x : many.arrays)
      results.insert(results.end(), {norm_l2(x, axis(along)), argmax(x, axis(along))});
    const Outcome got(results);
    expect_launches(device, got.passes, got.launches, 4);
    for (std::size_t i = 0; i < many.arrays.size(); ++i) {
      std::vector<double> norms;
      std::vector<double> tops;
      for (const std::vector<double>& line : many.lines(i, along)) {
        norms.push_back(std::sqrt(std::inner_product(line.begin(), line.end(), line.begin(), 0.0)));
        tops.push_back(static_cast<double>(std::ranges::max_element(line) - line.begin()));
      }
      ASSERT_TRUE(are_near(got[2 * i], norms, 1e-7)) << i;
      ASSERT_TRUE(are_near(got[2 * i + 1], tops)) << i;
    }
  }
}

TEST_P(Batches, RowFormulas) {
  Matrices many(device);
  // Their rows would not stay on the chip, or are too few for that to pay.
  many.arrays.erase(many.arrays.begin() + 8);
  many.values.erase(many.values.begin() + 8);
  std::vector<AnyExpr> results;
  results.reserve(many.arrays.size());
  for (const AnyArray& x : many.arrays) results.push_back(x - max(x - 9, axis(1), keepdims));
  const Outcome got(results);
  expect_launches(device, got.passes, got.launches, 6);
  EXPECT_EQ(got.scratch, 0);
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    std::vector<double> wanted;
    for (const std::vector<double>& row : many.lines(i, 1)) {
      const double top = std::ranges::max(row) - 9;
      for (const double each : row) wanted.push_back(each - top);
    }
    ASSERT_TRUE(are_near(got[i], wanted)) << i;
  }
}

TEST_P(Batches, ExactSums) {
  Many many(device, 100);
  std::vector<AnyExpr> results;
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    // Any other sum would lose the elements between these two.
    std::vector<double> values = many.values[i];
    values.insert(values.begin(), 0x1p100);
    values.push_back(-0x1p100);
    results.push_back(sum(array_of(device, DType::float32, values, {std::ssize(values)}), exact));
  }
  const Outcome got(results);
  expect_launches(device, got.passes, got.launches, 1);
  for (std::size_t i = 0; i < many.arrays.size(); ++i)
    ASSERT_TRUE(are_near(got[i], {std::reduce(many.values[i].begin(), many.values[i].end())})) << i;
}

TEST_P(Batches, HistogramsStartFromZeroInEachRun) {
  const Many many(device, 100);
  std::vector<Assignment> step;
  std::vector<AnyArray> counts;
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    const std::int64_t slots = 4 << i % 4;
    counts.emplace_back(device, DType::int64, Shape(slots));
    step.emplace_back(counts[i], histogram(many.arrays[i], bins(slots), range(-8, 8)).counts);
  }
  const Plan plan(step);
  plan.run();
  const Counters taken = counted([&plan] { plan.run(); });
  // A GPU first clears all the tables.
  expect_launches(device, taken.passes(), taken.launches(), 2);
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    std::vector<double> wanted(counts[i].shape()[0]);
    for (const double each : many.values[i]) {
      const auto slot =
          static_cast<std::size_t>((each + 8) / 16 * static_cast<double>(wanted.size()));
      ++wanted[std::min(slot, wanted.size() - 1)];
    }
    ASSERT_TRUE(are_near(counts[i], wanted)) << i;
  }
}

TEST_P(Batches, HistogramsFindTheirOwnRanges) {
  const Many many(device, 60);
  std::vector<AnyExpr> results;
  for (const AnyArray& x : many.arrays) {
    const auto found = histogram(x, bins(2));
    results.insert(results.end(), {found.counts, found.edges});
  }
  const Outcome got(results);
  // The extremes, the counts and the edges.
  EXPECT_EQ(got.passes, 3);
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    const auto [low, high] = std::ranges::minmax(many.values[i]);
    const double middle = (low + high) / 2;
    const auto below = static_cast<double>(
        std::ranges::count_if(many.values[i], [middle](double each) { return each < middle; }));
    ASSERT_TRUE(are_near(got[2 * i], {below, static_cast<double>(many.values[i].size()) - below}));
    ASSERT_TRUE(are_near(got[2 * i + 1], {low, middle, high})) << i;
  }
}

TEST_P(Batches, Scans) {
  Many many(device, 100);
  std::vector<AnyExpr> results;
  results.reserve(many.arrays.size());
  for (const AnyArray& x : many.arrays) results.push_back(inclusive_scan(x));
  const Outcome got(results);
  expect_launches(device, got.passes, got.launches, 4);
  for (std::size_t i = 0; i < many.arrays.size(); ++i) {
    std::partial_sum(many.values[i].begin(), many.values[i].end(), many.values[i].begin());
    ASSERT_TRUE(are_near(got[i], many.values[i])) << i;
  }
}

/// The instructions of all of a plan's passes.
std::ptrdiff_t program_size(const AnyExpr& result) {
  return std::ranges::count(explain(result), '=');
}

TEST(Costs, ALongChainIsStoredRatherThanRecomputed) {
  std::vector<float> values(100'000);
  std::iota(values.begin(), values.end(), 0.0F);
  const auto chain = [&values](int steps) {
    AnyExpr a = view(values);
    for (int i = 0; i < steps; ++i) a = (a + 1) / max(a);
    return a;
  };
  EXPECT_LT(program_size(chain(100)), 13 * program_size(chain(10)));
  const Outcome got({chain(100)});
  EXPECT_LT(got.scratch, 3 * sizeof(float) * values.size());
  for (int i = 0; i < 100; ++i) {
    const float top = std::ranges::max(values);
    for (float& each : values) each = (each + 1) / top;
  }
  EXPECT_TRUE(are_near(got[0], {values.begin(), values.end()}));
}

TEST(Costs, ADearValueThatIsBroadcastIsComputedOnce) {
  const Array<float> x(Device(), {1000, 1000});
  const Array<float> row(Device(), {1000});
  EXPECT_THAT(explain(x * exp(sin(row))), testing::HasSubstr("pass 1 of 2, over (1000,)"));
  EXPECT_THAT(explain(x * (row + 1)), testing::HasSubstr("pass 1 of 1"));
}

}  // namespace
}  // namespace lanefold::test
