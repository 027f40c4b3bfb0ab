#include "lanefold/algorithm.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>
#include <stdexcept>

#include "support/on_device.hpp"

// NOLINTBEGIN(performance-unnecessary-value-param): users' lambdas take their numbers by value.
namespace lanefold::test {
namespace {

namespace lf = lanefold;
using testing::ElementsAre;
using Ints = std::vector<int>;

/// Around the places where `par` lengthens its chunks, and the engine's tiles and chunks.
constexpr std::array lengths{0, 1, 2, 127, 128, 129, 255, 256, 257, 16383, 16384, 16385, 50001};

Ints numbers(int n) {
  Ints values(n);
  for (int i = 0; i < n; ++i) values[i] = static_cast<int>(i * 2654435761U >> 25) - 63;
  return values;
}

/// x -> scale x + shift. Composing these does not commute.
struct Affine {
  unsigned scale;
  unsigned shift;
  bool operator==(const Affine&) const = default;
};

Affine then(Affine a, Affine b) { return {a.scale * b.scale, a.shift * b.scale + b.shift}; }

/// Runs all seven on containers that `place` makes and `fetch` reads.
template <class Policy, class Place, class Fetch>
void expect_standard_results(const Policy& policy, const Place& place, const Fetch& fetch) {
  auto twice = traced([](auto x) { return x * 2; });
  auto apart = traced([](auto x, auto y) { return x - 3 * y; });
  for (const int n : lengths) {
    SCOPED_TRACE(n);
    const Ints values = numbers(n);
    const Ints reversed(values.rbegin(), values.rend());
    const auto x = place(values);
    const auto y = place(reversed);
    auto out = place(Ints(n));
    Ints want(n);
    const auto expect_output = [&](auto end) {
      EXPECT_EQ(end - out.begin(), n);
      EXPECT_EQ(fetch(out), want);
    };

    std::transform(values.begin(), values.end(), reversed.begin(), want.begin(), apart);
    expect_output(lf::transform(policy, x.begin(), x.end(), y.begin(), out.begin(), apart));
    EXPECT_EQ(lf::transform_reduce(policy, x.begin(), x.end(), y.begin(), 5, std::plus<>(), apart),
              std::reduce(want.begin(), want.end(), 5));
    std::transform(values.begin(), values.end(), want.begin(), twice);
    expect_output(lf::transform(policy, x.begin(), x.end(), out.begin(), twice));
    EXPECT_EQ(lf::transform_reduce(policy, x.begin(), x.end(), 5, std::plus<>(), twice),
              std::reduce(want.begin(), want.end(), 5));
    EXPECT_EQ(lf::transform_reduce(policy, x.begin(), x.end(), y.begin(), 5),
              std::inner_product(values.begin(), values.end(), reversed.begin(), 5));
    EXPECT_EQ(lf::reduce(policy, x.begin(), x.end()), std::reduce(values.begin(), values.end()));

    for (int& each : want) each += 1;
    lf::for_each(policy, out.begin(), out.end(), traced([](auto& each) { each = each + 1; }));
    EXPECT_EQ(fetch(out), want);

    std::inclusive_scan(values.begin(), values.end(), want.begin());
    expect_output(lf::inclusive_scan(policy, x.begin(), x.end(), out.begin()));
    std::inclusive_scan(values.begin(), values.end(), want.begin(), std::plus<>(), 7);
    expect_output(lf::inclusive_scan(policy, x.begin(), x.end(), out.begin(), std::plus<>(), 7));
    std::exclusive_scan(values.begin(), values.end(), want.begin(), 7);
    expect_output(lf::exclusive_scan(policy, x.begin(), x.end(), out.begin(), 7));
    out = place(values);
    expect_output(lf::exclusive_scan(policy, out.begin(), out.end(), out.begin(), 7));

    for (const int bound : {-100, 0, 100}) {  // keeps all, some and none
      auto above = traced([bound](auto each) { return each > bound; });
      want = fetch(out);
      const auto count =
          std::copy_if(values.begin(), values.end(), want.begin(), above) - want.begin();
      EXPECT_EQ(lf::copy_if(policy, x.begin(), x.end(), out.begin(), above) - out.begin(), count);
      EXPECT_EQ(fetch(out), want);
    }
  }
}

template <class Policy, class Place, class Fetch>
void expect_common_types(const Policy& policy, const Place& place, const Fetch& fetch) {
  auto large = place(std::vector<std::int64_t>{5000000000, 1, 2});
  EXPECT_EQ(lf::reduce(policy, large.begin(), large.end(), 0), 5000000003);
  lf::exclusive_scan(policy, large.begin(), large.end(), large.begin(), 0);
  EXPECT_THAT(fetch(large), ElementsAre(0, 5000000000, 5000000001));

  auto fractions = place(std::vector{0.5, 0.25, 0.125});
  EXPECT_EQ(lf::reduce(policy, fractions.begin(), fractions.end(), 0), 0.875);
  lf::exclusive_scan(policy, fractions.begin(), fractions.end(), fractions.begin(), 0);
  EXPECT_THAT(fetch(fractions), ElementsAre(0, 0.5, 0.75));

  const auto bytes = place(std::vector<std::uint8_t>{200, 200, 200});
  auto offsets = place(Ints(3));
  lf::exclusive_scan(policy, bytes.begin(), bytes.end(), offsets.begin(), 0);
  EXPECT_THAT(fetch(offsets), ElementsAre(0, 200, 400));
  EXPECT_EQ(lf::transform_reduce(policy, bytes.begin(), bytes.end(), bytes.begin(), 0), 120000);
  EXPECT_EQ(lf::reduce(policy, bytes.begin(), bytes.end()), 600 % 256);

  const auto hashes = place(std::vector<std::uint64_t>{~0UL, ~0UL, 5});
  EXPECT_EQ(lf::reduce(policy, hashes.begin(), hashes.end(), 1), 4U);
  const auto halves = place(std::vector{float16(0.5), float16(0.25)});
  EXPECT_EQ(lf::reduce(policy, halves.begin(), halves.end(), 0), 0.75F);

  std::vector<float> ones(1001, 1);
  ones[0] = 0x1p24F;
  auto sums = place(ones);
  lf::inclusive_scan(policy, sums.begin(), sums.end(), sums.begin());
  EXPECT_NEAR(fetch(sums)[1000], 16778216, 16);
}

constexpr auto as_vector = [](const auto& values) {
  return std::vector(values.begin(), values.end());
};
constexpr auto as_deque = [](const auto& values) {
  return std::deque(values.begin(), values.end());
};

template <class Policy>
class HostAlgorithms : public testing::Test {};
using HostPolicies = testing::Types<detail::Sequenced, detail::Parallel>;
TYPED_TEST_SUITE(HostAlgorithms, HostPolicies);

TYPED_TEST(HostAlgorithms, MatchTheStandardLibrary) {
  expect_standard_results(TypeParam(), as_vector, as_vector);
  expect_standard_results(TypeParam(), as_deque, as_vector);
}

TYPED_TEST(HostAlgorithms, WorkInTheCommonType) {
  expect_common_types(TypeParam(), as_vector, as_vector);
  expect_common_types(TypeParam(), as_deque, as_vector);
}

TYPED_TEST(HostAlgorithms, KeepTheOrderOfOperands) {
  Ints all(lengths.begin(), lengths.end());
  all.push_back((1 << 21) + 1);  // the longest chunks, and one element more
  for (const int n : all) {
    std::vector<Affine> maps(n);
    for (unsigned i = 0; i < maps.size(); ++i) maps[i] = {2 * i + 3, i};
    const Affine start{5, 9};
    EXPECT_EQ(lf::reduce(TypeParam(), maps.begin(), maps.end(), start, then),
              std::accumulate(maps.begin(), maps.end(), start, then));
    std::vector<Affine> want(n);
    std::vector<Affine> got(n);
    std::partial_sum(maps.begin(), maps.end(), want.begin(), then);
    lf::inclusive_scan(TypeParam(), maps.begin(), maps.end(), got.begin(), then);
    EXPECT_TRUE(got == want) << n;
    std::exclusive_scan(maps.begin(), maps.end(), want.begin(), start, then);
    lf::exclusive_scan(TypeParam(), maps.begin(), maps.end(), maps.begin(), start, then);
    EXPECT_TRUE(maps == want) << n;
  }
}

TYPED_TEST(HostAlgorithms, TakeStrings) {
  std::vector<std::string> words;
  for (const int number : numbers(300)) words.push_back(std::to_string(number));
  EXPECT_EQ(lf::reduce(TypeParam(), words.begin(), words.end(), ">"),
            std::accumulate(words.begin(), words.end(), std::string(">")));

  const auto is_long = [](const std::string& word) { return word.size() > 2; };
  std::vector<std::string> want(words.size());
  std::vector<std::string> got(words.size());
  std::copy_if(words.rbegin(), words.rend(), want.begin(), is_long);
  lf::copy_if(TypeParam(), words.rbegin(), words.rend(), got.begin(), is_long);
  EXPECT_EQ(got, want);

  std::exclusive_scan(words.begin(), words.end(), want.begin(), std::string(">"));
  lf::exclusive_scan(TypeParam(), words.begin(), words.end(), words.begin(), ">");
  EXPECT_EQ(words, want);
}

TYPED_TEST(HostAlgorithms, WritePackedBits) {
  const Ints values = numbers(5000);
  const auto positive = [](int x) { return x > 0; };
  std::vector<bool> want(values.size());
  std::vector<bool> got(values.size());
  std::transform(values.begin(), values.end(), want.begin(), positive);
  lf::transform(TypeParam(), values.begin(), values.end(), got.begin(), positive);
  EXPECT_EQ(got, want);
  EXPECT_EQ(lf::reduce(TypeParam(), got.begin(), got.end(), 0), std::ranges::count(want, true));
}

TYPED_TEST(HostAlgorithms, CallAPredicateOncePerElement) {
  const Ints values = numbers(50001);
  std::vector<std::atomic<int>> calls(values.size());
  Ints out(values.size());
  lf::copy_if(TypeParam(), values.begin(), values.end(), out.begin(),
              [&](const int& x) { return ++calls[&x - values.data()] > 0 && x > 0; });
  EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), std::ssize(values));
}

