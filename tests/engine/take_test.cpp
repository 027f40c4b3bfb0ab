// `take` and `take_along_axis`, against plain loops, and how a bad index is reported.
#include <limits>
#include <numeric>
#include <thread>

#include "support/guard_page.hpp"
#include "support/numbers.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// From -length to below length.
template <class T = int64_t>
std::vector<T> random_indices(int64_t count, int64_t length, unsigned seed = 1) {
  std::minstd_rand random(seed);
  std::vector<T> indices(count);
  for (T& index : indices)
    index = static_cast<T>(static_cast<int64_t>(random() % (2 * length)) - length);
  return indices;
}

template <class T, class Index>
std::vector<T> taken(const std::vector<T>& values, const std::vector<Index>& indices) {
  std::vector<T> result;
  result.reserve(indices.size());
  for (const int64_t index : indices)
    result.push_back(values.at(index < 0 ? index + std::ssize(values) : index));
  return result;
}

/// Computes on the device, and converts on the host.
std::vector<Value> result_of(const AnyExpr& x) { return values_of(copy_to(Device(), x)); }

void expect_outside(const std::function<void()>& call, const std::string& index, int64_t length) {
  expect_error(call, ErrorCode::index,
               {"index " + index + " is outside an axis of length " + std::to_string(length)});
}

LANEFOLD_DEVICE_SUITE(Take);

TEST_P(Take, MovesEveryTypeFromEveryLayout) {
  const std::vector<int64_t> indices = random_indices(333, 60);
  for (const DType type : all_dtypes) {
    const bool is_typical = type == DType::bool_ || type == DType::float16 || type == DType::cint64;
    if (is_slow_to_compile(device) && !is_typical) continue;
    const AnyArray flat = random_array(type, 60, 1);
    for (const Arrangement arrangement : all_arrangements) {
      if (device != Device() && arrangement != Arrangement::contiguous && type != DType::float16)
        continue;
      const AnyExpr result = take(arrange(device, flat, arrangement).view, upload(indices));
      ASSERT_EQ(result.dtype(), type);
      ASSERT_EQ(result_of(result), taken(values_of(flat), indices))
          << name(type) << " " << static_cast<int>(arrangement);
    }
  }
}

/// Positions are split into rows and columns in 32 bits while they fit, and then in 64.
TEST_P(Take, ReadsViewsOnEitherSideOf32Bits) {
  const std::vector<float> row{1.5F, -2, 7, 0, 9};
  for (const int power : {20, 30, 31, 32, 40}) {
    const int64_t below = (int64_t{1} << power) / 5;
    for (const int64_t rows : {below, below + 1}) {
      const std::vector<int64_t> indices{0, 6, -1, -2, 5 * rows - 3, 5 * (rows / 2) + 2, -5 * rows};
      EXPECT_THAT(download(take(upload(row).broadcast_to({rows, 5}), upload(indices))),
                  ElementsAre(1.5, -2, 9, 0, 7, 7, 1.5))
          << rows;
    }
  }
}

TEST_P(Take, HasAnyLengthAndAlignment) {
  const std::vector<float> table{1.5F, -2, 7, 0, 9};
  const Array<float> on_device = upload(table);
  for (const int64_t length : edge_lengths()) {
    const auto indices = random_indices<std::int32_t>(length + 1, 5);
    const std::vector<float> wanted = taken(table, indices);
    ASSERT_EQ(download(take(on_device, upload(indices))), wanted) << length;
    ASSERT_EQ(download(take(on_device, upload(indices).slice(0, 1))),
              std::vector(wanted.begin() + 1, wanted.end()));
  }
}

TEST_P(Take, ReadsTablesOfAnyLength) {
  const auto check = [&]<class Index>(DType type, int64_t length, Index /*kind*/) {
    const AnyArray values = random_array(type, length, 1);
    std::shared_ptr<void> mapping;
    const AnyArray table =
        device == Device() ? beside_guard_page(values, true, mapping) : copy_to(device, values);
    std::vector<Value> plain = values_of(values);
    const auto any = random_indices<Index>(1111, length);
    ASSERT_EQ(result_of(take(table, upload(any))), taken(plain, any));
    std::vector<Index> mostly_first(700);
    mostly_first[300] = -1;
    ASSERT_EQ(result_of(take(table, upload(mostly_first))), taken(plain, mostly_first));
    std::ranges::reverse(plain);
    ASSERT_EQ(result_of(take(table.slice(0, {}, {}, -1), upload(any))), taken(plain, any));
  };
  for (const DType type : {DType::uint8, DType::int16, DType::float32}) {
    if (is_slow_to_compile(device) && type != DType::float32) continue;
    for (int64_t power = 8; power <= 256; power *= 2) {
      for (const int64_t length : {power - 1, power, power + 1}) {
        SCOPED_TRACE(testing::Message() << length << " of " << name(type));
        check(type, length, std::int32_t{});
        check(type, length, int64_t{});
      }
    }
  }
}

