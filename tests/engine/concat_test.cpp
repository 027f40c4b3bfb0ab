// `concat`, against plain loops.
#include <algorithm>

#include "support/numbers.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(Concat);

TEST_P(Concat, JoinsEveryType) {
  for (const DType type : all_dtypes) {
    if (is_slow_to_compile(device) && type != DType::bool_ && type != DType::complex64) continue;
    std::vector<AnyExpr> parts;
    std::vector<Value> wanted;
    for (const int64_t length : {7, 0, 1000, 1, 7}) {
      const AnyArray part = random_array(type, length, parts.size());
      std::ranges::copy(values_of(part), std::back_inserter(wanted));
      parts.push_back(copy_to(device, part));
    }
    const AnyArray joined = copy_to(Device(), concat(parts));
    ASSERT_EQ(joined.dtype(), type);
    ASSERT_EQ(values_of(joined), wanted) << name(type);
  }
}

TEST_P(Concat, JoinsAnyLayoutAlongAnyAxis) {
  const auto a = upload<int>({1, 2, 3, 4}).reshape({2, 2});
  const auto b = a.transpose() * 10;
  EXPECT_THAT(download(concat({Expr<int>(a), b})), ElementsAre(1, 2, 3, 4, 10, 30, 20, 40));
  EXPECT_THAT(download(concat({b, b.slice(1, 1)}, axis(-1))), ElementsAre(10, 30, 30, 20, 40, 40));
  EXPECT_THAT(download(concat({b, b.select(0, 0)}, std::nullopt)),
              ElementsAre(10, 30, 20, 40, 10, 30));
}

TEST_P(Concat, IsAnOperandLikeAnyOther) {
  const Array<int> x = upload<int>({1, 2, 3});
  const Expr<double> all(concat({x, mean(x).reshape({1}), inclusive_scan(x)}));
  const auto [whole, total, tail] = read(all, sum(all), concat({all, all}).slice(0, 5, 9));
  EXPECT_TRUE(are_near(whole, {1, 2, 3, 2, 1, 3, 6}));
  EXPECT_EQ(total, 18);
  EXPECT_TRUE(are_near(tail, {3, 6, 1, 2}));
}

TEST_P(Concat, AppendingLeavesTheShorterOneAsItIs) {
  const Array<int> x = upload<int>({1, 2});
  const Expr<int> two(concat({x, x + 2}));
  const auto [same, longer, other] =
      read(Expr<int>(concat({two, x.slice(0, 0, 0)})), Expr<int>(concat({two, x * 0})),
           Expr<int>(concat({two, two})));
  EXPECT_TRUE(are_near(same, {1, 2, 3, 4}));
  EXPECT_TRUE(are_near(longer, {1, 2, 3, 4, 0, 0}));
  EXPECT_TRUE(are_near(other, {1, 2, 3, 4, 1, 2, 3, 4}));
}

TEST_P(Concat, RollsInPlace) {
  const Array<int> x = upload<int>({1, 2, 3, 4, 5});
  run(into(x, concat({x.slice(0, 2), x.slice(0, 0, 2)})));
  EXPECT_THAT(download(x), ElementsAre(3, 4, 5, 1, 2));
}

TEST_P(Concat, OfHundredsOfArraysIsOnePassWithNoTemporary) {
  const std::vector<double> values = eighths(300 * 301 / 2 + 300);
  const AnyArray all = array_of(device, DType::float32, values, {std::ssize(values)});
  std::vector<AnyExpr> parts;
  for (int64_t length = 2, start = 0; length <= 301; start += length++)
    parts.push_back(all.slice(0, start, start + length));
  const Outcome outcome({concat(parts)});
  EXPECT_EQ(outcome.passes, 1);
  EXPECT_THAT(explain(concat(parts)), testing::Not(testing::HasSubstr("scratch")));
  EXPECT_TRUE(are_near(outcome[0], values));
}

TEST_P(Concat, OfEmptyArraysKeepsTheirDevice) {
  const Array<int> none(device, {0});
  EXPECT_EQ(eval(concat({none, none})).device(), device);
  EXPECT_EQ(concat({none, iota<int>({2})}).device(), device);
}

TEST(ConcatOnCpu, ExplainsWrongArguments) {
  const auto x = iota({2, 3});
  expect_error([] { concat(std::vector<AnyExpr>()); }, ErrorCode::invalid_argument,
               {"at least one"});
  expect_error(
      [&] {
        concat({x, x.transpose()});
      },
      ErrorCode::shape, {"array 1", "(3, 2)", "(2, 3)"});
  expect_error([&] { concat({x, x.select(0, 0)}, axis(1)); }, ErrorCode::shape, {"(3,)"});
  expect_error([&] { concat({x, x}, axis(2)); }, ErrorCode::shape, {"concat", "axis 2"});
  const auto huge = iota({int64_t{1} << 62});
  expect_error([&] { concat({huge, huge}); }, ErrorCode::shape, {"64 bits"});
}

}  // namespace
}  // namespace lanefold::test
