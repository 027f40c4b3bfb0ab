// Files of many blocks, and channels.
#include <fcntl.h>

#include <cmath>
#include <map>
#include <random>

#include "command.hpp"

namespace lanefold::test {
namespace {

std::string worst_places(const Outcome& outcome) {
  const Json report = outcome.json();
  Json places;
  for (const Json& each : report["worst"]) places.push_back(each["position"]);
  return places.dump();
}

class Blocks : public Command {
 protected:
  /// A sparse file of float32 zeros, but for some values at (row, column).
  std::string grid(const std::string& name, std::int64_t rows, std::int64_t columns, bool fortran,
                   const std::map<std::pair<std::int64_t, std::int64_t>, float>& values) {
    const std::string shape = "(" + std::to_string(rows) + ", " + std::to_string(columns) + ")";
    const std::string header = npy("'<f4'", shape, "", fortran);
    std::string file = write(name, header);
    std::filesystem::resize_file(file, header.size() + 4 * rows * columns);
    std::fstream stream(file);
    for (const auto& [at, value] : values) {
      const auto [row, column] = at;
      stream.seekp(std::ssize(header) +
                   4 * (fortran ? column * rows + row : row * columns + column));
      stream << bytes_of<float>({value});
    }
    return file;
  }
};

TEST_F(Blocks, ExactSumsSpanThem) {
  const auto file = grid("far.npy", 5'000'000, 2, false,
                         {{{0, 0}, 0x1p120F},
                          {{1, 0}, 5},
                          {{2, 0}, 0x1p60F},
                          {{3, 1}, NAN},
                          {{4'999'997, 0}, -0x1p60F},
                          {{4'999'998, 1}, 2},
                          {{4'999'999, 0}, -0x1p120F}});
  for (const std::string& device : devices()) {
    const Json got =
        run({"stats", file, "--exact", "--axis", "0", "--json", "--device", device}).json();
    EXPECT_EQ(got["sum"], 7) << device;
    EXPECT_EQ(got["mean"], 7 / 9'999'999.0) << device;
    EXPECT_EQ(got["norm_l2"], std::sqrt(2) * 0x1p120) << device;
    EXPECT_EQ(got["channels"][0]["sum"], 5) << device;
  }
}

TEST_F(Blocks, ExactTakesIntegersButNoPairs) {
  const auto integers = vector<std::int64_t>("i.npy", "<i8", {INT64_MAX, INT64_MAX, 1});
  EXPECT_THAT(run({"stats", integers, "--exact"}).out, HasSubstr("18446744073709551615"));
  const auto pairs = write("c.npy", npy("'<c8'", "(1,)", bytes_of<float>({1, 2})));
  expect_error(run({"stats", pairs, "--exact"}), {"c.npy", "--exact takes real data"});
}

TEST_F(Blocks, LargeFilesTakeUnder512MiB) {
  constexpr std::int64_t limit = 512 << 20;
  const auto want = grid("want.npy", 40000, 4000, false, {{{39999, 3999}, 3}, {{9, 9}, -4}});
  const auto got = grid("got.npy", 40000, 4000, true, {{{39999, 3999}, 3}, {{30000, 1}, 3}});

  const Outcome stats = run({"stats", want, got, "--json"});
  EXPECT_LT(stats.peak_bytes, limit);
  EXPECT_THAT(stats.out, HasSubstr(R"("argmin": 36009, "argmax": 159999999, "sum": -1.0)"));
  EXPECT_THAT(stats.out, HasSubstr(R"("argmin": 0, "argmax": 120000001, "sum": 6.0)"));

  const Outcome spread =
      run({"stats", want, "--quantiles", "0,0.5,1", "--histogram", "2", "--json"});
  EXPECT_LT(spread.peak_bytes, limit);
  expect_fields(spread, R"({"histogram": {"edges": [-4, -0.5, 3], "counts": [1, 159999999]},
    "quantiles": [{"level": 0, "value": -4}, {"level": 0.5, "value": 0}, {"level": 1, "value": 3}]})");

