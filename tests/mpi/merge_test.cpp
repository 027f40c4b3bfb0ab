#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "mpi/world.hpp"

namespace lanefold::test {
namespace {

using Results = std::vector<AnyExpr>;
using testing::ElementsAre;

constexpr std::int64_t length = 6000;

/// The same on every rank. The reals span twelve decades and cancel; the integers' extremes tie.
struct DataSet {
  DataSet() {
    std::mt19937_64 random(8);
    for (std::int64_t i = 0; i < length; ++i) {
      integers[i] = static_cast<std::int16_t>(random() % 41) - 20;
      const auto fraction = static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-63;
      reals[i] = i < length / 2 ? std::ldexp(fraction, static_cast<int>(random() % 40))
                                : fraction - reals[length - 1 - i];
    }
  }

  Array<double> reals{Device(), {length}};
  Array<std::int16_t> integers{Device(), {length}};
};

/// Each rank adds its share in two blocks, the second on its device.
template <class Ask>
Accumulator merged(const DataSet& data, const Ask& ask) {
  const auto x = own_share(data.reals);
  const auto n = own_share(data.integers);
  const std::int64_t cut = x.size() / 3;
  Accumulator own;
  own.update(ask(x.slice(0, 0, cut), n.slice(0, 0, cut)));
  own.update(ask(uploaded(x.slice(0, cut)), uploaded(n.slice(0, cut))));
  return mpi::merge(MPI_COMM_WORLD, own);
}

/// Results whose bits depend on neither the devices nor the split.
Results exact_questions(const View<double>& x, const View<std::int16_t>& n) {
  return {max(x),
          argmax(x),
          argmin_abs(x),
          argmin(x, mask(n > 18)),
          count_nonzero(x > 0),
          sum(n),
          var(n),
          argmax(n),
          zero_crossings(n),
          prod(n, mask(n == -1)),
          histogram(n, bins(7), range(-20, 20)).counts,
          histogram(x, bins({-1e9, -1, 0, 5}), mask(n > 0)).counts,
          zero_crossings(x, mask(n != 0)),
          sum(x, exact),
          norm_l2(x, exact),
          mean(cast<float>(x), mask(n > 0), exact)};
}

TEST(Merge, FindsTheTopOfAllRanksWithTiesByLowestIndex) {
  const DataSet data;
  const auto share = own_share(data.integers);
  Accumulator own;
  const auto [values, indices] = top_k(share, 1000);
  own.update(values, indices);
  std::vector<std::int64_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int64_t i) { return data.integers[i]; });
  order.resize(1000);
  const Results all = mpi::merge(MPI_COMM_WORLD, own).results();
  EXPECT_EQ(download(Expr<std::int64_t>(all[1])), order);
  EXPECT_EQ(download(Expr<std::int16_t>(all[0])).back(), data.integers[order.back()]);
}

TEST(Merge, OneDataSetGivesTheBitsOfOneProcess) {
  const DataSet data;
  const Results all = merged(data, exact_questions).results();
  EXPECT_EQ(bits_of(all), bits_of(exact_questions(data.reals, data.integers)));
  EXPECT_EQ(all.front().device(), Device());
}

TEST(Merge, RoundedResultsAreCloseAndTheSameOnEveryRank) {
  const DataSet data;
  const auto ask = [](const View<double>& x, const View<std::int16_t>& n) {
    return Results{norm_l1(x),
                   norm_l2(x),
                   stddev(x),
                   mean(x * x, mask(n > 0)),
                   mean(x * x, weights(abs(n))),
                   var(x, weights(abs(n)))};
  };
  const Results all = merged(data, ask).results();
  const std::vector<AnyArray> got = read(all);
  const std::vector<AnyArray> want = read(ask(data.reals, data.integers));
  for (std::size_t i = 0; i < want.size(); ++i)
    EXPECT_NEAR(got[i].item() / want[i].item(), 1, 1e-14) << i;
  for (const std::string& bits : bits_of(all)) EXPECT_EQ(bits, of_first_rank(bits));
}

TEST(Merge, RanksExtendTheLinesAlongAnAxis) {
  const View<std::int16_t> whole = DataSet().integers.reshape({-1, 50});
  const auto ask = [](const View<std::int16_t>& n) {
    return Results{mean(n, axis(0)), argmin(n, axis(0), keepdims), zero_crossings(n, axis(0))};
  };
  Accumulator own;
  own.update(ask(uploaded(own_share(whole))));
  EXPECT_EQ(bits_of(mpi::merge(MPI_COMM_WORLD, own).results()), bits_of(ask(whole)));
}

template <class Report>
void expect_same_report(const Report& got, const Report& want) {
  std::vector<Number> wanted;
  want.for_each_field([&](std::string_view, const Number& value) { wanted.push_back(value); });
  auto next = wanted.begin();
  got.for_each_field([&](std::string_view field, const Number& value) {
    const double expected = *next++;
    EXPECT_NEAR(value, expected, value.is_integer() ? 0 : 1e-13 * std::abs(expected)) << field;
  });
}

