#include <complex>
#include <limits>

#include "mpi/world.hpp"

namespace lanefold::test {
namespace {

constexpr std::int64_t length = 600;

Array<std::int16_t> numbers() {
  return eval(cast<std::int16_t>((iota({length}) * 7919 & 255) - 99));
}

/// Expects that this rank's scan from its offset is its share of the scan of everything.
template <class Result = void, class T>
void expect_global_scan(const View<T>& whole, Op op, const Device& device = {}) {
  const auto want = read(inclusive_scan<Result>(whole, op));
  const auto x = own_share(whole);
  const auto [before, total] = mpi::offset<Result>(MPI_COMM_WORLD, copy_to(device, x), op);
  EXPECT_EQ(total, want[length - 1]) << name(op);
  EXPECT_EQ(download(inclusive_scan<Result>(x, before, op)), download(own_share(want))) << name(op);
}

TEST(Offset, EachOperatorContinuesTheScanOfTheEarlierRanks) {
  const Array<std::int16_t> x = numbers();
  for (const Op op : {Op::add, Op::minimum, Op::maximum}) expect_global_scan(x, op);
  expect_global_scan(eval(x | 1), Op::mul, own_device());
}

TEST(Offset, IntegersWrapAsInAScan) {
  expect_global_scan<std::int8_t>(numbers(), Op::add);
  expect_global_scan(eval(full({length}, std::numeric_limits<std::int64_t>::max())), Op::add);
}

TEST(Offset, TotalsMayLeaveTheRangeOnTheWay) {
  const auto total_of = [](const Expr<double>& values, Op op) {
    return std::get<1>(mpi::offset(MPI_COMM_WORLD, own_share(View<double>(eval(values))), op));
  };
  const auto early = iota({length}) < length / 2;
  const auto first = iota({length}) == 0;
  EXPECT_EQ(total_of(where(first, 0.0, where(early, 0x1p1023, -0x1p1023)), Op::add), -0x1p1023);
  EXPECT_EQ(total_of(where(first, 1.0, where(early, 0x1p-6, -0x1p6)), Op::mul), 0x1p6);
  EXPECT_EQ(total_of(where(first, 0.0, 0x1p6), Op::mul), 0);
}

TEST(Offset, PairsAreAdded) {
  const auto x = cast<float>(numbers());
  expect_global_scan(eval(make_complex(x, x * x)), Op::add);
}

TEST(Offset, FloatsAreCarriedInFloat64) {
  std::vector<float> x{1};
  if (own_rank() == 0) x.push_back(0x1p30F);
  if (own_rank() == rank_count() - 1) x.push_back(-0x1p30F);
  EXPECT_EQ(std::get<1>(mpi::offset(MPI_COMM_WORLD, view(x))), rank_count());
}

TEST(Offset, ATestGivesThePlaceOfASelection) {
  const Array<std::int16_t> whole = numbers();
  const Array<std::int16_t> want = read(copy_if(whole, whole > 50));
  const auto x = own_share(whole);
  const Stream stream(own_device());
  const auto [before, total] = mpi::offset(MPI_COMM_WORLD, stream, uploaded(x) > 50);
  const Array<std::int16_t> kept = read(copy_if(x, x > 50));
  EXPECT_EQ(total, want.size());
  EXPECT_EQ(download(kept), download(want.slice(0, before, before + kept.size())));
}

TEST(Offset, AnAxisGivesEachLineItsOwn) {
  const View<std::int16_t> whole = eval(numbers() | 1).reshape({-1, 4});
  const auto x = own_share(whole);
  for (const Op op : {Op::add, Op::mul}) {
    const auto want = read(inclusive_scan(whole, op, axis(0)));
    const auto [before, total] = mpi::offset(MPI_COMM_WORLD, x, op, axis(-2));
    const auto own = inclusive_scan(x, op, axis(0));
    EXPECT_EQ(download(op == Op::add ? before + own : before * own), download(own_share(want)));
    EXPECT_EQ(total.shape(), Shape(1, 4));
    EXPECT_EQ(download(total), download(want.slice(0, -1)));
  }
  EXPECT_EQ(std::get<0>(mpi::offset(MPI_COMM_WORLD, iota({3}), axis(0))).shape(), Shape(1));
}

TEST(Offset, AScalarIsItsOwnTotalAndItsTypeMayBeKnownLate) {
  const auto [before, total] = mpi::offset(MPI_COMM_WORLD, AnyExpr(Number(5)));
  EXPECT_EQ(before.item().as<int>(), 5 * own_rank());
  EXPECT_EQ(total.item().as<int>(), 5 * rank_count());
}

}  // namespace
}  // namespace lanefold::test