TEST_P(Take, WorksAlongEachAxis) {
  const Shape shape{3, 5, 4};
  const std::vector<double> values = eighths(60);
  const AnyArray x = array_of(device, DType::float32, values, shape);
  for (const int along : {0, 1, 2}) {
    const int64_t length = shape[along];
    const int64_t inner = along == 0 ? 20 : along == 1 ? 4 : 1;
    const std::vector<int64_t> shared = random_indices(6, length);
    const std::vector<int64_t> own = random_indices(60 / length * 6, length, 2);
    std::vector<double> by_shared;
    std::vector<double> by_own;
    for (int64_t i = 0; i < std::ssize(own); ++i) {
      const auto at = [&](int64_t index) {
        return values[(i / inner / 6 * length + (index + length) % length) * inner + i % inner];
      };
      by_shared.push_back(at(shared[i / inner % 6]));
      by_own.push_back(at(own[i]));
    }
    Shape each = shape;
    each[along] = 6;
    const AnyExpr result = take(x, upload(shared).reshape({2, 3}), axis(along - 3));
    EXPECT_EQ(result.rank(), 4);
    EXPECT_TRUE(are_near(eval(result), by_shared)) << along;
    EXPECT_TRUE(are_near(eval(take_along_axis(x, upload(own).reshape(each), axis(along))), by_own));
  }
}

TEST_P(Take, MovesRowsAndColumnsOfAnyLength) {
  for (const DType type : {DType::uint8, DType::float64, DType::int16, DType::float32}) {
    for (const int64_t width : {24, 2, 3, 7, 13, 50, 100, 129, 1024, 2500}) {
      const AnyArray table = random_array(type, 9 * width, 1).reshape({9, width});
      const std::vector<Value> values = values_of(table);
      const std::vector<int64_t> rows = random_indices(3000 / width + 3, 9);
      const std::vector<int64_t> columns = random_indices(width + 60, width);
      std::vector<Value> by_rows;
      std::vector<Value> by_columns;
      for (const int64_t row : rows) {
        const auto first = values.begin() + (row + 9) % 9 * width;
        by_rows.insert(by_rows.end(), first, first + width);
      }
      for (int64_t row = 0; row < 9; ++row) {
        for (const int64_t column : columns)
          by_columns.push_back(values[row * width + (column + width) % width]);
      }
      const AnyArray x = copy_to(device, table);
      ASSERT_EQ(result_of(take(x, upload(rows), axis(0))), by_rows) << name(type) << width;
      ASSERT_EQ(result_of(take(x * 1, upload(columns), axis(1))), by_columns)
          << name(type) << width;
      if (is_slow_to_compile(device)) return;
    }
  }
}

TEST_P(Take, RowsAreFoldedInBags) {
  for (const auto& [width, bag] : {std::pair{64, 20}, {5, 3}, {70, 12}, {300, 61}}) {
    const std::vector<double> values = eighths(50 * width);
    const std::vector<int64_t> rows = random_indices(int64_t{37} * bag, 50);
    std::vector<double> sums(std::size_t{37} * width);
    std::vector<double> peaks(sums.size(), -HUGE_VAL);
    for (int i = 0; i < 37 * bag * width; ++i) {
      const double value = values[(rows[i / width] + 50) % 50 * width + i % width];
      const int result = i / width / bag * width + i % width;
      sums[result] += value;
      peaks[result] = std::max(peaks[result], value);
    }
    const AnyExpr bags = take(array_of(device, DType::float32, values, {50, width}),
                              upload(rows).reshape({37, bag}), axis(0));
    const std::vector<AnyArray> got = eval(std::vector{sum(bags, axis(1)), max(bags, axis(1))});
    EXPECT_TRUE(are_near(got[0], sums)) << width;
    EXPECT_TRUE(are_near(got[1], peaks)) << width;
    if (is_slow_to_compile(device)) break;
  }
}