  const Outcome comparison = run({"compare", want, got, "--json"});
  EXPECT_LT(comparison.peak_bytes, limit);
  expect_fields(comparison, R"({"count": 160000000, "mismatches": 2, "max_error_index": 36009})");
  EXPECT_DOUBLE_EQ(comparison.json()["rmse"].get<double>(), 5 / std::sqrt(16e7));
}

TEST_F(Blocks, TheWorstPlacesComeFromAllBlocksOnEveryDevice) {
  // A row is longer than a block.
  const auto want = grid("want.npy", 2, 9000000, false, {});
  const auto got = grid("got.npy", 2, 9000000, false,
                        {{{0, 0}, 2},
                         {{0, 1}, 1},
                         {{0, 2}, 1},
                         {{0, 3}, 1},
                         {{0, 4}, 1},
                         {{0, 8999999}, 2},
                         {{1, 0}, 1},
                         {{1, 8999999}, -7}});
  for (const std::string& device : devices()) {
    const Outcome outcome = run({"compare", want, got, "--json", "--device", device});
    expect_fields(outcome, R"({"mismatches": 8})");
    EXPECT_EQ(worst_places(outcome), "[[1,8999999],[0,0],[0,8999999],[0,1],[0,2]]") << device;
  }
}

TEST_F(Blocks, TiesGoToTheLowestRowMajorIndexInAnyOrderOfReading) {
  const auto tied = [this](const std::string& name, bool fortran) {
    return grid(name, 5000, 5000, fortran,
                {{{4999, 0}, 2}, {{1, 4999}, 2}, {{3000, 3000}, 2}, {{2, 0}, 1}, {{0, 4998}, 1}});
  };
  for (const bool fortran : {false, true}) {
    const auto got = tied("got.npy", fortran);
    const Outcome stats = run({"stats", got, "--json"});
    expect_fields(stats, R"({"argmin": 0, "argmax": 9999, "sum": 8})");
    for (const bool other : {false, true}) {
      const Outcome outcome =
          run({"compare", grid("want.npy", 5000, 5000, other, {}), got, "--json"});
      expect_fields(outcome,
                    R"({"count": 25000000, "first_mismatch": 4998, "max_error_index": 9999})");
      EXPECT_EQ(worst_places(outcome), "[[1,4999],[3000,3000],[4999,0],[0,4998],[2,0]]");
    }
  }
}

TEST_F(Blocks, FortranOrderGivesTheReportOfCOrderWhateverTheTies) {
  std::mt19937 random(19);
  constexpr std::size_t rows = 50, columns = 37, layers = 41;
  for (const std::size_t marks : {1, 2, 5, 30, 1000, 200'000}) {
    std::array<std::string, 2> zeros, marked;
    std::string by_rows(rows * columns * layers, '\0');
    std::string by_columns = by_rows;
    for (std::size_t mark = 0; mark < marks; ++mark) {
      const std::size_t i = random() % rows, j = random() % columns, k = random() % layers;
      by_rows[(i * columns + j) * layers + k] = by_columns[(k * columns + j) * rows + i] =
          static_cast<char>(random() % 5 - 2);
    }
    for (const bool fortran : {false, true}) {
      const auto file = [&](const std::string& name, const std::string& bytes) {
        return write(name + (fortran ? "_f.npy" : "_c.npy"),
                     npy("'|i1'", "(50, 37, 41)", bytes, fortran));
      };
      zeros[fortran] = file("zeros", std::string(by_rows.size(), '\0'));
      marked[fortran] = file("marked", fortran ? by_columns : by_rows);
    }
    const auto reports = [&](bool fortran) {
      Json stats = run({"stats", marked[fortran], "--json"}).json();
      stats.erase("file");
      return Json{stats, run({"compare", zeros[fortran], marked[fortran], "--json"}).json()};
    };
    EXPECT_EQ(reports(true), reports(false)) << marks;
  }
}

TEST_F(Blocks, ChannelsRunOnThroughBlocks) {
  const auto file = grid("a.npy", 3, 5000000, false, {{{0, 7}, 1}, {{2, 4999999}, 8}});
  const Json rows = run({"stats", file, "--axis", "-1", "--json"}).json()["channels"];
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0]["argmax"], 7);
  EXPECT_EQ(rows[1]["max"], 0);
  EXPECT_EQ(rows[2]["argmax"], 4999999);

  const Json columns = run({"stats", file, "--axis", "0", "--json", "--dtype", file + "=float32",
                            "--shape", file + "=-1,2", "--offset", file + "=128"})
                           .json()["channels"];
  ASSERT_EQ(columns.size(), 2);
  EXPECT_EQ(columns[1]["count"], 7500000);
  EXPECT_EQ(columns[1]["argmax"], 7499999);
  EXPECT_EQ(columns[1]["sum"], 9);
}

TEST_F(Blocks, ATerminalGetsAProgressBar) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  ASSERT_GE(terminal, 0);
  ASSERT_EQ(grantpt(terminal) | unlockpt(terminal), 0);
  const auto file = grid("a.npy", 2, 1 << 23, false, {});
  EXPECT_EQ(run({"stats", file}).err, "");
  EXPECT_EQ(run({"stats", file}, "LANEFOLD_DEVICE=", std::string("2>") + ptsname(terminal)).status,
            0);
  std::string shown;
  for (char next = 0; read(terminal, &next, 1) == 1;) shown += next;
  close(terminal);
  EXPECT_THAT(shown, testing::AllOf(HasSubstr("] 50%"), testing::EndsWith("\r\x1b[K")));
}

