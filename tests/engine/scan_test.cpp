#include <cmath>
#include <numeric>
#include <thread>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int32_t;
using std::int64_t;
using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(Scans);

std::vector<int64_t> lengths() {
  std::vector<int64_t> all = edge_lengths();
  // A CPU's chunks, and the levels of a GPU's look back.
  all.insert(all.end(), {0, 4095, 4096, 16383, 16384, 16385, 11263, 11264, 11265, 161 * 11264 + 1});
  return all;
}

template <class T, class Combine>
void check_operator(const Device& device, Op op, const Combine& combine) {
  for (const int64_t n : lengths()) {
    const AnyArray noise = random_array(dtype_of<T>, n, 11);
    // Odd factors keep a product from vanishing, and halves keep float sums exact.
    const Array<T> flat(eval(std::is_integral_v<T> ? cast(cast<int64_t>(noise) | 1, dtype_of<T>)
                                                   : rint(noise * 2) / 2));
    const std::vector<T> terms = download(flat);
    std::vector<T> inclusive(terms.size());
    std::vector<T> exclusive(terms.size());
    std::inclusive_scan(terms.begin(), terms.end(), inclusive.begin(), combine);
    std::exclusive_scan(terms.begin(), terms.end(), exclusive.begin(), T{1}, combine);
    for (const Arrangement arrangement : all_arrangements) {
      if (arrangement != Arrangement::contiguous && (n != 7 * 16 * 700 || op != Op::add)) continue;
      const View<T> x(arrange(device, flat, arrangement).view);
      ASSERT_TRUE(download(inclusive_scan<T>(x, op)) == inclusive) << n << " " << name(op);
      ASSERT_TRUE(download(exclusive_scan<T>(x, 1, op)) == exclusive) << n << " " << name(op);
    }
  }
}

template <class T>
void check_type(const Device& device) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  check_operator<T>(device, Op::add,
                    [](T a, T b) { return static_cast<T>(Wrapping(a) + Wrapping(b)); });
  check_operator<T>(device, Op::minimum, [](T a, T b) { return std::min(a, b); });
  check_operator<T>(device, Op::maximum, [](T a, T b) { return std::max(a, b); });
  if (std::is_floating_point_v<T>) return;
  check_operator<T>(device, Op::mul,
                    [](T a, T b) { return static_cast<T>(Wrapping(a) * Wrapping(b)); });
}

TEST_P(Scans, MatchTheStandardsInt8) { check_type<std::int8_t>(device); }
TEST_P(Scans, MatchTheStandardsUint16) { check_type<std::uint16_t>(device); }
TEST_P(Scans, MatchTheStandardsInt32) { check_type<int32_t>(device); }
TEST_P(Scans, MatchTheStandardsUint64) { check_type<std::uint64_t>(device); }
TEST_P(Scans, MatchTheStandardsFloat32) { check_type<float>(device); }
TEST_P(Scans, MatchTheStandardsFloat64) { check_type<double>(device); }

TEST_P(Scans, Float32KeepsSmallTerms) {
  const auto ones = eval(default_stream(device), full({20'000'000}, 1.F));
  const auto counted_up = eval(inclusive_scan(ones));
  EXPECT_TRUE(read(all(counted_up == cast<float>(iota({20'000'000}) + 1))));
  run(into(ones.select(0, 0), 16777216));
  const auto sums = eval(inclusive_scan(ones.slice(0, 0, 1001)));
  EXPECT_EQ(std::pair(sums.select(0, 500).item(), sums.select(0, 1000).item()),
            std::pair(16777716.F, 16778216.F));
}

TEST_P(Scans, OutputsTooLargeForTheCacheMayBeUnaligned) {
  const int64_t n = (1 << 23) + 5;
  for (const DType type : {DType::int32, DType::float32, DType::float64}) {
    const AnyArray guarded = eval(default_stream(device), cast(full({n + 2}, -7), type));
    const AnyArray out = guarded.slice(0, 1, -1);
    run(into(out, exclusive_scan(cast(full({n}, 1), type), 0)));
    EXPECT_EQ(read(count_nonzero(out != iota({n}))).item(), 0) << name(type);
    EXPECT_EQ(read(count_nonzero(guarded == -7)).item(), 2) << name(type);
  }
}

TEST_P(Scans, APlainInitDoesNotNarrow) {
  EXPECT_THAT(download(exclusive_scan(upload<int64_t>({5000000000, 1, 2}), 0)),
              ElementsAre(0, 5000000000, 5000000001));
  EXPECT_THAT(download(exclusive_scan(upload<double>({0.5, 0.25, 0.125}), 0)),
              ElementsAre(0, 0.5, 0.75));
  EXPECT_THAT(download(inclusive_scan(upload<std::uint8_t>({200, 200}), 0.5)),
              ElementsAre(200.5, 400.5));
}

