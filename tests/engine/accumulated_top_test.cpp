// `top_k` over blocks, against a stable sort of the whole, and what else an accumulator says to
// order.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/numbers.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;

/// The first `k` of the `kept` indices in order, with NaN as largest, and then -1.
std::vector<double> best_of(const std::vector<double>& values, std::vector<int64_t> kept, int k,
                            bool largest) {
  const auto key = [&](int64_t i) { return std::isnan(values[i]) ? 1e9 : values[i]; };
  std::ranges::stable_sort(kept, {}, [&](int64_t i) { return largest ? -key(i) : key(i); });
  kept.resize(k, -1);
  return {kept.begin(), kept.end()};
}

std::vector<double> values_at(const std::vector<double>& values, std::vector<double> indices) {
  for (double& each : indices) each = each < 0 ? NAN : values[static_cast<std::size_t>(each)];
  return indices;
}

LANEFOLD_DEVICE_SUITE(AccumulatedTop);

TEST_P(AccumulatedTop, IsThatOfAllTheBlocks) {
  constexpr int k = 40;
  std::vector<double> values = eighths(3000);
  values[5] = values[2900] = NAN;
  const AnyArray x = array_of(device, DType::float32, values, {3000});
  std::vector<int64_t> all(values.size());
  std::iota(all.begin(), all.end(), 0);
  for (const bool largest : {true, false}) {
    if (is_slow_to_compile(device) && !largest) continue;
    Accumulator seen;
    Accumulator later;
    int64_t start = 0;
    for (const int64_t end : {0, 7, 47, 47, 500, 1000, 1500, 2000, 2990, 3000}) {
      const AnyTopK top = top_k(x.slice(0, start, end), k, TopKOptions{.largest = largest});
      (end <= 2000 ? seen : later).update(top.values, top.indices);
      start = end;
    }
    seen.merge(later);
    const std::vector<AnyArray> got = read(seen.results());
    const std::vector<double> wanted = best_of(values, all, k, largest);
    EXPECT_TRUE(are_near(got[0], values_at(values, wanted)));
    EXPECT_TRUE(are_near(got[1], wanted));
  }
}

TEST_P(AccumulatedTop, ExtendsEachLineAndFollowsAMask) {
  if (is_slow_to_compile(device)) GTEST_SKIP() << "left to the other devices";
  constexpr int k = 6;
  const std::vector<double> values = eighths(int64_t{3} * 90, 2);
  const AnyArray x = array_of(device, DType::float64, values, {3, 90});
  const auto floors = upload<double>({-9, 7.5, 9}).reshape({3, 1});
  Accumulator seen;
  for (int64_t start = 0; start < 90; start += 30) {
    const AnyArray block = x.slice(1, start, start + 30);
    seen.update(top_k(block, k, axis(1), mask(block > floors)).indices);
  }
  std::vector<double> wanted;
  for (const int64_t line : {0, 1, 2}) {
    const std::vector<double> own(values.begin() + 90 * line, values.begin() + 90 * (line + 1));
    std::vector<int64_t> kept;
    for (int64_t i = 0; i < 90; ++i) {
      if (own[i] > download(floors)[line]) kept.push_back(i);
    }
    std::ranges::copy(best_of(own, kept, k, true), std::back_inserter(wanted));
  }
  EXPECT_TRUE(are_near(read(seen.results()[0]), wanted));
}

TEST(AccumulatedTopOnCpu, IsAnOperandOfFormulasAndStartsFromALookup) {
  const std::vector<int> table{5, 9, 7};
  const std::vector<int> codes{0, 2, 0, 1, 0, 2};
  Accumulator seen;
  for (const int64_t start : {0, 3}) {
    const auto best = top_k(take(view(table), view(codes).slice(0, start, start + 3)), 2).values;
    seen.update(best.slice(0, 0, 1) - best);
  }
  EXPECT_THAT(download(Expr<int>(seen.results()[0])), ElementsAre(0, 2));
}

TEST(AccumulatedTopOnCpu, RefusesWhatNeedsAllTheData) {
  const auto x = eval(iota({9}));
  Accumulator seen;
  const auto refused = [&](const AnyExpr& result, const std::string& words) {
    expect_error([&] { seen.update(result); }, ErrorCode::invalid_argument, {words});
  };
  refused(median(x), "use a histogram");
  refused(quantile(x, {0.1, 0.9}, mask(x > 0)), "use a histogram");
  refused(sort(x), "use top_k");
  refused(argsort(x), "use top_k");
  refused(sum(top_k(x, 2).values), "one block only");
  refused(max(x - median(x)), "one block only");
  refused(take(x, argmax(x)), "outside of any statistic");
  refused(concat({x, x}), "outside of any statistic");
  seen.update(top_k(x, 2).values);
  refused(top_k(x, 3).values, "shape (3,)");
  refused(top_k(x, 2, smallest).values, "other options");
}

}  // namespace
}  // namespace lanefold::test