TYPED_TEST(HostAlgorithms, SelectInPlace) {
  Ints values = numbers(500001);
  Ints want = values;
  std::erase_if(want, [](int x) { return x <= 0; });
  values.erase(lf::copy_if(TypeParam(), values.cbegin(), values.cend(), values.begin(),
                           [](int x) { return x > 0; }),
               values.end());
  EXPECT_TRUE(values == want);
}

TYPED_TEST(HostAlgorithms, PassOnTheFirstException) {
  Ints values(50001);
  std::iota(values.begin(), values.end(), 0);
  Ints out(values.size());
  const auto test = [](int x) { return x < 30000 ? x : throw std::range_error(std::to_string(x)); };
  const auto op = [&](int /*a*/, int b) { return test(b); };
  const auto throws = testing::ThrowsMessage<std::range_error>("30000");
  const TypeParam policy;
  const auto first = values.begin();
  const auto last = values.end();
  EXPECT_THAT([&] { lf::for_each(policy, first, last, test); }, throws);
  EXPECT_THAT([&] { lf::transform(policy, first, last, out.begin(), test); }, throws);
  EXPECT_THAT([&] { lf::reduce(policy, first, last, 0, op); }, throws);
  EXPECT_THAT([&] { lf::inclusive_scan(policy, first, last, out.begin(), op); }, throws);
  EXPECT_THAT([&] { lf::copy_if(policy, first, last, out.begin(), test); }, throws);
  EXPECT_EQ(lf::reduce(policy, first, first + 30000, 0, op), 29999);
}