TEST_P(Scans, IntegersOfMixedSignMayAskForAnInteger) {
  EXPECT_THAT(download(exclusive_scan<int>(upload<std::uint8_t>({200, 200}), Scalar<int>(-1))),
              ElementsAre(-1, 199));
}

TEST_P(Scans, ANarrowTargetWrapsTermsThatWereFloats) {
  const Array<int32_t> out(device, {1});
  run(into(out, inclusive_scan(cast<int64_t>(upload<float>({0x1p32F + 1024})))));
  EXPECT_EQ(out.item(), 1024);
}

TEST_P(Scans, ProductsNansAndPairs) {
  EXPECT_THAT(download(inclusive_scan(upload<float>({0x1p100, 0x1p-100, 0x1p-100, 3}), Op::mul)),
              ElementsAre(0x1p100, 1, 0x1p-100, 0x3p-100));
  EXPECT_THAT(download(isnan(inclusive_scan(upload<float>({1, NAN, 2}), Op::maximum))),
              ElementsAre(false, true, true));
  const auto pairs = upload<cint16>({{1, 2}, {3, 4}});
  EXPECT_THAT(download(exclusive_scan(pairs, 1)), ElementsAre(cint64{1, 0}, cint64{2, 2}));
  expect_error([&] { inclusive_scan(pairs, Op::mul); }, ErrorCode::type,
               {"inclusive_scan", "cint64"});
  expect_error([&] { inclusive_scan(pairs, Op::sub); }, ErrorCode::invalid_argument, {"sub"});
  expect_error([&] { exclusive_scan(pairs, pairs); }, ErrorCode::shape, {"init", "(2,)"});
}

TEST_P(Scans, InPlaceWithTheTotalInOnePass) {
  const int64_t n = 300'001;
  const auto x = eval(default_stream(device), full({n}, 3));
  const Array<int64_t> total(device, {});
  const Plan plan = compile(into(x, exclusive_scan(x, 0)), into(total, sum(x)));
  EXPECT_LT(plan.scratch_bytes(), n * sizeof(int32_t) / 100);
  EXPECT_EQ(counted([&] { plan.run(); }).passes(), 1);
  EXPECT_EQ(total.item(), 3 * n);
  EXPECT_TRUE(read(all(x == 3 * iota({n}))));
}

TEST_P(Scans, AreOperands) {
  const auto x = upload<int32_t>({3, -5, 4, -1});
  const auto running = inclusive_scan(x);
  EXPECT_EQ(read(max(running), zero_crossings(running)), std::tuple(3, 2));
  EXPECT_THAT(download(inclusive_scan(running * 2, sum(x) + 1)), ElementsAre(8, 4, 8, 10));
  const auto rows = read(copy_if(iota({4, 2}), running > 1));
  EXPECT_THAT(download(rows), ElementsAre(0, 1, 4, 5));
  run(into(x.slice(0, {}, {}, -1), running));
  EXPECT_THAT(download(x), ElementsAre(1, 2, -2, 3));
}

TEST_P(Scans, SlowStreamsAtOnceGiveTheSameBits) {
  const auto x = eval(default_stream(device), sin(iota<double>({20'000'003})));
  const auto want = eval(inclusive_scan(x));
  std::array<int64_t, 4> wrong{};
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int64_t& own : wrong) {
    threads.emplace_back([&] {
      for (int round = 0; round < 3; ++round) own += read(count_nonzero(inclusive_scan(x) != want));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(wrong, testing::Each(0));
}

TEST_P(Scans, HugeLengthsAreCountedIn64Bits) {
  const int64_t n = (int64_t{1} << 32) + 5;
  const Array<std::uint8_t> x(device, {n});
  run(into(x, 0));
  run(into(x.select(0, 3), 1), into(x.select(0, n - 2), 9));
  const Array<std::uint8_t> values(device, {2});
  const Array<int64_t> places(device, {2});
  const Array<int64_t> count(device, {});
  const auto keep = x > 0;
  run(into(values, count, copy_if(x, keep)), into(places, count, nonzero(keep)));
  EXPECT_THAT(download(values), ElementsAre(1, 9));
  EXPECT_THAT(download(places), ElementsAre(3, n - 2));
  run(into(places, count, nonzero(!keep)));
  EXPECT_EQ(count.item(), n - 2);
  run(into(x, inclusive_scan(x)));
  EXPECT_EQ(read(sum(x), argmax(x)), std::tuple(n - 5 + 20, n - 2));
  default_stream(device).workspace().trim();
}

}  // namespace
}  // namespace lanefold::test