TEST_F(Blocks, ChannelsAreATableAndBadAxesAreNamed) {
  const auto image = write("a.ppm", "P3 2 1 255  1 20 3  5 20 7");
  const std::string text = run({"stats", image, "--axis", "0,1"}).out;
  EXPECT_THAT(text, HasSubstr("\nchannel  count  nan_count  inf_count  min  max  argmin"));
  EXPECT_THAT(text, HasSubstr("\n(2,)     2      0          0          3    7    0"));

  expect_error(run({"stats", image, "--axis", "3"}), {"a.ppm", "--axis 3", "(1, 2, 3)"});
  expect_error(run({"stats", image, "--axis", "0,-3"}), {"--axis -3 is given twice"});
  expect_error(run({"stats", grid("a.npy", 5000, 2, false, {}), "--axis", "1"}),
               {"a.npy", "5000 channels", "4096"});
  const auto huge = grid("huge.npy", 32768, 32769, false, {});
  expect_error(run({"compare", huge, huge, "--diff", path("d.png")}), {"huge.npy", "2^30"});
}

TEST_F(Blocks, QuantilesAreFieldsAndAHistogramHasBars) {
  const auto file = vector<float>("a.npy", "<f4", {1, 0, NAN, 4, 1, 0.5, INFINITY});
  for (const std::string& device : devices()) {
    // A file's name is not taken for the levels.
    EXPECT_THAT(run({"stats", "--quantiles", file, "--histogram", "4", "--device", device}).out,
                testing::EndsWith("q0.25      0.5\n"
                                  "q0.5       1\n"
                                  "q0.75      1\n"
                                  "q0.99      3.880000114440918\n\n"
                                  "from  to  count\n"
                                  "0     1   2      ########################################\n"
                                  "1     2   2      ########################################\n"
                                  "2     3   0\n"
                                  "3     4   1      ####################\n"));
  }
  const auto image = write("a.ppm", "P3 2 1 255  1 20 3  5 20 7");
  EXPECT_THAT(run({"stats", image, "--axis", "0,1", "--quantiles=0.5", "--histogram", "1"}).out,
              testing::AllOf(HasSubstr("  q0.5\n(0,)"), HasSubstr("  20\n(2,)"),
                             HasSubstr("\nchannel (2,)\nfrom  to  count\n1     20  2  ")));
}

TEST_F(Blocks, BadRequestsForDistributionsAreExplained) {
  const auto file = grid("a.npy", 4000, 2, false, {});
  expect_error(run({"stats", file, "--quantiles", "0.5,99"}), {"'99' is not a level from 0 to 1"});
  expect_error(run({"stats", file, "--histogram", "0"}), {"'0' is not a number of bins"});
  expect_error(run({"stats", file, "--range", "0,1"}), {"--range requires --histogram"});
  expect_error(run({"stats", file, "--histogram", "--range", "2,1"}), {"a.npy", "starts at 2"});
  expect_error(run({"stats", file, "--histogram", "1000", "--axis", "1"}),
               {"a.npy", "the limit is 24 with 4000 channels"});
  const auto pairs = write("c.npy", npy("'<c8'", "(1,)", bytes_of<float>({1, 2})));
  expect_error(run({"stats", pairs, "--quantiles"}), {"c.npy", "--quantiles takes real data"});
}

TEST_F(Blocks, EachSampleFileHasItsFiguresForEachChannel) {
  LANEFOLD_NEEDS_SAMPLES();
  const auto expect_figures = [](const Json& got, const Json& want) {
    for (const char* key : {"count", "min", "max"}) EXPECT_EQ(got[key], want[key]) << key;
    const std::map<std::string, std::string> ours{
        {"sum", "sum"}, {"mean", "mean"}, {"l2", "norm_l2"}, {"std", "stddev"}};
    for (const auto& [key, own] : ours)
      EXPECT_NEAR(got[own], want[key], 1e-12 * want["l2"].get<double>()) << key;
  };
  const Json files = Json::parse(contents(sample("expected.json")))["files"];
  int checked = 0;
  for (const auto& file : files.items()) {
    SCOPED_TRACE(file.key());
    const Json& want = file.value();
    if (!want.contains("channels")) continue;
    const char* axes = want["shape"].size() == 3 ? "0,1" : "0";
    const Json got = run({"stats", sample(file.key()), "--axis", axes, "--json"}).json();
    expect_figures(got, want);
    ASSERT_EQ(got["channels"].size(), want["channels"].size());
    for (std::size_t i = 0; i < want["channels"].size(); ++i, ++checked)
      expect_figures(got["channels"][i], want["channels"][i]);
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace lanefold::test