TEST_P(Take, IsFusedIntoItsReader) {
  const std::vector<double> table = eighths(100);
  const std::vector<double> weights = eighths(5000, 2);
  const auto indices = random_indices<std::int32_t>(5000, 100);
  const AnyExpr total = dot(take(array_of(device, DType::float32, table, {100}), upload(indices)),
                            array_of(device, DType::float32, weights, {5000}));
  const std::vector<double> picked = taken(table, indices);
  const Outcome outcome({total});
  EXPECT_EQ(outcome.passes, 1);
  EXPECT_THAT(explain(total), Not(HasSubstr("scratch")));
  EXPECT_TRUE(are_near(outcome[0],
                       {std::inner_product(picked.begin(), picked.end(), weights.begin(), 0.0)}));
}

TEST_P(Take, ComputesOnlyTheFewElementsThatItNeeds) {
  constexpr int64_t huge = int64_t{1} << 50;
  const Array<int64_t> offsets = upload<int64_t>({100, 200});
  const auto x = iota({huge, 2}) * 3 + offsets;
  EXPECT_THAT(download(take(x, upload<int64_t>({1, -1, 2 * huge - 2}))),
              ElementsAre(203, 6 * huge + 197, 6 * huge + 94));
}

TEST_P(Take, StoresATableThatIsReadOften) {
  const Array<int> steps = upload<int>({1, 2, 3});
  const std::vector<int64_t> indices = random_indices(50, 3);
  const auto squares = take(steps * steps, upload(indices));
  EXPECT_THAT(explain(squares), HasSubstr("pass 2 of 2"));
  EXPECT_EQ(download(squares), taken<int>({1, 4, 9}, indices));
  EXPECT_EQ(download(take(inclusive_scan(steps), upload(indices))),
            taken<int64_t>({1, 3, 6}, indices));
}

TEST_P(Take, TakesItsIndicesFromStatistics) {
  const auto x = upload<float>({1, 9, 3, 8, 2, 4}).reshape({2, 3});
  const auto labels = upload<int>({10, 11, 12, 20, 21, 22}).reshape({2, 3});
  EXPECT_THAT(download(take_along_axis(labels, argmax(x, axis(1), keepdims))), ElementsAre(11, 20));
  EXPECT_THAT(download(take(labels, argmin(x))), ElementsAre(10));
}

TEST_P(Take, PermutesInPlace) {
  constexpr int64_t count = 100'003;
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::minstd_rand(1));
  const Array<int64_t> x = upload(order);
  run(into(x, take(x, upload(order))));
  const std::vector<int64_t> twice = taken(order, order);
  ASSERT_EQ(download(x), twice);
  run(into(x, take(upload(order), x)));
  EXPECT_EQ(download(x), taken(order, twice));
}

TEST_P(Take, PlansTakeOtherTablesAndIndices) {
  const Array<int> table = upload<int>({1, 2, 3});
  const Array<int> other = upload<int>({4, 5, 6});
  const Array<int64_t> indices = upload<int64_t>({2, 0, 1});
  const Array<int> out(device, {3});
  const Plan plan = compile(into(out, take(table, indices)));
  plan.run(bind(table, other));
  EXPECT_THAT(download(out), ElementsAre(6, 4, 5));
  plan.run(bind(table, out));
  EXPECT_THAT(download(out), ElementsAre(5, 6, 4));
  expect_outside(
      [&] {
        plan.run(bind(indices, upload<int64_t>({0, 7, 0})));
        default_stream(device).synchronize();
      },
      "7", 3);
  const Counters warm = counted([&] { plan.run(); });
  EXPECT_EQ(warm.allocations() + warm.waits(), 0);
  EXPECT_THAT(download(out), ElementsAre(3, 1, 2));
}

TEST_P(Take, ManyArraysAreOneBatch) {
  std::vector<AnyExpr> results;
  results.reserve(12);
  for (int i = 0; i < 12; ++i)
    results.push_back(take(upload<int>({i, -i}), upload(random_indices(10 + i, 2, i + 1))));
  const Outcome outcome(results);
  EXPECT_EQ(outcome.passes, 1);
  for (int i = 0; i < 12; ++i)
    EXPECT_TRUE(
        are_near(outcome[i], taken<double>({1.0 * i, -1.0 * i}, random_indices(10 + i, 2, i + 1))));
  results[7] = take(upload<int>({1, 2, 3}), upload<int64_t>({0, 1, 2, 3}));
  expect_outside([&] { static_cast<void>(read(results)); }, "3", 3);
}

