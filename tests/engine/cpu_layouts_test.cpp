// What the CPU reads and writes other than as whole aligned vectors.
#include <sys/mman.h>

#include <algorithm>

#include "support/guard_page.hpp"
#include "support/numbers.hpp"

namespace lanefold::test {
namespace {

class CpuLayouts : public OnDevice {};
LANEFOLD_RUN_ON(CpuLayouts, "cpu");

std::vector<double> digits(std::int64_t count) {
  std::vector<double> values = eighths(count);
  for (double& x : values) x = std::trunc(std::abs(x));
  return values;
}

TEST_P(CpuLayouts, SpacedElementsEndWhereTheirArrayDoes) {
  for (const DType type : {DType::uint8, DType::int16, DType::float32, DType::float64}) {
    for (std::int64_t step = 2; step <= 9; ++step) {
      for (const std::int64_t n : {5, 64, 333}) {
        for (const std::int64_t parts : {std::int64_t{1}, step - 1, step}) {
          const std::vector<double> values = digits((n - 1) * step + parts);
          std::vector<double> wanted(n);
          for (std::int64_t i = 0; i < n * parts; ++i)
            wanted[i / parts] +=
                values[i / parts * step + i % parts] * static_cast<double>(i % parts + 1);
          std::shared_ptr<void> mapping;
          const AnyArray flat = beside_guard_page(
              array_of(device, type, values, {std::ssize(values)}), true, mapping);
          const AnyArray x = AnyArray::borrow(flat.data(), type, {n, parts}, Strides(step, 1));
          EXPECT_TRUE(are_near(eval(dot(x, eval(cast(iota({parts}) + 1, type)), axis(1))), wanted))
              << n << " times " << parts << " of " << step << ' ' << name(type);
        }
      }
    }
  }
}

TEST_P(CpuLayouts, AColumnIsAddedToLongRows) {
  for (const std::int64_t width : {255, 256, 300, 5000}) {
    const std::vector<double> values = eighths(7 * width);
    std::vector<double> wanted = values;
    for (std::int64_t i = 0; i < std::ssize(wanted); ++i) wanted[i] += values[i - i % width + 1];
    const AnyArray x = array_of(device, DType::float32, values, {7, width});
    EXPECT_TRUE(are_near(eval(x + x.slice(1, 1, 2)), wanted)) << width;
  }
}

TEST_P(CpuLayouts, ATransposedArrayMeetsItsOwnRow) {
  for (const auto& [height, width] : {std::pair{40, 70}, {700, 600}}) {
    const std::vector<double> values = eighths(std::int64_t{height} * width);
    std::vector<double> wanted(values.size());
    for (int i = 0; i < height * width; ++i)
      wanted[i] = values[i % width * height + i / width] + values[i % width * height + 1];
    const AnyArray x = array_of(device, DType::float32, values, {width, height}).transpose();
    EXPECT_TRUE(are_near(eval(x + x.slice(0, 1, 2)), wanted)) << width;
  }
}

TEST_P(CpuLayouts, TransposedArraysAreCombinedIntoResultsOfAnyLayout) {
  for (const auto& [height, width] : {std::pair{128, 128}, {129, 1100}, {515, 131}}) {
    const int count = 2 * height * width;
    const std::vector<double> values = digits(count + 1);
    std::vector<double> totals(count);
    std::vector<double> tests(count);
    std::vector<double> padded(std::int64_t{2} * height * (width + 3), 99);
    const std::vector<double> blank = padded;
    for (int i = 0; i < count; ++i) {
      const int row = i / width % height;
      const int plane = i / width / height * height * width;
      const int at = plane + i % width * height + row;
      totals[i] = values[at] + values[at + 1] + values[plane + i % width * height] + values[i];
      tests[i] = values[at] < values[at + 1] ? 1 : 0;
      padded[i / width * (width + 3) + i % width + 1] = values[at] + values[at + 1];
    }
    for (const DType type : {DType::int8, DType::float16, DType::float32, DType::int64,
                             DType::complex64, DType::complex128}) {
      SCOPED_TRACE(testing::Message() << name(type) << " " << height);
      const AnyArray all = array_of(device, type, values, {count + 1});
      const Shape stored{2, width, height};
      const auto from = [&](int first) {
        return all.slice(0, first, first + count).reshape(stored).transpose(Dims{0, 2, 1});
      };
      const AnyArray x = from(0);
      const AnyArray y = from(1);
      const AnyArray plain = all.slice(0, 0, count).reshape(x.shape());
      const AnyArray gapped = array_of(device, type, blank, {2, height, width + 3});
      const AnyArray turned = AnyArray(device, DType::bool_, stored).transpose(Dims{0, 2, 1});
      run(into(gapped.slice(2, 1, -2), x + y), into(turned, real(x) < real(y)));
      EXPECT_TRUE(are_near(eval(real(gapped)), padded));
      EXPECT_TRUE(are_near(turned, tests));
      EXPECT_TRUE(are_near(eval(real(x) < real(y)), tests));
      EXPECT_TRUE(are_near(eval(real(x + y + x.slice(1, 0, 1) + plain)), totals));
    }
  }
}

TEST_P(CpuLayouts, RowsAndColumnsAreTakenFromATransposedArray) {
  constexpr int height = 150;
  constexpr int width = 1100;
  const std::vector<double> values = digits(std::int64_t{height} * width);
  for (const int count : {130, 1200}) {
    std::vector<int> indices(count);
    for (int i = 0; i < count; ++i) indices[i] = i * i % height;
    std::vector<double> rows(std::int64_t{count} * width);
    std::vector<double> columns(std::int64_t{height} * count);
    for (int i = 0; i < count * width; ++i)
      rows[i] = values[i % width * height + indices[i / width]];
    for (int i = 0; i < height * count; ++i)
      columns[i] = values[indices[i % count] * height + i / count] + 1;
    for (const DType type : {DType::uint8, DType::float32, DType::float64}) {
      const AnyArray x = array_of(device, type, values, {width, height}).transpose();
      EXPECT_TRUE(are_near(eval(take(x, view(indices), axis(0))), rows)) << name(type) << count;
      EXPECT_TRUE(are_near(eval(take(x, view(indices), axis(1)) + 1), columns))
          << name(type) << count;
    }
  }
}

TEST_P(CpuLayouts, LinesOfATransposedArrayAreNormalisedAndSortedIntoRows) {
  constexpr int height = 300;
  constexpr int width = 150;
  const std::vector<double> values = digits(std::int64_t{height} * width);
  std::vector<double> shares(values.size());
  std::vector<double> sorted(values.size());
  for (int column = 0; column < width; ++column) {
    std::vector<double> line(values.begin() + column * std::ptrdiff_t{height},
                             values.begin() + (column + 1) * std::ptrdiff_t{height});
    double total = 0;
    for (const double value : line) total += std::exp(value);
    for (int row = 0; row < height; ++row)
      shares[row * width + column] = std::exp(line[row]) / total;
    std::ranges::sort(line);
    for (int row = 0; row < height; ++row) sorted[row * width + column] = line[row];
  }
  const AnyArray x = array_of(device, DType::float64, values, {width, height}).transpose();
  EXPECT_TRUE(are_near(eval(softmax(x, axis(0))), shares, 1e-13));
  EXPECT_TRUE(are_near(eval(sort(x, axis(0))), sorted));
  // Only a result in the array's own order shares the statistics' pass.
  const AnyArray alike = AnyArray(device, DType::float64, {width, height}).transpose();
  EXPECT_EQ(counted([&] { run(into(alike, softmax(x, axis(0)))); }).passes(), 1);
  EXPECT_EQ(counted([&] { std::ignore = eval(softmax(x, axis(0))); }).passes(), 2);
  EXPECT_TRUE(are_near(alike, shares, 1e-13));
}

TEST_P(CpuLayouts, AnArrayIsRotated) {
  for (const auto& [height, width] : {std::pair{3, 200}, {70, 40}, {300, 515}}) {
    const std::vector<double> values = digits(std::int64_t{height} * width);
    std::vector<double> wanted(values.size());
    for (int i = 0; i < height * width; ++i)
      wanted[i] = values[i % width * height + height - 1 - i / width];
    for (const DType type : {DType::uint8, DType::int16, DType::float32, DType::float64}) {
      const AnyArray x = array_of(device, type, values, {width, height}).transpose();
      EXPECT_TRUE(are_near(eval(x.slice(0, {}, {}, -1)), wanted)) << name(type) << width;
    }
  }
}

TEST_P(CpuLayouts, ColumnsOfATransposedArrayAreScannedAStretchAtATime) {
  for (const auto& [height, width] : {std::pair{60, 1024}, {257, 1100}, {300, 64}, {129, 301}}) {
    const std::vector<double> values = digits(std::int64_t{height} * width);
    std::vector<double> wanted(values.size());
    for (int i = 0; i < height * width; ++i)
      wanted[i] = values[i % width * height + i / width] + (i < width ? 0 : wanted[i - width]);
    for (const DType type : {DType::uint8, DType::int64, DType::float64}) {
      const AnyArray x = array_of(device, type, values, {width, height}).transpose();
      EXPECT_TRUE(are_near(eval(inclusive_scan(x, axis(0))), wanted)) << name(type) << width;
    }
  }
}

TEST_P(CpuLayouts, AScanOfColumnsIsWrittenToTargetsOfEitherOrder) {
  for (const auto& [height, width] : {std::pair{48, 32}, {129, 65}, {300, 2100}}) {
    const std::vector<double> values = digits(std::int64_t{height} * width);
    std::vector<double> wanted = values;
    for (int i = width; i < height * width; ++i) wanted[i] += wanted[i - width];
    const std::vector<double> blank(std::int64_t{height + 2} * width, 99);
    std::vector<double> padded = blank;
    for (int i = 0; i < height * width; ++i)
      padded[i % width * (height + 2) + i / width + 1] = wanted[i];
    for (const DType type : {DType::int16, DType::float32, DType::float64}) {
      const AnyExpr totals =
          inclusive_scan(array_of(device, type, values, {height, width}), axis(0));
      const AnyArray gapped = array_of(device, type, blank, {width, height + 2});
      const AnyArray plain(device, type, {height, width});
      run(into(plain, totals), into(gapped.slice(1, 1, -1).transpose(), totals));
      EXPECT_TRUE(are_near(plain, wanted)) << name(type) << width;
      EXPECT_TRUE(are_near(gapped, padded)) << name(type) << width;
    }
  }
}

TEST_P(CpuLayouts, ShortRowsAreStoredWithoutTouchingTheirGaps) {
  for (const std::int64_t width : {2, 3, 9, 24, 33, 64, 65, 130}) {
    const std::vector<double> values = digits(5 * 70 * width);
    for (const DType type : {DType::uint8, DType::float64}) {
      std::vector<double> wanted(5 * 71 * (width + 2), 99);
      const AnyArray all = array_of(device, type, wanted, {5, 71, width + 2});
      run(into(all.slice(1, 1).slice(2, 1, -1), array_of(device, type, values, {5, 70, width})));
      for (std::int64_t i = 0; i < std::ssize(values); ++i)
        wanted[(i / width + i / width / 70 + 1) * (width + 2) + i % width + 1] = values[i];
      EXPECT_TRUE(are_near(all, wanted)) << name(type) << width;
    }
  }
}

// In the next five tests, so much is written that it bypasses the cache.
TEST_P(CpuLayouts, LargeOutputsOfColumnScansMayHaveUnalignedRows) {
  for (const std::int64_t width : {17, 64, 701, 4096}) {
    const std::int64_t height = (1 << 21) / width + 1;
    const auto rows = eval(iota({height, width}));
    const auto columns = eval(rows.transpose());
    for (const auto& x : {rows.slice(0, 0), columns.transpose()}) {
      const auto totals = eval(inclusive_scan(x, axis(0)));
      const auto turned = eval(inclusive_scan(x.transpose(), axis(1)));
      std::int64_t wrong = 0;
      for (std::int64_t i = 0; i < height * width; ++i) {
        const std::int64_t wanted = (i / width + 1) * (i + i % width) / 2;
        wrong += totals.data()[i] != wanted ? 1 : 0;
        wrong += turned.data()[i % width * height + i / width] != wanted ? 1 : 0;
      }
      EXPECT_EQ(wrong, 0) << width;
    }
  }
}

TEST_P(CpuLayouts, LargeOutputsOfTransposedArraysMayHaveUnalignedRows) {
  for (const std::int64_t width : {2048, 2051}) {
    constexpr std::int64_t height = 2100;
    const auto x = eval(iota<std::int32_t>({width, height})).transpose();
    const auto y = eval(iota<std::int32_t>({width, height}) * 2).transpose();
    const auto total = eval(x + y);
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < height * width; ++i)
      wrong += total.data()[i] != 3 * (i % width * height + i / width) ? 1 : 0;
    EXPECT_EQ(wrong, 0) << width;
  }
}

TEST_P(CpuLayouts, LargeOutputsKeepTheGapsBetweenTheirRows) {
  for (const auto& [width, lead] : {std::pair{16, 0}, {48, 16}, {48, 4}, {48, 1}, {44, 16}}) {
    constexpr int pitch = 64;
    const std::int64_t rows = (1 << 22) / width + 1;
    const auto whole = eval(full<std::int32_t>({rows, pitch}, -7));
    const auto given = eval(iota<std::int32_t>({rows * width})).reshape({rows, width});
    run(into(whole.slice(1, lead, lead + width), given + 1));
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < rows * pitch; ++i) {
      const std::int64_t column = i % pitch - lead;
      const bool is_written = column >= 0 && column < width;
      wrong += whole.data()[i] != (is_written ? i / pitch * width + column + 1 : -7) ? 1 : 0;
    }
    EXPECT_EQ(wrong, 0) << width << " from " << lead;
  }
}