TEST(Merge, ReportsHaveGlobalIndices) {
  const Array<float> want = eval(cast<float>(DataSet().integers));
  const Array<float> got = eval(want + 0);
  got[length - 900] += 1;
  got[length - 2] = 99;
  Accumulator compared;
  compared.update_comparison(own_share(want), own_share(got), 0.5);
  const Comparison comparison = mpi::merge(MPI_COMM_WORLD, compared).comparison();
  EXPECT_EQ(comparison.first_mismatch(), length - 900);
  expect_same_report(comparison, compare(want, got, 0.5));

  got[length / 2] = std::numeric_limits<float>::quiet_NaN();
  Accumulator described;
  described.update_description(uploaded(own_share(got)));
  const Description description = mpi::merge(MPI_COMM_WORLD, described).description();
  EXPECT_EQ(description.argmax(), length - 2);
  expect_same_report(description, describe(got));
}

TEST(Merge, EverySeamIsCrossedAndIndicesPassThirtyTwoBits) {
  Accumulator own;
  own.update(zero_crossings(full({1}, own_rank() % 2 == 0 ? 1 : -1)));
  EXPECT_EQ(mpi::merge(MPI_COMM_WORLD, own).read<std::int64_t>(), rank_count() - 1);

  Accumulator doubled;
  doubled.update(argmax(full({1}, 0)));
  for (int i = 0; i < 33; ++i) doubled.merge(doubled);
  doubled.update(argmax(full({1}, own_rank() + 1)));
  EXPECT_EQ(mpi::merge(MPI_COMM_WORLD, doubled).read<std::int64_t>(),
            rank_count() * ((std::int64_t{1} << 33) + 1) - 1);
}

TEST(Merge, RanksWithNothingAddNothingAndGetTheResult) {
  const std::vector<int> values{3, -8, 9};
  for (int holder = 0; holder < rank_count(); ++holder) {
    const auto block = view(values).slice(0, 0, own_rank() == holder ? 3 : 0);
    Accumulator own;
    if (own_rank() == holder || own_rank() % 2 == 1) own.update(min(block), argmax(block));
    EXPECT_EQ((mpi::merge(MPI_COMM_WORLD, own).read<int, std::int64_t>()), std::tuple(-8, 2));
  }
}

TEST(Merge, NothingAnywhereIsAsInOneProcess) {
  expect_error([] { (void)mpi::merge(MPI_COMM_WORLD, {}).results(); }, ErrorCode::invalid_argument,
               {"holds nothing yet"});
  Accumulator own;
  if (own_rank() == rank_count() - 1) own.update(sum(iota({0})), max(iota({0})));
  const Results all = mpi::merge(MPI_COMM_WORLD, own).results();
  EXPECT_EQ(read(all[0]).item().as<int>(), 0);
  expect_error([&] { read(all[1]); }, ErrorCode::shape, {"max", "no elements"});
}

// Each rank has elements for other results, so the merged state is longer than that of any rank.
TEST(Merge, AResultMayBeEmptyWhereAnotherIsNot) {
  Results asked;
  for (int i = 0; i < 40; ++i) {
    const auto x = iota({i % rank_count() == own_rank() ? i + 1 : 0, 20});
    asked.push_back(argmax(x, mask(x >= 0), axis(0)));
  }
  Accumulator own;
  own.update(asked);
  const std::vector<AnyArray> all = read(mpi::merge(MPI_COMM_WORLD, own).results());
  for (int i = 0; i < 40; ++i) EXPECT_THAT(download(Array<std::int64_t>(all[i])), testing::Each(i));
}

TEST(Merge, TheOrderIsThatOfTheCommunicator) {
  MPI_Comm backwards = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -own_rank(), &backwards);
  Accumulator own;
  own.update(argmin(full({2}, own_rank())));
  EXPECT_EQ(mpi::merge(backwards, own).read<std::int64_t>(), 2 * (rank_count() - 1));
  MPI_Comm_free(&backwards);
}

TEST(Merge, BothAccumulatorsTakeMoreBlocks) {
  const auto x = uploaded(eval(full<int>({3, 2}, 1)));
  Accumulator own;
  own.update(sum(x, axis(0)));
  Accumulator all = mpi::merge(MPI_COMM_WORLD, own);
  all.merge(own);
  all.update(sum(x, axis(0)));
  const int each = 3 * rank_count() + 6;
  EXPECT_THAT(download(Expr<std::int64_t>(all.results()[0])), ElementsAre(each, each));
  EXPECT_THAT(download(Expr<std::int64_t>(own.results()[0])), ElementsAre(3, 3));
}

}  // namespace
}  // namespace lanefold::test