TYPED_TEST(HostAlgorithms, DoNotOverrunAnArray) {
  const Ints values{1, 2, 3};
  Ints memory(3);
  const auto out = view(memory.data(), {2}).begin();
  const auto first = values.begin();
  const auto last = values.end();
  const auto itself = [](int x) { return x; };
  expect_error([&] { lf::transform(TypeParam(), first, last, out, itself); }, ErrorCode::shape,
               {"needs 3"});
  expect_error([&] { lf::inclusive_scan(TypeParam(), first, last, out); }, ErrorCode::shape,
               {"needs 3"});
  expect_error([&] { lf::copy_if(TypeParam(), first, last, out, itself); }, ErrorCode::shape,
               {"needs 3"});
  EXPECT_EQ(memory[2], 0);
  expect_error([&] { lf::reduce(TypeParam(), last, first); }, ErrorCode::invalid_argument,
               {"ends before"});
}

TEST(ParallelAlgorithms, Nest) {
  const Ints ones(1 << 18, 1);
  Ints totals(8);
  lf::for_each(par, totals.begin(), totals.end(), [&](int& total) {
    Ints sums(ones.size());
    lf::inclusive_scan(par, ones.begin(), ones.end(), sums.begin());
    total =
        lf::reduce(par, sums.begin(), sums.end(), 0, [](int a, int b) { return std::max(a, b); });
  });
  EXPECT_EQ(totals, Ints(8, 1 << 18));
}

/// A `par` inside another finds the threads taken, and has only its own.
TEST(ParallelAlgorithms, GiveTheSameBitsOnOneThread) {
  std::deque<double> values;
  for (int i = 1; i < 100000; ++i) values.push_back(1.0 / i);
  const auto total = [&] { return lf::reduce(par, values.begin(), values.end()); };
  std::vector<double> alone(2);
  lf::for_each(par, alone.begin(), alone.end(), [&](double& each) { each = total(); });
  EXPECT_EQ(alone, std::vector(2, total()));
}

