// `exact`, against MPFR. CTest also runs these with each instruction set and number of threads, and
// since there is one right answer, all give the same bits.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>

#include "exact_reference.hpp"
#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double largest = std::numeric_limits<double>::max();
constexpr double least = std::numeric_limits<double>::denorm_min();
constexpr std::array stats{
    Stat::sum, Stat::mean, Stat::dot, Stat::norm_l1, Stat::norm_l2_squared, Stat::norm_l2};
constexpr std::array types{DType::float32, DType::float64};

template <class E>
concept SumsExactly = requires(E x) {
  sum(x, exact);
};
template <class E>
concept VariesExactly = requires(E x) {
  var(x, exact);
};
static_assert(SumsExactly<Expr<float>> && !VariesExactly<Expr<float>>);

/// Tells zeros apart, but not NaNs.
std::string digits(double value) {
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%a", std::isnan(value) ? std::abs(value) : value);
  return text.data();
}

std::vector<AnyExpr> questions(const AnyExpr& x, const AnyExpr& y, StatOptions options = {}) {
  options.exact = true;
  const std::array operands{x, y};
  std::vector<AnyExpr> all;
  all.reserve(stats.size());
  for (const Stat stat : stats)
    all.push_back(expression(stat, std::span(operands).first(arity(stat)), options));
  return all;
}

/// Of the results of `questions`, for the values of each line.
void expect_true(const std::vector<AnyExpr>& results, const std::vector<Reals>& x,
                 const std::vector<Reals>& y) {
  const std::vector<AnyArray> got = read(results);
  for (std::size_t i = 0; i < stats.size(); ++i) {
    const Reals values = download(cast<double>(got[i]));
    ASSERT_EQ(values.size(), x.size());
    for (std::size_t line = 0; line < x.size(); ++line) {
      ASSERT_EQ(digits(values[line]),
                digits(true_result(stats[i], x[line], y[line], got[i].dtype())))
          << name(stats[i]) << " as " << name(got[i].dtype()) << ", line " << line;
    }
  }
}

Reals joined(const std::vector<Reals>& lines) {
  Reals all;
  for (const Reals& line : lines) all.insert(all.end(), line.begin(), line.end());
  return all;
}

class ExactSums : public OnDevice {
 protected:
  [[nodiscard]] AnyArray stored(const Reals& values, DType type) const {
    return copy_to(device, cast(view(values), type));
  }
  std::vector<Reals> lines(DType type, std::int64_t count, std::int64_t length) {
    std::vector<Reals> all(count);
    for (Reals& line : all) line = hostile_values(type, length, random);
    return all;
  }
  [[nodiscard]] double total(const Reals& values) const { return read(sum(upload(values), exact)); }

  std::mt19937_64 random{8};
};
LANEFOLD_RUN_ON(ExactSums, "cpu", "cuda", "opencl");

TEST_P(ExactSums, HostileValuesRoundOnce) {
  constexpr std::array lengths{0, 1, 2, 5, 63, 64, 65, 200, 1024, 4096, 9001};
  for (int trial = 0; trial < 880 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const DType type = types[trial % 2];
    const auto x = lines(type, 1, lengths[trial % lengths.size()]);
    auto y = lines(type, 1, std::ssize(x[0]));
    // With one factor for all, what cancels in a sum cancels in a dot product.
    if (trial % 3 == 0 && !y[0].empty()) y[0].assign(y[0].size(), double{y[0][0]});
    expect_true(questions(stored(x[0], type), stored(y[0], type), {.dtype = types[trial / 2 % 2]}),
                x, y);
  }
}

