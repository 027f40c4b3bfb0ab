// The typed forms, the counters and the errors. tests/python/test_accumulator.py has the
// comparisons of every statistic with exact arithmetic.
#include <cmath>
#include <memory>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(Accumulate);

TEST_P(Accumulate, EachBlockTakesOnePassAndNoWait) {
  const Stream stream(device);
  const auto x = upload<double>({2, 4, 4, 4, 9, 5, 5, 7});
  Accumulator seen;
  for (const auto& block : {x.slice(0, 0, 3), x.slice(0, 3, 6), x.slice(0, 6)}) {
    const Counters cost = counted([&] { seen.update(stream, stddev(block), argmax(block)); });
    EXPECT_EQ(cost.passes(), 1);
    EXPECT_EQ(cost.waits(), 0);
  }
  const auto [spread, at] = seen.read<double, std::int64_t>();
  EXPECT_DOUBLE_EQ(spread, 2);
  EXPECT_EQ(at, 4);
}

// On the CPU, such updates reuse their passes and their memory.
TEST_P(Accumulate, ManyEqualBlocksGiveTheWholeAndSpoilNoSnapshot) {
  constexpr std::int64_t length = 50;
  const auto x = eval(default_stream(device), (iota({10 * length}) * 37 & 511) - 200);
  const auto statistics = [](const Expr<std::int64_t>& block) {
    return std::vector<AnyExpr>{sum(block),
                                argmax(block),
                                argmin(block),
                                zero_crossings(block),
                                mean(block),
                                sum(cast<double>(block), exact),
                                histogram(block, bins(1), range(-20, 100)).counts};
  };
  const auto numbers = [](const std::vector<AnyExpr>& results) {
    std::vector<double> all;
    all.reserve(results.size());
    for (const AnyExpr& result : results) all.push_back(read(sum<double>(result)));
    return all;
  };
  Accumulator seen;
  std::vector<Accumulator> copies;
  std::vector<std::vector<AnyExpr>> results;
  for (std::int64_t block = 0; block < 10; ++block) {
    seen.update(statistics(x.slice(0, block * length, (block + 1) * length)));
    if (block == 3 || block == 4) results.push_back(seen.results());
    if (block == 6) copies.push_back(seen);
  }
  const auto of_first = [&](int blocks) {
    return numbers(statistics(x.slice(0, 0, blocks * length)));
  };
  EXPECT_EQ(numbers(seen.results()), of_first(10));
  EXPECT_EQ(numbers(results[0]), of_first(4));
  EXPECT_EQ(numbers(results[1]), of_first(5));
  EXPECT_EQ(numbers(copies[0].results()), of_first(7));
}

TEST_P(Accumulate, ABlockMayDifferFromManyEqualOnes) {
  const auto x = upload<double>({1, 2, 3, 4});
  const auto y = upload<double>({5, 6, 7, 8});
  Accumulator seen;
  const auto settle = [&] {
    for (int turn = 0; turn < 3; ++turn) seen.update(dot(x * 1.0, x));
  };
  settle();
  seen.update(dot(x * 2.0, x));
  settle();
  seen.update(dot(x * 1.0, y));
  settle();
  seen.update(dot(y * 1.0, y));
  seen.update(dot(x.slice(0, 1) * 1.0, x.slice(0, 1)));
  settle();
  EXPECT_THROW(seen.update(max(x)), Error);
  EXPECT_EQ(seen.read<double>(), 12 * 30 + 60 + 70 + 174 + 29);
}

TEST_P(Accumulate, ReportsTakeOnePassForEachBlock) {
  const auto want = upload<float>({1, 2, 3, 4});
  const auto got = upload<float>({1, 2, 6, 0});
  Accumulator described;
  Accumulator compared;
  for (const int start : {0, 2}) {
    const auto a = want.slice(0, start, start + 2);
    const auto b = got.slice(0, start, start + 2);
    EXPECT_EQ(counted([&] { described.update_description(b); }).passes(), 1);
    EXPECT_EQ(counted([&] { compared.update_comparison(a, b, 3); }).passes(), 1);
  }
  EXPECT_EQ(described.description().argmin(), 3);
  EXPECT_EQ(compared.comparison().first_mismatch(), 3);
  EXPECT_EQ(compared.comparison().rmse(), 2.5);
}