TEST_P(CpuLayouts, LargeOutputsOfWindowsMayStartAnywhere) {
  constexpr std::int64_t width = 41;
  for (const std::int64_t columns : {1, 3, 259}) {
    const std::int64_t n = ((1 << 21) / columns + 2) * columns;
    const auto x = eval(iota<double>({n + (width - 1) * columns})).reshape({-1, columns});
    for (const int lead : {0, 1}) {
      const auto means = eval(full<double>({n + 2}, -7));
      const auto peaks = eval(full<double>({n + 2}, -7));
      const auto part = [&](const auto& of) {
        return of.slice(0, lead, lead + n).reshape({-1, columns});
      };
      run(into(part(means), mean(x, axis(0), window(width))));
      run(into(part(peaks), max(x, axis(0), window(width))));
      std::int64_t wrong = 0;
      for (std::int64_t i = -lead; i < n + 2 - lead; ++i) {
        const auto wanted = [&](std::int64_t row) {
          return i >= 0 && i < n ? static_cast<double>(i + row * columns) : -7;
        };
        wrong += means.data()[i + lead] != wanted(width / 2) ? 1 : 0;
        wrong += peaks.data()[i + lead] != wanted(width - 1) ? 1 : 0;
      }
      EXPECT_EQ(wrong, 0) << columns << " from " << lead;
    }
  }
}

