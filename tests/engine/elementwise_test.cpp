// Element-wise results, layouts and graph sizes. The Python tests compare each operation and type
// with NumPy.
#include <cmath>
#include <limits>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::uint8_t;
using testing::Each;
using testing::ElementsAre;
constexpr double inf = std::numeric_limits<double>::infinity();

template <class T>
Expr<T> some();
template <class E, class T>
constexpr bool gives = std::is_same_v<E, Expr<T>>;
static_assert(gives<decltype(2.5 * some<float>()), float>);
static_assert(gives<decltype(2.5 * some<int16_t>()), double>);
static_assert(gives<decltype(some<int8_t>() + some<uint8_t>()), int16_t>);
static_assert(gives<decltype(some<float16>() + some<bfloat16>()), float>);
static_assert(gives<decltype(sin(some<uint8_t>())), float>);
static_assert(gives<decltype(abs_diff(some<int16_t>(), 1)), std::uint16_t>);
static_assert(std::is_same_v<decltype(sum(some<float>()) / 2), Scalar<float>>);
static_assert(!std::is_constructible_v<bool, Expr<bool>>);

template <class T>
concept Viewable = requires {
  view(std::declval<T>());
};
static_assert(Viewable<std::vector<float>&> && !Viewable<std::vector<float>>);
template <class A, class B>
concept Storable = requires(A a, B b) {
  into(a, b);
};
static_assert(Storable<View<float>, Expr<int>> && !Storable<View<int>, Expr<float>> &&
              !Storable<View<const float>, Expr<float>>);

LANEFOLD_DEVICE_SUITE(Elementwise);

TEST_P(Elementwise, EveryLayoutIsWrittenExactly) {
  for (const DType type :
       {DType::uint8, DType::float16, DType::float32, DType::complex64, DType::cint64}) {
    for (const std::int64_t n : edge_lengths()) {
      const AnyArray flat = random_array(type, n, 4);
      std::vector<Value> want = values_of(flat);
      for (std::size_t i = 0; i < want.size(); i += 3) want[i] = 0;
      for (const Arrangement arrangement : all_arrangements) {
        if (arrangement >= Arrangement::pitched && n % (7 * 16) != 0 && device != Device())
          continue;
        const AnyArray x = arrange(device, flat, arrangement).view;
        const Placed y = arrange(device, random_array(type, n, 5), arrangement);
        run(into(y.view, where(fmod(iota<float>(x.shape()), 3) == 0, 0, x)));
        ASSERT_TRUE(values_of(y.view) == want)
            << name(type) << n << " " << static_cast<int>(arrangement);
        run(into(y.view, AnyExpr(filler, type)));
        ASSERT_TRUE(values_of(y.whole) == std::vector<Value>(y.whole.size(), filler));
      }
    }
  }
}

TEST_P(Elementwise, NarrowTargetsMayStartAtAnyElement) {
  constexpr int64_t width = 4992;
  constexpr int64_t pitch = width + 11;
  for (const DType type : {DType::uint8, DType::int16, DType::cint16}) {
    for (const int64_t rows : {1, 5}) {
      const AnyArray source = random_array(type, rows * width, 1);
      const std::vector<Value> written = values_of(source);
      for (int64_t start = 0; start < 9; ++start) {
        const AnyArray before = random_array(type, rows * pitch, 2);
        std::vector<Value> want = values_of(before);
        for (int64_t i = 0; i < source.size(); ++i)
          want[i / width * pitch + start + i % width] = written[i];
        const AnyArray whole = copy_to(device, before);
        const AnyArray target = whole.reshape({rows, pitch}).slice(1, start, start + width);
        const AnyArray other = copy_to(device, source).reshape({rows, width});
        const std::vector<Value> replaced = values_of(target);
        run(into(target, other), into(other, target));
        ASSERT_TRUE(values_of(other) == replaced) << name(type) << " from " << start;
        ASSERT_TRUE(values_of(whole) == want) << name(type) << ", " << rows << " from " << start;
      }
    }
  }
}

TEST_P(Elementwise, LargeOutputsAreWhole) {
  const Array<int32_t> x(device, {10'000'003});
  for (const auto& part : {x.slice(0, 1), x.slice(0, 4), x.slice(0, 0)}) {
    run(into(part, iota<int32_t>(part.shape()) * 3));
    EXPECT_TRUE(read(all(part == iota(part.shape()) * 3)));
  }
}