TEST_P(Accumulate, CopiesAndResultsAreSnapshots) {
  const auto x = upload<int>({1, 2, 3, 4}).reshape({2, 2});
  Accumulator seen;
  seen.update(sum(x, axis(0)));
  const Accumulator earlier = seen;
  const Expr<std::int64_t> so_far(seen.results().front());
  seen.merge(seen);
  seen.merge(earlier);
  seen.merge(Accumulator());
  EXPECT_THAT(download(so_far), ElementsAre(4, 6));
  EXPECT_THAT(download(Expr<std::int64_t>(seen.results().front())), ElementsAre(12, 18));
}

TEST_P(Accumulate, BlocksAndMergesMayComeFromAnyDevice) {
  std::vector<int> host{5, 9};
  Accumulator seen;
  Accumulator other;
  seen.update(argmax(upload<int>({1, 7})));
  other.update(argmax(view(host)));
  seen.merge(other);
  EXPECT_EQ(seen.results().front().device(), device);
  seen.update(argmax(view(host)));
  EXPECT_EQ(seen.read<std::int64_t>(), 3);
}

TEST_P(Accumulate, AFailedUpdateSaysWhyAndChangesNothing) {
  const auto x = upload<float>({1, 2});
  Accumulator seen;
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  expect_error([&] { (void)seen.results(); }, invalid, {"holds nothing yet"});
  seen.update(sum(x), var(x));
  expect_error([&] { seen.update(sum(x)); }, invalid, {"holds 2 results, not 1"});
  expect_error([&] { seen.update(norm_l1(x), var(x)); }, invalid, {"result 0 was sum", "norm_l1"});
  expect_error([&] { seen.update(sum(x), var(x, ddof(1))); }, invalid, {"result 1", "options"});
  expect_error([&] { seen.update(sum(x), x); }, invalid, {"array of shape (2,)"});
  expect_error([&] { seen.update(sum(x - mean(x)), var(x)); }, invalid, {"another statistic"});
  expect_error([&] { seen.update_description(x); }, invalid, {"statistics, not a description"});
  expect_error([&] { (void)seen.comparison(); }, invalid, {"statistics, not a comparison"});
  expect_error([&] { (void)seen.read<float>(); }, invalid, {"holds 2 results, not 1"});
  expect_error([&] { (void)seen.read<float, double>(); }, ErrorCode::type, {"float64"});
  EXPECT_EQ((seen.read<float, float>()), std::tuple(3.0F, 0.25F));
}

TEST_P(Accumulate, ABlockWithABadIndexOrLabelIsLeftOut) {
  const auto x = upload<float>({100, 1, 2});
  const auto good = upload<int>({1, 2, 1});
  const auto bad = upload<int>({1, 2, 7});
  Accumulator taken;
  Accumulator grouped;
  for (int round = 0; round < 2; ++round) {
    expect_error([&] { taken.update(sum(take(x, bad))); }, ErrorCode::index, {"index 7"});
    expect_error([&] { grouped.update(sum(x, by(groups(bad, 3)))); }, ErrorCode::index,
                 {"label 7"});
    taken.update(sum(take(x, good)));
    grouped.update(sum(x, by(groups(good, 3))));
  }
  EXPECT_EQ(taken.read<float>(), 8);
  EXPECT_THAT(download(Expr<float>(grouped.results()[0])), testing::ElementsAre(0, 204, 2));
}

TEST(Accumulator, HoldsOnToNoBlock) {
  auto memory = std::make_shared<std::array<float, 2>>(std::array{1.0F, -1.0F});
  const std::weak_ptr<void> watch = memory;
  Accumulator seen;
  {
    const AnyArray block = AnyArray::borrow(memory->data(), DType::float32, {2}, {}, {}, memory);
    memory.reset();
    seen.update(zero_crossings(block));
  }
  EXPECT_TRUE(watch.expired());
  EXPECT_EQ(seen.read<std::int64_t>(), 1);
}

}  // namespace
}  // namespace lanefold::test
