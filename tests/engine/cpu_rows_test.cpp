// The CPU's ways with rows: unrolled, reduced by a loop, or with a state for each.
#include <algorithm>
#include <limits>

#include "support/guard_page.hpp"
#include "support/numbers.hpp"
#include "support/small_stack.hpp"

namespace lanefold::test {
namespace {

class CpuRows : public OnDevice {};
LANEFOLD_RUN_ON(CpuRows, "cpu");

using Row = std::span<const double>;

/// On both sides of unrolling, of vectors, of the search for an index, and of reducing.
constexpr std::array widths{2,  3,   5,   8,   9,    15,   16,   17,  33,
                            64, 100, 128, 129, 1000, 4096, 4097, 9001};

/// Enough for several blocks, and a short last one.
std::int64_t rows_for(std::int64_t width) { return 17'000 / width + 4; }

template <class Formula>
std::vector<double> each_row(const std::vector<double>& values, std::int64_t width,
                             const Formula& formula) {
  std::vector<double> out;
  for (std::size_t first = 0; first < values.size(); first += width)
    out.push_back(static_cast<double>(formula(Row(values).subspan(first, width))));
  return out;
}

long double plain_sum(Row row) {
  long double total = 0;
  for (const double x : row) total += x;
  return total;
}

long double plain_variance(Row row) {
  const long double average = plain_sum(row) / row.size();
  long double total = 0;
  for (const double x : row) total += (x - average) * (x - average);
  return total / row.size();
}

std::size_t plain_argmax(Row row) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < row.size() && !std::isnan(row[best]); ++i)
    best = row[i] <= row[best] ? best : i;
  return best;
}

TEST_P(CpuRows, RareRowsLeaveTheirNeighboursRight) {
  if (std::numeric_limits<long double>::max_exponent <= 1024) GTEST_SKIP() << "no wider reference";
  for (const std::int64_t width : widths) {
    const std::int64_t rows = rows_for(width);
    std::vector<double> values = eighths(rows * width);
    const auto scale_row = [&](std::int64_t row, double factor) {
      for (double& x : std::span(values).subspan(row * width, width)) x *= factor;
    };
    scale_row(0, 0);
    scale_row(1, 0x1p-1000);
    scale_row(rows - 1, 0x1p1019);
    values[2 * width + width / 2] = NAN;
    values[rows / 2 * width + width] = -INFINITY;
    const AnyArray x = array_of(device, DType::float64, values, {rows, width});
    SCOPED_TRACE(width);
    const auto expect = [&](const AnyExpr& got, double tolerance, const auto& formula) {
      EXPECT_TRUE(are_near(eval(got), each_row(values, width, formula), tolerance));
    };
    expect(mean(x, axis(1)), 1e-15, [](Row row) { return plain_sum(row) / row.size(); });
    expect(stddev(x, axis(1)), 1e-13, [](Row row) { return std::sqrt(plain_variance(row)); });
    expect(rms(x, axis(1)), 1e-15, [](Row row) {
      long double total = 0;
      for (const long double each : row) total += each * each;
      return std::sqrt(total / row.size());
    });
    expect(argmax(x, axis(1)), 0, plain_argmax);
    expect(max(x, axis(1)), 0, [](Row row) { return row[plain_argmax(row)]; });
  }
}

TEST_P(CpuRows, AVarianceFarFromZeroDoesNotCancel) {
  for (const std::int64_t width : widths) {
    const std::int64_t rows = rows_for(width);
    std::vector<double> values = eighths(rows * width);
    for (std::int64_t i = 0; i < width; ++i) {
      values[width + i] = static_cast<float>(0.1);
      values[(rows - 1) * width + i] = static_cast<float>(1e6 + values[i] / 3);
    }
    const AnyArray x = array_of(device, DType::float32, values, {rows, width});
    const std::vector<double> wanted = each_row(values, width, plain_variance);
    EXPECT_TRUE(are_near(eval(var(x, axis(1))), wanted, 1e-7)) << width;
    EXPECT_TRUE(are_near(eval(var<double>(x, axis(1))), wanted, 1e-13)) << width;
  }
}

TEST_P(CpuRows, MasksMayKeepNothingOfARow) {
  for (const std::int64_t width : widths) {
    std::vector<double> values = eighths(rows_for(width) * width);
    std::fill_n(values.begin() + width, width, -1);
    const auto of_kept = [&](const auto& formula) {
      return each_row(values, width, [&](Row row) {
        std::vector<double> kept;
        std::ranges::copy_if(row, std::back_inserter(kept), [](double x) { return x > 0; });
        return kept.empty() ? NAN : static_cast<double>(formula(kept));
      });
    };
    const AnyArray x = array_of(device, DType::float32, values, {rows_for(width), width});
    const Outcome got({var(x, axis(1), mask(x > 0)), min(x, axis(1), mask(x > 0))});
    EXPECT_TRUE(are_near(got[0], of_kept(plain_variance), 1e-7)) << width;
    EXPECT_TRUE(are_near(got[1], of_kept([](Row row) { return std::ranges::min(row); }))) << width;
  }
}

TEST_P(CpuRows, IntegerTotalsStayExactPast53Bits) {
  for (const std::int64_t width : {3, 24, 1000}) {
    const std::int64_t rows = rows_for(width);
    std::vector<std::int64_t> values(rows * width);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = i % width - 7;
    for (std::int64_t i = 0; i < width; ++i) values[(rows - 2) * width + i] += (1LL << 53) + 1;
    std::vector<std::int64_t> totals(rows, width * (width - 15) / 2);
    totals[rows - 2] += width * ((1LL << 53) + 1);
    const auto x = view(values).reshape({rows, width});
    EXPECT_EQ(download(sum(x, axis(1))), totals) << width;
    EXPECT_THAT(download(var(x, axis(1))), testing::Each((width * width - 1) / 12.0)) << width;
  }
}

TEST_P(CpuRows, RowsThatAreAllOneRareRowAreRight) {
  const auto expect = [&](Stat stat, DType type, const std::vector<double>& row, double want) {
    const AnyArray one = array_of(device, type, row, {1, 4});
    const AnyExpr rows =
        expression(stat, std::array<AnyExpr, 1>{one.broadcast_to({100, 4})}, {.axis = Dims(1)});
    EXPECT_TRUE(are_near(eval(rows), std::vector(100, want), 1e-15)) << name(type) << " " << want;
  };
  expect(Stat::var, DType::int32, {1e9, 1e9 + 1, 1e9 + 2, 1e9 + 5}, 3.5);
  expect(Stat::mean, DType::int64, std::vector(4, 0x1p62), 0x1p62);
  expect(Stat::mean, DType::float64, std::vector(4, 1e308), 1e308);
  for (const double x : {1e200, 1e-200}) expect(Stat::rms, DType::float64, std::vector(4, x), x);
}

TEST_P(CpuRows, ARareRowIsNormalisedInPlaceOnce) {
  for (const std::int64_t width : widths) {
    const std::int64_t rows = rows_for(width);
    std::vector<double> values = eighths(rows * width);
    for (double& x : std::span(values).last(width)) x *= 0x1p1000;
    std::vector<double> sizes = each_row(values, width, [](Row row) {
      double size = 0;
      for (const double x : row) size += std::abs(x);
      return size;
    });
    for (const bool keeps_sizes : {false, true}) {
      const AnyArray x = array_of(device, DType::float64, values, {rows, width});
      const AnyArray found(device, DType::float64, {rows, 1});
      const AnyExpr size = norm_l1(x, axis(1), keepdims);
      keeps_sizes ? run(into(x, x / size), into(found, size)) : run(into(x, x / size));
      std::vector<double> wanted = values;
      for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] /= sizes[i / width];
      EXPECT_TRUE(are_near(x, wanted)) << width;
      EXPECT_TRUE(!keeps_sizes || are_near(found, sizes)) << width;
    }
  }
}