/// Each running total fits, but not the total of every chunk. All are exact.
template <class Values, class Combine>
void expect_running_totals(const Values& values, Combine op) {
  using T = typename Values::value_type;
  Values want(values.size());
  std::partial_sum(values.begin(), values.end(), want.begin(), op);
  Values got(values.size());
  lf::inclusive_scan(par, values.begin(), values.end(), got.begin(), op);
  EXPECT_EQ(got, want);
  lf::exclusive_scan(par, values.begin() + 1, values.end(), got.begin(), values[0], op);
  EXPECT_TRUE(std::equal(want.begin(), want.end() - 1, got.begin()));
  EXPECT_EQ(lf::reduce(par, values.begin() + 1, values.end(), values[0], op), want.back());
  std::atomic<std::size_t> calls = 1;
  const auto term = [&calls](T x) { return ++calls, x; };
  EXPECT_EQ(lf::transform_reduce(par, values.begin() + 1, values.end(), values[0], op, term),
            want.back());
  EXPECT_EQ(calls, values.size());
}

template <class Values>
void expect_totals_in_range() {
  using T = typename Values::value_type;
  using Real = decltype(std::abs(T()));
  const Real huge = std::ldexp(Real(1), std::numeric_limits<Real>::max_exponent - 1);
  const auto among = [](Real usual, Real first, Real later) {
    Values values(3000, usual);
    values[0] = first;
    values[100] = values[101] = later;
    return values;
  };
  for (const Values& factors :
       {among(huge, 0, 2), among(1, huge, 4 / huge), among(1, 4 / huge, huge / 4)}) {
    expect_running_totals(factors, std::multiplies<>());
    expect_running_totals(factors, [](T a, T b) { return a * b; });
  }
  expect_running_totals(among(0, -huge, huge), std::plus<>());
  expect_running_totals(among(0, -huge, huge), [](T a, T b) { return a + b; });
}

TEST(ParallelAlgorithms, StayInRangeWhereTheRunningTotalDoes) {
  expect_totals_in_range<std::vector<double>>();
  expect_totals_in_range<std::deque<double>>();
  expect_totals_in_range<std::vector<float>>();
  expect_totals_in_range<std::deque<std::complex<float>>>();
}

TEST(ParallelAlgorithms, GivePlainSumsToTheEngine) {
  std::vector<float> x(1000, 1);
  const auto passes = [](const std::function<void()>& call) { return counted(call).passes(); };
  EXPECT_EQ(passes([&] { lf::reduce(par, x.begin(), x.end(), 0.0); }), 1);
  EXPECT_EQ(passes([&] { lf::inclusive_scan(par, x.begin(), x.end(), x.begin()); }), 1);
  EXPECT_EQ(passes([&] { lf::exclusive_scan(par, x.begin(), x.end(), x.begin(), 0); }), 1);
}

LANEFOLD_DEVICE_SUITE(Algorithms);

constexpr auto from_device = [](const auto& array) { return download(array); };

TEST_P(Algorithms, MatchTheStandardLibrary) {
  expect_standard_results(
      on(Stream(device)), [&](const auto& values) { return upload(values); }, from_device);
}

TEST_P(Algorithms, WorkInTheCommonType) {
  expect_common_types(
      on(Stream(device)), [&](const auto& values) { return upload(values); }, from_device);
}

TEST_P(Algorithms, RecogniseFourOperators) {
  const auto policy = on(Stream(device));
  const auto x = upload<int>({3, -2, 5, 1});
  const Array<int> out(device, {4});
  const auto expect = [&](auto op, const Ints& want) {
    lf::inclusive_scan(policy, x.begin(), x.end(), out.begin(), op, 2);
    EXPECT_EQ(download(out), want);
    EXPECT_EQ(lf::reduce(policy, x.begin(), x.end(), 2, op), want.back());
    EXPECT_EQ(lf::reduce(policy, x.begin(), x.begin(), 2, op), 2);
  };
  expect(traced([](auto a, auto b) { return b + a; }), {5, 3, 8, 9});
  expect(std::multiplies<int>(), {6, -12, -60, -60});
  expect(traced([](auto a, auto b) { return lf::minimum(a, b); }), {2, -2, -2, -2});
  expect(traced([](auto a, auto b) { return lf::maximum(a, b); }), {3, 3, 5, 5});

  const auto refuse = [&](auto op) {
    expect_error([&] { lf::reduce(policy, x.begin(), x.end(), 0, traced(op)); },
                 ErrorCode::invalid_argument, {"a + b", "int32"});
  };
  refuse([](auto a, auto b) { return a - b; });
  refuse([](auto a, auto /*b*/) { return a + a; });
  refuse([](auto a, auto b) { return a + b + 1; });
}