TEST_P(Take, OfNothingIsEmpty) {
  const Array<float> none(device, {0, 4});
  const Array<int64_t> one = upload<int64_t>({0});
  const auto empty = take(none, one.slice(0, 0, 0), axis(0));
  EXPECT_EQ(empty.device(), device);
  EXPECT_EQ(read(empty).shape(), Shape(0, 4));
  EXPECT_EQ(read(take(none, one, axis(1))).shape(), Shape(0, 1));
  expect_error([&] { take(none, one, axis(0)); }, ErrorCode::index, {"empty axis", "(0, 4)"});
}

TEST_P(Take, AnIndexOutOfRangeIsAnError) {
  const Array<int> x = upload<int>({10, 20, 30});
  for (const int64_t bad :
       {int64_t{3}, int64_t{-4}, int64_t{1} << 32, std::numeric_limits<int64_t>::min(),
        std::numeric_limits<int64_t>::max()}) {
    for (const int64_t place : {0, 5000, 70'000}) {
      std::vector<int64_t> indices = random_indices(70'001, 3);
      indices[place] = bad;
      expect_outside([&] { read(take(x, upload(indices))); }, std::to_string(bad), 3);
    }
  }
  expect_outside([&] { read(take(x, upload<std::uint64_t>({~0UL}))); }, "18446744073709551615", 3);
  expect_outside([&] { read(sum(take(x, upload<std::int8_t>({0, -128})))); }, "-128", 3);
  EXPECT_THAT(download(take(x, upload<int64_t>({-3, 2}))), ElementsAre(10, 30));
}

TEST_P(Take, AnIndexIsCheckedAgainstItsOwnAxis) {
  const auto x = upload<int>({1, 2, 3, 4, 5, 6}).reshape({2, 3});
  const Array<int64_t> past = upload<int64_t>({0, 3});
  expect_outside([&] { read(take_along_axis(x, past.reshape({2, 1}))); }, "3", 3);
  expect_outside([&] { read(take(full({3}, 1.0), past)); }, "3", 3);
}

/// Threads with no element of their own, and forms that take floats to be finite, must check
/// nothing.
TEST_P(Take, OnlyRealIndicesAreChecked) {
  const Array<float> table = upload<float>({2, 2});
  for (const int64_t width : {7, 301}) {
    if (is_slow_to_compile(device) && width > 7) continue;
    // The zeros that stand for missing elements would be out of range.
    const auto codes = upload(std::vector<int>(37 * width, 1000)).reshape({37, width});
    const auto twos = take(table, codes - 999);
    EXPECT_THAT(download(twos / sum(twos, axis(1), keepdims)),
                testing::Each(testing::FloatEq(1.0F / static_cast<float>(width))));
    EXPECT_EQ(download(inclusive_scan(twos, axis(1))).back(), 2 * width);
    if (is_slow_to_compile(device)) continue;
    EXPECT_THAT(download(sum(twos, axis(0))), testing::Each(74));
    EXPECT_EQ(download(inclusive_scan(twos)).back(), 74 * width);
    EXPECT_EQ(read(sum(take(table, codes.transpose() - 999) + iota({width, 1}) * 0)), 74 * width);
  }
  std::vector<float> levels(5000, 1);
  levels[4000] = std::numeric_limits<float>::infinity();
  const Array<float> x = upload(levels);
  EXPECT_EQ(read(sum(take(table, cast<int>(where(isfinite(x), x, 0))))), 10'000);
}

TEST_P(Take, EachKindOfWaitReportsOnce) {
  const Array<int> x = upload<int>({10, 20, 30});
  const auto bad = take(x, upload<int64_t>({0, 5}));
  const Array<int> out(device, {2});
  const Array<int> host(Device(), {2});
  const Stream stream(device);
  const Stream other(device);
  const std::vector<std::function<void()>> waits{
      [&] { stream.synchronize(); },
      [&] { stream.record().synchronize(); },
      [&] { static_cast<void>(read(stream, x)); },
      [&] { static_cast<void>(read(other, out)); },
      [&] { static_cast<void>(out.select(0, 0).item()); },
      [&] { copy(host, out); },
      [&] {
        other.wait(stream.record());
        other.synchronize();
      },
      [&] {
        const Array<int> fixed(pinned(device, DType::int32, {2}));
        copy(stream, fixed, out);
        static_cast<void>(fixed[0]);
      }};
  for (const auto& wait : waits) {
    expect_outside(
        [&] {
          run(stream, into(out, bad));
          run(stream, into(out, take(x, upload<int64_t>({2, 1}))));
          wait();
        },
        "5", 3);
    run(stream, into(out, take(x, upload<int64_t>({0, 1}))));
    wait();
    stream.synchronize();
    EXPECT_THAT(download(out), ElementsAre(10, 20));
  }
}

TEST_P(Take, AnErrorStaysWithItsStreamUntilThatGoes) {
  if (device == Device()) GTEST_SKIP() << "the CPU reports at once";
  const auto bad = take(upload<int>({10, 20, 30}), upload<int64_t>({0, 5}));
  {
    const Stream stream(device);
    static_cast<void>(eval(stream, bad));
    for (const Event end = stream.record(); !end.done();) std::this_thread::yield();
    default_stream(device).synchronize();
  }
  expect_outside([&] { default_stream(device).synchronize(); }, "5", 3);
}

TEST(TakeOnCpu, TouchesNothingBeyondTheTable) {
  for (const bool at_end : {false, true}) {
    for (const DType type : {DType::uint8, DType::int16, DType::complex128}) {
      std::shared_ptr<void> mapping;
      const AnyArray values = random_array(type, 3, 1);
      const AnyArray table = beside_guard_page(values, at_end, mapping);
      std::vector<int64_t> indices = random_indices(100, 3);
      EXPECT_EQ(values_of(take(table, view(indices))), taken(values_of(values), indices));
      indices[99] = at_end ? 3 : -4;
      expect_outside([&] { read(take(table, view(indices))); }, at_end ? "3" : "-4", 3);
    }
  }
}

TEST(TakeOnCpu, SumsOfRowsOfAnyWidthMatchALoop) {
  constexpr int64_t rows = 50;
  for (const auto [width, bags, length] : {std::array<int64_t, 3>{16, 300, 5},
                                           {64, 70, 20},
                                           {127, 33, 9},
                                           {2100, 2, 17},
                                           {40, 3, 4000},
                                           {33, 1, 100}}) {
    std::vector<float> values(rows * width);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * i % 1009);
    std::shared_ptr<void> mapping;
    const AnyArray whole = beside_guard_page(view(values), true, mapping).reshape({rows, width});
    const std::vector<int64_t> indices = random_indices(bags * length, rows);
    for (const int64_t skipped : {0, 3}) {
      const AnyArray table = whole.slice(1, skipped);
      std::vector<double> want(bags * (width - skipped));
      for (int64_t i = 0; i < bags * length; ++i) {
        for (int64_t column = skipped; column < width; ++column)
          want[i / length * (width - skipped) + column - skipped] +=
              values[(indices[i] + rows) % rows * width + column];
      }
      const AnyArray tokens = view(indices).reshape({bags, length});
      EXPECT_EQ(download(eval(sum<double>(take(table, tokens, axis(0)), axis(1)))), want) << width;
      EXPECT_EQ(download(eval(sum<double>(take(table, tokens.transpose(), axis(0)), axis(0)))),
                want)
          << width;
    }
  }
}

TEST(TakeOnCpu, ExplainsWrongArguments) {
  const auto x = iota({2, 3});
  expect_error([&] { take(x, x * 0.5); }, ErrorCode::type, {"integers, not float64"});
  expect_error([&] { take(x, x, axis(2)); }, ErrorCode::shape, {"take", "axis 2"});
  expect_error([&] { take(x, x, axis(0, 1)); }, ErrorCode::invalid_argument, {"one axis"});
  expect_error(
      [&] {
        take(x, iota({1, 1, 1, 1, 1, 1, 1, 1}), axis(0));
      },
      ErrorCode::shape, {"over 8 axes"});
  expect_error([&] { take_along_axis(x, iota({3})); }, ErrorCode::shape, {"need rank 2", "(3,)"});
  expect_error([&] { take_along_axis(x, iota({3, 1})); }, ErrorCode::shape, {"outside axis 1"});
}

}  // namespace
}  // namespace lanefold::test