TEST_P(Elementwise, BroadcastsIntoSeveralOutputsInOnePass) {
  const auto row = upload<int16_t>({1, 2, 3});
  const auto column = upload<float>({10, 20}).reshape({2, 1});
  const Array<double> sums(device, {2, 3});
  const Array<uint8_t> tests(device, {2, 3});
  EXPECT_EQ(
      counted([&] { run(into(sums, row + column), into(tests, row * column > 20)); }).passes(), 1);
  EXPECT_THAT(download(sums), ElementsAre(11, 12, 13, 21, 22, 23));
  EXPECT_THAT(download(tests), ElementsAre(0, 0, 1, 0, 1, 1));
}

TEST_P(Elementwise, FusionDoesNotContract) {
  const auto x = upload<float>({1 + 0x1p-12F});
  EXPECT_THAT(download(x * x - 1), ElementsAre(0x1p-11F));
  EXPECT_THAT(download(fma(x, x, -1)), ElementsAre(0x1p-11F + 0x1p-24F));
  EXPECT_THAT(download(x * 0x1p-137F), ElementsAre(0x1p-137F + 0x1p-149F));
}

TEST_P(Elementwise, ReversedAndStridedViews) {
  const auto v = eval(default_stream(device), iota<double>({300'000})).slice(0, {}, {}, -3);
  EXPECT_EQ(v.size(), 100'000);
  EXPECT_EQ(read(sum(v), argmax(v)), std::tuple(15000050000, 0));
  const std::vector<double> shifted = download(v - 0.5);
  EXPECT_EQ(std::pair(shifted.front(), shifted.back()), std::pair(299998.5, 1.5));
}

TEST_P(Elementwise, ScalarsAreNotCompiledIn) {
  const auto x = upload<double>({1, 2, 4});
  EXPECT_THAT(download(x * 2), ElementsAre(2, 4, 8));
  const Counters used = counted([&] {
    for (const double s : {3., 1 + 0x1p-40, inf})
      EXPECT_THAT(download(x * s), ElementsAre(s, 2 * s, 4 * s));
    EXPECT_THAT(download(x.slice(0, 0, 2) * 5), ElementsAre(5, 10));
  });
  EXPECT_EQ(used.compilations(), 0);
}

TEST_P(Elementwise, SimplePowersAreThoseOfC) {
  const std::vector<double> bases{0., -0., inf, -inf, 2.25, -4, 0x1p-1074, 0x1p600, std::nan("")};
  const auto x = upload(bases);
  for (const double power : {2., 0.5, -1.}) {
    EXPECT_THAT(explain(pow(x, power)), testing::Not(testing::HasSubstr("pow")));
    const std::vector<double> got = download(pow(x, power));
    for (std::size_t i = 0; i < bases.size(); ++i) {
      const double want = std::pow(bases[i], power);
      EXPECT_TRUE(std::isnan(want) ? std::isnan(got[i])
                                   : got[i] == want && std::signbit(got[i]) == std::signbit(want))
          << bases[i] << " to the power " << power << " is not " << got[i];
    }
  }
}

TEST_P(Elementwise, ManyArraysAreSplit) {
  Expr<float> total = upload(std::vector<float>(10, 1));
  for (int k = 2; k <= 600; ++k) total = total + upload(std::vector<float>(10, k));
  EXPECT_THAT(download(total), Each(180300));
}

TEST_P(Elementwise, LongChainsAreSplit) {
  const auto zeros = upload(std::vector<float>(10));
  Expr<float> y = zeros;
  Scalar<std::int64_t> s = count_nonzero(zeros);
  Scalar<float> m = mean(zeros);
  for (int step = 0; step < 100'000; ++step) y = y + 1;
  for (int step = 0; step < 2000; ++step) s = s + 1;
  for (int step = 0; step < 50; ++step) m = mean(zeros + m) + 1;
  EXPECT_THAT(download(y), Each(100'000));
  EXPECT_EQ(read(s), 2000);
  EXPECT_EQ(read(m), 50);
}

TEST_P(Elementwise, SharedOperandsCountOnce) {
  Expr<int32_t> y = upload<int32_t>({1, -1});
  for (int step = 0; step < 30; ++step) y = y + y;
  EXPECT_EQ(counted([&] { EXPECT_THAT(download(y), ElementsAre(1 << 30, -(1 << 30))); }).passes(),
            1);
}

TEST_P(Elementwise, NothingTraps) {
  const auto above = upload<int32_t>({7, INT32_MIN, 9});
  const auto below = upload<int32_t>({0, -1, 3});
  EXPECT_THAT(download(above / below), ElementsAre(inf, 0x1p31, 3));
  for (const auto& rest : {fmod(above, below), remainder(above, below), mod(above, below)})
    EXPECT_THAT(download(rest), ElementsAre(0, 0, 0));
  EXPECT_THAT(download(cast<int8_t>(upload<double>({std::nan(""), inf, -129, -1.9}))),
              ElementsAre(0, 127, -128, -1));
  EXPECT_THAT(download(upload<int8_t>({127, -128}) + 1), ElementsAre(-128, -127));
  EXPECT_THAT(download(-8 >> upload<int8_t>({1, 8, -1})), ElementsAre(-4, -1, -1));
}

TEST_P(Elementwise, SaturateCastRoundsToEven) {
  const auto x = upload<int32_t>({1, 3, 5, -1, -3, 1000, INT32_MIN});
  EXPECT_THAT(download(saturate_cast<int8_t>(x, scale(1))), ElementsAre(0, 2, 2, 0, -2, 127, -128));
  EXPECT_THAT(download(saturate_cast<uint8_t>(x, scale(-6))),
              ElementsAre(64, 192, 255, 0, 0, 255, 0));
  EXPECT_THAT(download(saturate_cast<int8_t>(x / 2)), ElementsAre(0, 2, 2, 0, -2, 127, -128));
}

TEST_P(Elementwise, PlainIntegersGoByValueOnlyInTests) {
  const auto x = upload<uint8_t>({0, 255});
  EXPECT_EQ(read(all(x < 300), all(x > -1), any(x == 256)), std::tuple(true, true, false));
  EXPECT_THAT(download(clip(x, -5, 100)), ElementsAre(0, 100));
  expect_error([&] { x + 300; }, ErrorCode::out_of_range, {"add", "300", "uint8"});
}

TEST_P(Elementwise, MistakesAreNamed) {
  const AnyArray x = upload<float>({1, 2, 3, 4});
  const AnyArray whole(device, DType::int32, {4});
  expect_error([&] { x + iota({3}); }, ErrorCode::shape, {"add", "(4,)", "(3,)"});
  expect_error([&] { x & 1; }, ErrorCode::type, {"bitwise_and", "float32"});
  expect_error([&] { run(into(whole, x)); }, ErrorCode::type, {"float32", "int32"});
  expect_error(
      [&] {
        run(into(x.broadcast_to({2, 4}), 1));
      },
      ErrorCode::invalid_argument, {"read-only"});
  expect_error([&] { (void)x.slice(1, 0); }, ErrorCode::shape, {"slice", "axis 1", "rank 1"});
  expect_error(
      [&] {
        (void)x.reshape({2, 2}).transpose().reshape({4});
      },
      ErrorCode::shape, {"without a copy"});
  expect_error(
      [&] {
        AnyArray(device, DType::float32, {1LL << 40, 1LL << 40});
      },
      ErrorCode::shape, {"too large"});
  expect_error([&] { AnyArray(device, DType::float32, {1LL << 55}); }, ErrorCode::out_of_memory,
               {device.name()});
  EXPECT_EQ(read(sum(x)).item(), 10);
  if (device == Device()) return;
  expect_error([&] { x + read(x); }, ErrorCode::device_mismatch, {"cpu", device.name()});
  expect_error([&] { read(Stream(Device()), x); }, ErrorCode::device_mismatch, {"stream"});
}

TEST_P(Elementwise, NarrowIntegersWrapBeforeTheyAreWidened) {
  const auto check = [this]<class T>(T lowest) {
    const auto x = upload(std::vector<T>(5000, lowest));
    const auto y = x * 1 + (x - x);
    const auto [a, b, c, d, e] =
        read(sum(abs(y)), sum(-y), sum(~y + 1), sum((x - x) - y), sum(cast<float>(abs(x))));
    for (const std::int64_t total : {a, b, c, d, static_cast<std::int64_t>(e)})
      EXPECT_EQ(total, 5000 * std::int64_t{lowest});
  };
  check(std::int8_t{-128});
  check(std::int16_t{-32768});
}

}  // namespace
}  // namespace lanefold::test