TEST_P(Algorithms, AddInitBeforeTheyRoundOrWrap) {
  const auto policy = on(Stream(device));
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const auto large = upload<std::int64_t>({most, 5});
  EXPECT_EQ(lf::reduce(policy, large.begin(), large.end(), std::int64_t{-10}), most - 5);
  const auto floats = upload<float>({1e8F, 1});
  EXPECT_EQ(lf::reduce(policy, floats.begin(), floats.end(), -1e8F), 1);
  const auto odd = upload<int>({16777217, -16777216});
  EXPECT_EQ(lf::reduce(policy, odd.begin(), odd.end(), 0.F), 1);
}

TEST_P(Algorithms, ATracedElementTakesAnyAssignment) {
  const auto x = upload<std::int16_t>({1, 2, 3});
  const auto after = [&](auto body) {
    lf::for_each(on(Stream(device)), x.begin(), x.end(), traced(body));
    return download(x);
  };
  EXPECT_THAT(after([](auto& v) { (v += 1) *= 1.5; }), ElementsAre(3, 4, 6));
  EXPECT_THAT(after([](auto& v) { v = lf::where(v > 3, 1, 0); }), ElementsAre(0, 1, 1));
  EXPECT_THAT(after([](auto& v) { v = 7; }), ElementsAre(7, 7, 7));
}

TEST_P(Algorithms, TakePairs) {
  const auto policy = on(Stream(device));
  const auto z = upload<std::complex<float>>({{0, 1}, {2, 3}});
  EXPECT_EQ(lf::reduce(policy, z.begin(), z.end(), 1), std::complex<float>(3, 4));
  const auto sum = traced([](auto a, auto b) { return a + b; });
  EXPECT_EQ(lf::reduce(policy, z.begin(), z.end(), 1, sum), std::complex<float>(3, 4));
}

TEST_P(Algorithms, CallATracedCallableOnce) {
  const auto x = upload<int>({1, 2, 3, 4});
  int calls = 0;
  lf::for_each(on(Stream(device)), x.begin() + 1, x.end() - 1, traced([&](auto& each) {
                 ++calls;
                 each = -each;
               }));
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(download(x), ElementsAre(1, -2, -3, 4));
}

TEST_P(Algorithms, DoNotOverrunAnArray) {
  const auto policy = on(Stream(device));
  const auto x = upload<int>({1, 2, 3, 4});
  const auto memory = upload<int>({0, 0, 0, 0});
  const auto out = memory.slice(0, 0, 2);
  const auto above = [](int bound) { return traced([bound](auto each) { return each > bound; }); };
  EXPECT_EQ(lf::copy_if(policy, x.begin(), x.end(), out.begin(), above(2)) - out.begin(), 2);
  expect_error([&] { lf::copy_if(policy, x.begin(), x.end(), out.begin(), above(1)); },
               ErrorCode::shape, {"needs 3", "has 2"});
  expect_error([&] { lf::inclusive_scan(policy, x.begin(), x.end(), out.begin()); },
               ErrorCode::shape, {"needs 4", "has 2"});
  EXPECT_THAT(download(memory), ElementsAre(2, 3, 0, 0));
}

TEST_P(Algorithms, FollowPendingWorkAndOnlyTheHostDereferences) {
  static_assert(std::contiguous_iterator<Iterator<const int>>);
  const Stream producer(device);
  const Array<int> x = eval(producer, full({1 << 22}, 1));
  EXPECT_EQ(lf::reduce(on(Stream(device)), x.begin(), x.end()), 1 << 22);
  expect_error([&] { static_cast<void>(x.slice(0, {}, {}, 2).begin()); }, ErrorCode::shape,
               {"contiguous"});
  if (device == Device()) {
    EXPECT_EQ(*x.begin(), 1);
  } else {
    expect_error([&] { *x.begin() = 0; }, ErrorCode::device_mismatch, {device.name()});
    expect_error([&] { lf::reduce(par, x.begin(), x.end()); }, ErrorCode::device_mismatch,
                 {device.name()});
  }
}

}  // namespace
}  // namespace lanefold::test
// NOLINTEND(performance-unnecessary-value-param)
