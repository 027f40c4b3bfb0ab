#include <numeric>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

using std::int64_t;
using testing::ElementsAre;

LANEFOLD_DEVICE_SUITE(Selections);

void check_type(const Device& device, DType type) {
  std::vector<int64_t> lengths = edge_lengths();
  lengths.insert(lengths.end(), {0, 16384, 16385, 11264, 11265, 33 * 11264 + 1});
  for (const int64_t n : lengths) {
    const AnyArray flat = random_array(type, n, 12);
    const AnyArray noise = random_array(DType::uint8, n, 13);
    const std::vector<Value> values = values_of(flat);
    const std::vector<Value> draws = values_of(noise);
    for (const int bar : {0, 3, 128, 256}) {
      std::vector<Value> want;
      for (int64_t i = 0; i < n; ++i) {
        if (draws[i].real() < bar) want.push_back(values[i]);
      }
      for (const Arrangement arrangement : all_arrangements) {
        if (arrangement != Arrangement::contiguous && (n != 7 * 16 * 700 || bar != 128)) continue;
        const AnyArray x = arrange(device, flat, arrangement).view;
        const AnyExpr keep = cast<int>(arrange(device, noise, arrangement).view) < bar;
        ASSERT_TRUE(values_of(eval(copy_if(x, keep))) == want) << n << " below " << bar;
      }
    }
  }
}

TEST_P(Selections, MatchALoopInt8) { check_type(device, DType::int8); }
TEST_P(Selections, MatchALoopFloat16) { check_type(device, DType::float16); }
TEST_P(Selections, MatchALoopFloat32) { check_type(device, DType::float32); }
TEST_P(Selections, MatchALoopInt64) { check_type(device, DType::int64); }
TEST_P(Selections, MatchALoopComplex128) { check_type(device, DType::complex128); }

TEST_P(Selections, PositionsMatchALoop) {
  for (const int64_t n : {1, 63, 65, 16385, 7 * 16 * 700}) {
    const AnyArray noise = random_array(DType::uint8, n, 14);
    const std::vector<Value> draws = values_of(noise);
    for (const int bar : {0, 1, 128, 256}) {
      std::vector<int64_t> want;
      for (int64_t i = 0; i < n; ++i) {
        if (draws[i].real() < bar) want.push_back(i);
      }
      for (const Arrangement arrangement : all_arrangements) {
        if (arrangement != Arrangement::contiguous && n != int64_t{7} * 16 * 700) continue;
        const AnyExpr keep = cast<int>(arrange(device, noise, arrangement).view) < bar;
        ASSERT_EQ(download(eval(nonzero(keep))), want) << n << " below " << bar;
      }
      // Into every second place of a target that is too short.
      const auto room = std::ssize(want) / 2;
      const auto memory = upload(std::vector<int64_t>(2 * room + 2, -1));
      const Array<int64_t> count(device, {});
      run(into(memory.reshape({room + 1, 2}).select(1, 0).slice(0, 0, room), count,
               nonzero(cast<int>(copy_to(device, noise)) < bar)));
      std::vector<int64_t> spaced(2 * room + 2, -1);
      for (int64_t i = 0; i < room; ++i) spaced[2 * i] = want[i];
      EXPECT_EQ(download(memory), spaced);
      EXPECT_EQ(count.item(), std::ssize(want));
    }
  }
}