TEST_P(CpuRows, ThePiecesOfALongRowMerge) {
  constexpr std::int64_t width = 20'001;
  std::vector<double> values = eighths(3 * width);
  values[width + 5] = NAN;
  values[2 * width + 15'000] = -0x1p60;
  for (const DType type : {DType::float32, DType::float64}) {
    const AnyArray x = array_of(device, type, values, {3, width});
    const AnyExpr low = min(x, axis(1), keepdims);
    const Outcome got(
        {low, count_nonzero(x > low, axis(1), keepdims), sum(x * (x >= low), axis(1), keepdims)});
    EXPECT_EQ(got.passes, 1);
    EXPECT_TRUE(are_near(got[0], {-8, NAN, -0x1p60}));
    const Row first = Row(values).first(width);
    EXPECT_TRUE(are_near(
        got[1], {static_cast<double>(width - std::ranges::count(first, -8)), 0, width - 1}));
    EXPECT_TRUE(are_near(got[2].slice(0, 0, 2), {static_cast<double>(plain_sum(first)), NAN}));
  }
}

TEST_P(CpuRows, NothingBeyondTheRowsIsTouched) {
  for (const DType type : {DType::int8, DType::bfloat16, DType::float32, DType::float64}) {
    for (const std::int64_t width : widths) {
      const Shape shape{rows_for(width) / 8 + 16, width};
      std::vector<double> values = eighths(shape[0] * width);
      for (double& x : values) x = std::trunc(x);
      const std::vector<double> tops = each_row(values, width, std::ranges::max);
      std::vector<double> wanted = values;
      for (std::size_t i = 0; i < wanted.size(); ++i)
        wanted[i] += values[i % width] - tops[i / width];
      const AnyArray given = array_of(device, type, values, shape);
      for (const bool at_end : {false, true}) {
        std::array<std::shared_ptr<void>, 3> mappings;
        const AnyArray x = beside_guard_page(given, at_end, mappings[0]);
        const AnyArray bias = beside_guard_page(given.slice(0, 0, 1), at_end, mappings[1]);
        const AnyArray out = beside_guard_page(given, at_end, mappings[2]);
        run(into(out, x - max(x, axis(1), keepdims) + bias));
        EXPECT_TRUE(are_near(out, wanted)) << width << " of " << name(type);
      }
    }
  }
}

TEST_P(CpuRows, BlocksOfAnImageHaveTheirStatistics) {
  constexpr std::int64_t across = 37;
  for (const std::int64_t side : {2, 3, 8, 20}) {
    const std::vector<double> values = eighths(5 * side * across * side);
    std::vector<double> blocks;
    for (std::int64_t block = 0; block < 5 * across; ++block) {
      for (std::int64_t i = 0; i < side * side; ++i)
        blocks.push_back(
            values[((block / across * side + i / side) * across + block % across) * side +
                   i % side]);
    }
    const AnyArray x = array_of(device, DType::float32, values, {5, side, across, side});
    const Outcome got({var(x, axis(1, 3)), argmax(x, axis(1, 3))});
    EXPECT_TRUE(are_near(got[0], each_row(blocks, side * side, plain_variance), 1e-7)) << side;
    EXPECT_TRUE(are_near(got[1], each_row(blocks, side * side, plain_argmax))) << side;
  }
}

TEST_P(CpuRows, LongChainsSplitOnASmallStack) {
  on_small_stack([] {
    const auto x = eval(iota<float>({40 * 20})).reshape({40, 20});
    Expr<float> total = x;
    for (int step = 0; step < 400; ++step) total = total + x;
    EXPECT_THAT(download(min(total - max(total, axis(1), keepdims), axis(1), keepdims)),
                testing::Each(-401 * 19));
  });
}

template <class T>
void check_exp_beside_rare_values(T limit) {
  std::vector<T> usual;
  std::vector<T> mixed;
  for (int i = -4000; i <= 4000; ++i) {
    usual.push_back(limit * static_cast<T>(i) / 4000);
    mixed.insert(mixed.end(), {usual.back(), -std::numeric_limits<T>::infinity()});
  }
  EXPECT_EQ(download(exp(view(usual))), download(eval(exp(view(mixed))).slice(0, 0, {}, 2)));
}

// A softmax has both, and each takes its own way through the kernel.
TEST_P(CpuRows, ExpHasTheSameBitsBesideAMaskedElement) {
  check_exp_beside_rare_values<float>(105);
  check_exp_beside_rare_values<double>(750);
}

}  // namespace
}  // namespace lanefold::test