TEST_P(CpuLayouts, LargeOutputsMayHaveUnalignedRows) {
  const auto x = eval(cast<std::int16_t>(iota({(1 << 23) + 5000}) & 1023));
  for (const std::int64_t width : {31, 104, 131, 4999}) {
    const std::int64_t rows = (1 << 23) / width + 1;
    const auto given = x.slice(0, 0, rows * width).reshape({rows, width});
    const auto whole = eval(full<std::int16_t>({rows * width + 2}, -7));
    const auto out = whole.slice(0, 1, -1).reshape({rows, width});
    const auto tops = eval(max(given, axis(1), keepdims));
    run(into(out, max(given, axis(1), keepdims) - given));
    EXPECT_TRUE(read(all(out + given == tops))) << width;
    EXPECT_EQ(std::pair(*whole.begin(), whole.data()[rows * width + 1]),
              (std::pair<std::int16_t, std::int16_t>(-7, -7)));
  }
}

TEST_P(CpuLayouts, ASelectionOfRowsMatchesALoop) {
  for (const std::int64_t width : {2, 40, 40'000}) {
    const std::int64_t rows = 100'000 / width + 3;
    const std::vector<double> values = eighths(rows * width);
    const std::vector<double> draws = eighths(rows, 2);
    const AnyArray x = array_of(device, DType::float32, values, {rows, width});
    const AnyArray turned = copy_to(device, x.transpose()).transpose();
    for (const double bar : {-9.0, -7.7, 0.0, 9.0}) {
      std::vector<double> wanted;
      for (std::int64_t i = 0; i < rows * width; ++i) {
        if (draws[i / width] < bar) wanted.push_back(values[i]);
      }
      for (const AnyExpr& source : {AnyExpr(x), AnyExpr(turned), x + turned - x})
        EXPECT_TRUE(are_near(eval(copy_if(source, view(draws) < bar)), wanted))
            << width << ' ' << bar;
    }
  }
}

TEST_P(CpuLayouts, DroppedRowsAreNotReadNorAShortOutputOverrun) {
  const std::int64_t width = sysconf(_SC_PAGESIZE) / std::int64_t{sizeof(float)};
  const std::vector<double> values = eighths(6 * width);
  std::array<std::shared_ptr<void>, 2> mappings;
  const AnyArray x =
      beside_guard_page(array_of(device, DType::float32, values, {6, width}), false, mappings[0]);
  ASSERT_EQ(mprotect(static_cast<float*>(x.data()) + width, 2 * width * sizeof(float), PROT_NONE),
            0);
  const AnyArray out = beside_guard_page(x.slice(0, 4, 6), true, mappings[1]);
  std::vector<double> wanted(values.begin(), values.begin() + width);
  wanted.insert(wanted.end(), values.begin() + 3 * width, values.begin() + 4 * width);
  const Array<std::int64_t> count(device, {});
  for (const AnyExpr& source : {AnyExpr(x), x + x - x}) {
    run(into(out, count, copy_if(source, upload<int>({1, 0, 0, 1, 1, 0}))));
    EXPECT_TRUE(are_near(out, wanted));
    EXPECT_EQ(count.item(), 3);
  }
}

}  // namespace
}  // namespace lanefold::test