TEST_P(ExactSums, NeitherOrderNorLayoutMatters) {
  for (int trial = 0; trial < 10 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const DType type = types[trial % 2];
    const auto x = lines(type, 1, 105'000);
    const auto y = lines(type, 1, 105'000);
    const auto shuffled = [&](Reals values) {
      std::ranges::shuffle(values, std::mt19937_64(trial));
      return arrange(device, eval(cast(view(values), type)), all_arrangements[trial % 5]).view;
    };
    expect_true(questions(shuffled(x[0]), shuffled(y[0])), x, y);
  }
}

TEST_P(ExactSums, EachAloneOverLongTiles) {
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    const DType type = types[trial % 2];
    const Reals x = hostile_values(type, 20'000, random);
    const Reals y = hostile_values(type, 20'000, random);
    const AnyArray a = stored(x, type);
    EXPECT_EQ(digits(read(sum<double>(a, exact))),
              digits(true_result(Stat::sum, x, y, DType::float64)))
        << trial;
    EXPECT_EQ(digits(read(dot<double>(a, stored(y, type), exact))),
              digits(true_result(Stat::dot, x, y, DType::float64)))
        << trial;
  }
}

/// Around the spreads at which a float64 can no longer add up a few float32, or their lower bits.
TEST_P(ExactSums, SmallTermsSurviveAtEveryDistance) {
  constexpr std::size_t half = 7 << 13;
  for (int distance = 18; distance <= 54; ++distance) {
    const float large = distance <= 32 ? 0x1.fffffep0F : 0x1.00003ep0F;
    const float small = std::ldexp(0x1.000002p0F, -distance);
    std::vector<float> values(2 * half);
    for (std::size_t i = 0; i < half; ++i) {
      values[i] = i % 7 == 0 ? small : large;
      values[half + i] = i % 7 == 0 ? 0 : -values[i];
    }
    EXPECT_EQ(read(sum<double>(upload(values), exact)), 0x1p13 * small) << distance;
  }
}

TEST_P(ExactSums, ShareAPassWithAScanOrASelection) {
  const Reals values = hostile_values(DType::float32, 40'000, random);
  const AnyArray x = stored(values, DType::float32);
  const std::string want = digits(true_result(Stat::sum, values, values, DType::float64));
  const Array<double> total(device, {});
  const Array<std::int64_t> count(device, {});
  const AnyArray out(device, DType::float32, x.shape());
  for (const Assignment& chain : {Assignment(into(out, inclusive_scan(x))),
                                  Assignment(into(out, count, copy_if(x, x > 0)))}) {
    run(into(total, 1.0));
    EXPECT_EQ(counted([&] { run(chain, into(total, sum<double>(x, exact))); }).passes(), 1);
    EXPECT_EQ(digits(total.item()), want);
  }
}

TEST_P(ExactSums, HalvesWidenAndResultsRoundOnceToThem) {
  for (int trial = 0; trial < 200 && !HasFailure(); ++trial) {
    const DType half = trial % 2 == 0 ? DType::float16 : DType::bfloat16;
    const auto x = lines(half, 1, 70);
    const auto y = lines(half, 1, 70);
    expect_true(questions(stored(x[0], half), stored(y[0], half), {.dtype = half}), x, y);
  }
  // By way of float64, this would be a tie, and go down.
  const auto above_tie = upload<double>({1, 0x1p-11, least});
  EXPECT_EQ(read(cast<double>(sum<float16>(above_tie, exact))), 1 + 0x1p-10);
}

TEST_P(ExactSums, AlongAxes) {
  for (const auto& [count, length] :
       {std::pair{3, 0}, {300, 3}, {40, 700}, {17, 4200}, {3, 70'000}}) {
    for (const DType type : types) {
      const auto x = lines(type, count, length);
      const auto y = lines(type, count, length);
      const AnyArray a = stored(joined(x), type).reshape({count, length});
      const AnyArray b = stored(joined(y), type).reshape({count, length});
      expect_true(questions(a, b, {.axis = Dims{1}}), x, y);
      const auto columns = [](const AnyArray& rows) { return eval(AnyExpr(rows.transpose())); };
      expect_true(questions(columns(a), columns(b), {.axis = Dims{0}, .keepdims = true}), x, y);
    }
  }
}

TEST_P(ExactSums, ColumnsShareTheirPassWithOtherFolds) {
  const Expr<float> x(
      copy_to(device, random_array(DType::float32, 4200 * 300, 1)).reshape({4200, 300}));
  const auto others = [&x](const auto&... more) {
    const auto all = read(argmax(x, axis(0)), zero_crossings(x, axis(0)), more...);
    return std::pair(download(std::get<0>(all)), download(std::get<1>(all)));
  };
  const auto want = others();
  EXPECT_EQ(counted([&] { (void)read(argmax(x, axis(0)), sum(x, axis(0), exact)); }).passes(), 1);
  EXPECT_EQ(others(dot(x, 2, axis(0), exact)), want);
  // In float64, these few and coarse terms add without error.
  const auto coarse = rint(1024 * x);
  EXPECT_EQ(download(dot<double>(coarse, 2, axis(0), exact)),
            download(2 * sum<double>(coarse, axis(0))));
}

TEST_P(ExactSums, AMaskHidesAnything) {
  const auto x = upload<double>({1e300, NAN, 3, -1e300, infinity});
  expect_true(questions(x, x, {.mask = isfinite(x)}), {{1e300, 3, -1e300}}, {{1e300, 3, -1e300}});
  expect_true(questions(x, x, {.mask = isnan(x) && x > 0}), {{}}, {{}});
}

TEST_P(ExactSums, EdgesOfTheRange) {
  EXPECT_EQ(total({largest, largest, least, -largest, -largest}), least);
  EXPECT_EQ(total({largest, 0x1p970}), infinity);
  EXPECT_EQ(total({largest, 0x1p970, -least}), largest);
  EXPECT_EQ(total({largest, largest, -infinity}), -infinity);
  EXPECT_EQ(read(mean(upload<double>({largest, largest}), exact)), largest);
  const auto x = upload<double>({largest, least, largest, least});
  EXPECT_EQ(read(dot(x, upload<double>({largest, 0.5, -largest, least}), exact)), least);
  EXPECT_EQ(read(norm_l2(upload<double>({3 * least, 4 * least}), exact)), 5 * least);
  EXPECT_EQ(read(norm_l2(upload<double>({0x3p1020, 0x4p1020}), exact)), 0x5p1020);
  // These have the root 2^53 + 1, a tie that the least square breaks.
  Reals legs{0x1p53, 0x1p27, 1, 0};
  EXPECT_EQ(read(norm_l2(upload(legs), exact)), 0x1p53);
  legs.back() = least;
  EXPECT_EQ(read(norm_l2(upload(legs), exact)), 0x1p53 + 2);
}

TEST_P(ExactSums, ZerosAndNaNsHaveOneForm) {
  EXPECT_EQ(digits(total({-0.0, -0.0})), "0x0p+0");
  EXPECT_EQ(digits(read(mean(upload<double>({-least, 0, 0}), exact))), "-0x0p+0");
  const auto x = upload<double>({infinity, -infinity, -std::nan("7")});
  for (const auto& part : {x.slice(0, 0, 0), x.slice(0, 0, 2), x.slice(0, 2)}) {
    const auto [wide, narrow, half, brain] =
        read(mean(part, exact), mean<float>(part, exact), mean<float16>(part, exact),
             mean<bfloat16>(part, exact));
    EXPECT_EQ(std::bit_cast<std::uint64_t>(wide), 0x7ff8'0000'0000'0000U);
    EXPECT_EQ(std::bit_cast<std::uint32_t>(narrow), 0x7fc0'0000U);
    EXPECT_EQ(std::bit_cast<std::uint16_t>(half), 0x7e00);
    EXPECT_EQ(std::bit_cast<std::uint16_t>(brain), 0x7fc0);
  }
  EXPECT_TRUE(std::isnan(read(dot(x.slice(0, 0, 1), 0.0, exact))));
}

TEST_P(ExactSums, IntegerResultsRoundOnceAndSaturate) {
  const auto as_int = [this](const Reals& values) { return read(sum<int>(upload(values), exact)); };
  EXPECT_EQ(as_int({2, 0.5}), 2);
  EXPECT_EQ(as_int({-2, -0.5, -least}), -3);
  EXPECT_EQ(as_int({largest, largest}), INT32_MAX);
  EXPECT_EQ(as_int({1, -infinity}), INT32_MIN);
  EXPECT_EQ(as_int({1, NAN}), 0);
  EXPECT_EQ(read(sum<std::int64_t>(upload<double>({0x1p62, 1}), exact)), (1LL << 62) + 1);
}

TEST_P(ExactSums, IntegersAndMixedOperands) {
  const auto i = upload<int>({INT32_MAX, 1 - INT32_MAX});
  EXPECT_EQ(read(sum(i, exact), norm_l1<int>(i, exact, scale(2))), std::tuple(1, (1 << 30) - 1));
  EXPECT_EQ(std::bit_cast<std::uint64_t>(read(mean(i.slice(0, 0, 0), exact))),
            0x7ff8'0000'0000'0000U);
  const auto above_tie = upload<std::int64_t>({1LL << 62, 1LL << 54, 1});
  EXPECT_EQ(read(cast<double>(sum<bfloat16>(above_tie, exact))), 0x1p62 + 0x1p55);
  EXPECT_EQ(read(dot(i, upload<float>({0.1F, 0.1F}), exact)), double{0.1F});
  EXPECT_EQ(read(dot(upload<float>({3, -3}), upload<double>({1 + 0x1p-52, 1}), exact)), 0x3p-52);
}

TEST_P(ExactSums, FusesWithWhatIsInFrontAndWithOtherFolds) {
  const auto x = upload<float>({0x1p100F, 1.5F, -0x1p100F});
  const Counters cost = counted([&] {
    EXPECT_EQ(read(sum(2 * x, exact), argmin(x), mean(x, exact), max(x), dot(x, 4, exact)),
              std::tuple(3.0F, 2, 0.5F, 0x1p100F, 6.0F));
  });
  EXPECT_EQ(cost.passes(), 1);
  EXPECT_THAT(download(x / sum(x, exact) == 1), ElementsAre(false, true, false));
  const auto [kept, all] = read(copy_if(x, x < 2), sum(x, exact));
  EXPECT_EQ(std::tuple(kept.size(), all), std::tuple(2, 1.5F));
}

TEST_P(ExactSums, TheLongestLinesFit) {
  // Each of these is a few values, added 2^20 times over.
  const auto x = upload<double>({largest, 0x1.fffffffffffffp0, least});
  const auto many = x.reshape({3, 1}).broadcast_to({3, 1 << 20});
  EXPECT_EQ(download(mean(many, axis(1), exact)), download(x));
  Accumulator seen;
  seen.update(mean(many, axis(1), exact), dot(many, many, axis(1), exact));
  for (int doubling = 0; doubling < 42; ++doubling) seen.merge(seen);
  EXPECT_EQ(download(Expr<double>(seen.results()[0])), download(x));
  EXPECT_THAT(download(Expr<double>(seen.results()[1])),
              ElementsAre(infinity, 0x1.ffffffffffffep63, 0));
}

TEST_P(ExactSums, CutsAndMergesDoNotMatter) {
  for (int trial = 0; trial < 120 && !HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    const DType type = types[trial % 2];
    const bool flat = trial % 3 != 0;
    const Shape shape = flat ? Shape{1, 1, 300} : Shape{2, 3, 300};
    const auto x = lines(type, shape[0] * shape[1], 300);
    const auto y = lines(type, shape[0] * shape[1], 300);
    const AnyArray a = stored(joined(x), type).reshape(shape);
    const AnyArray b = stored(joined(y), type).reshape(shape);
    std::array<Accumulator, 3> parts;
    for (std::int64_t start = 0; start < 300;) {
      const auto end = std::min<std::int64_t>(start + std::array{0, 1, 7, 130}[random() % 4], 300);
      parts[random() % 3].update(questions(a.slice(2, start, end), b.slice(2, start, end),
                                           {.axis = flat ? Dims{0, 1, 2} : Dims{2}}));
      start = end;
    }
    parts[1].merge(parts[2]);
    parts[0].merge(parts[1]);
    expect_true(parts[0].results(), x, y);
  }
}

TEST_P(ExactSums, ABlockIsReadOnceWithNoWait) {
  const Stream stream(device);
  const auto x = upload<double>({1e300, 1, -1e300});
  Accumulator seen;
  for (int i = 0; i < 3; ++i) {
    const auto block = x.slice(0, i, i + 1);
    const Counters cost =
        counted([&] { seen.update(stream, sum(block, exact), norm_l2(block, exact), min(block)); });
    EXPECT_EQ(cost.passes(), 2);  // the second is over the digits
    EXPECT_EQ(cost.waits(), 0);
  }
  EXPECT_EQ((seen.read<double, double, double>()), std::tuple(1, read(norm_l2(x, exact)), -1e300));
  expect_error([&] { seen.update(sum(x), norm_l2(x, exact), min(x)); }, ErrorCode::invalid_argument,
               {"result 0", "options"});
}

TEST(ExactOption, IsRefusedWhereItCannotHold) {
  const auto x = iota<double>({3});
  expect_error([&] { (void)expression(Stat::var, std::array{AnyExpr(x)}, {.exact = true}); },
               ErrorCode::invalid_argument, {"var takes no exact", "norm_l2"});
  expect_error([&] { (void)sum(make_complex(x, x), exact); }, ErrorCode::type,
               {"sum: exact takes real data", "complex128"});
  expect_error([&] { (void)dot(x, iota({3}), exact); }, ErrorCode::type, {"int64 with floats"});
  expect_error([&] { (void)sum(x, exact, scale(1)); }, ErrorCode::invalid_argument,
               {"scale on floats"});
}

}  // namespace
}  // namespace lanefold::test