TEST_P(Selections, AShortOutputIsNotOverrun) {
  const auto x = eval(default_stream(device), iota({100'000}));
  const auto memory = upload(std::vector<double>(5, -1));
  const Array<int64_t> count(device, {});
  const Array<std::uint8_t> small_count(device, {1});
  const Counters used =
      counted([&] { run(into(memory.slice(0, 1, 4), count, copy_if(x, x & 1))); });
  EXPECT_EQ(std::pair(used.passes(), used.waits()), std::pair(1L, 0L));
  EXPECT_THAT(download(memory), ElementsAre(-1, 1, 3, 5, -1));
  EXPECT_EQ(count.item(), 50'000);
  run(into(memory.slice(0, 0, 0), small_count, nonzero(x)));
  EXPECT_EQ(small_count.item(), 255);
}

TEST_P(Selections, SeveralArraysInPlaceInOnePass) {
  const int64_t n = 300'000;
  const auto [id, weight] = eval(default_stream(device), iota<int>({n}), iota<double>({n}) / 2);
  const Array<int64_t> count(device, {});
  const Array<double> total(device, {});
  const auto keep = (id & 3) == 1;
  const Plan plan =
      compile(into(id, count, copy_if(id, keep)), into(weight, count, copy_if(weight, keep)),
              into(total, sum(weight, mask(keep))));
  // OpenCL stages the mask and the elements.
  const std::int64_t staged = device.kind() == "opencl" ? n * (1 + 12) : 0;
  EXPECT_LT(plan.scratch_bytes(), staged + n * 12 / 100);
  EXPECT_EQ(counted([&] { plan.run(); }).passes(), 1);
  EXPECT_EQ(std::pair(count.item(), total.item()), std::pair(n / 4, 5624962500.0));
  const auto want = where(iota({n}) < n / 4, 4 * iota({n}) + 1, iota({n}));
  EXPECT_TRUE(read(all(id == want && 2 * weight == want)));
}

TEST_P(Selections, AnOverlappingOutputKeepsItsRest) {
  const auto x = upload<int>({1, -2, 3, -4, 5, -6});
  run(into(x.slice(0, 1), Array<int>(device, {}), copy_if(x, x > 0)));
  EXPECT_THAT(download(x), ElementsAre(1, 1, 3, 5, 5, -6));
}

TEST_P(Selections, AMaskWithOneAxisPicksRows) {
  const auto grid = eval(default_stream(device), iota<float>({4, 3}));
  const auto keep = upload<int>({0, 7, 0, 1});
  const auto [rows, places, total] = read(copy_if(grid, keep), nonzero(grid > 9), sum(grid));
  EXPECT_EQ(rows.shape(), Shape(2, 3));
  EXPECT_THAT(download(rows), ElementsAre(3, 4, 5, 9, 10, 11));
  EXPECT_THAT(download(places), ElementsAre(10, 11));
  EXPECT_EQ(total, 66);

  const auto columns = upload(std::vector<float>(9)).reshape({3, 3});
  const Array<int> count(device, {});
  run(into(columns.transpose(), count, copy_if(grid, keep)));
  EXPECT_THAT(download(columns), ElementsAre(3, 9, 0, 4, 10, 0, 5, 11, 0));
  EXPECT_EQ(count.item(), 2);
  run(into(grid, copy_if(grid, grid.select(1, 0) > 4)));
  EXPECT_THAT(download(grid.select(1, 1)), ElementsAre(7, 10, 7, 10));
}

TEST_P(Selections, MistakesAreNamed) {
  const Array<float> grid(device, {4, 3});
  expect_error([&] { copy_if(grid, iota({3})); }, ErrorCode::shape, {"copy_if", "(3,)", "(4, 3)"});
  expect_error([&] { run(into(grid, copy_if(grid, grid > 0))); }, ErrorCode::shape,
               {"(12,)", "(4, 3)"});
  expect_error([&] { run(into(grid, grid, copy_if(grid, iota({4})))); }, ErrorCode::shape,
               {"count"});
}

TEST_P(Selections, TakesWholeRowsIntoWhateverRoomThereIs) {
  for (const std::int64_t width : {3, 36, 301}) {
    const std::int64_t rows = width == 3 ? 12001 : 1201;
    std::vector<int> values(rows * width);
    std::iota(values.begin(), values.end(), 0);
    const auto x = upload(values).reshape({rows, width});
    for (const int every : {1, 50, 50000}) {
      std::vector<int> wanted;
      for (const int value : values) {
        if ((value / width + 1) % every == 0) wanted.push_back(2 * value);
      }
      std::vector<std::uint8_t> keep(rows);
      for (std::int64_t row = every - 1; row < rows; row += every) keep[row] = 1;
      const auto selection = copy_if(x * 2, upload(keep) != 0);
      const Array<int> all = read(selection);
      EXPECT_EQ(std::vector(all.begin(), all.end()), wanted);

      const auto room = upload(std::vector<int>(31 * width, -1)).reshape({31, width});
      const Array<std::int64_t> count(device, {});
      const auto first_rows = into(room.slice(0, 0, 30), count, selection);
      run(first_rows);
      if (device != Device()) {
        EXPECT_THAT(explain(first_rows), testing::HasSubstr("pass 2 of 2"));
        // The rows' numbers need only as much room as the target has.
        const auto all_rows = into(Array<int>(device, x.shape()), count, selection);
        EXPECT_LT(compile(first_rows).scratch_bytes() + 7 * rows,
                  compile(all_rows).scratch_bytes());
      }
      EXPECT_EQ(count.item(), rows / every);
      wanted.resize(std::min<std::size_t>(wanted.size(), 30 * width));
      wanted.resize(31 * width, -1);
      EXPECT_EQ(download(room), wanted);
    }
  }
}

}  // namespace
}  // namespace lanefold::test
