// What `compare` adds to the library's report.
#include <cmath>

#include "command.hpp"

namespace lanefold::test {
namespace {

std::vector<std::int64_t> worst_indices(const Outcome& outcome) {
  const Json report = outcome.json();
  std::vector<std::int64_t> indices;
  for (const Json& place : report.at("worst")) indices.push_back(place["index"]);
  return indices;
}

TEST_F(Command, TheVerdictShowsTheWorstPlacesAndBothValues) {
  const std::string want = write("want.pgm", "P2 2 2 255 1 2 3 200");
  const std::string got = write("got.pgm", "P2 2 2 255 1 3 3 0");
  EXPECT_THAT(run({"compare", want, got}).out,
              ::testing::EndsWith("\nMISMATCH: 2 of 4 elements are out of tolerance; the worst:\n"
                                  "  at (1, 1): want 200, got 0, error 200\n"
                                  "  at (0, 1): want 2, got 3, error 1\n"));
  expect_fields(run({"compare", want, got, "--atol", "1", "--json"}),
                R"({"worst": [{"index": 3, "position": [1, 1], "want": 200, "got": 0,
                               "error": 200}]})");
  EXPECT_THAT(run({"compare", want, want}).out, HasSubstr("\nMATCH: 0 of 4"));
}

TEST_F(Command, TheWorstPlacesAreMismatchesOnEveryDevice) {
  const std::string want = vector<float>("want.npy", "<f4", {1000, 1, NAN, INFINITY, 1, INFINITY});
  const std::string got = vector<float>("got.npy", "<f4", {1050, 2, NAN, INFINITY, NAN, 1});
  for (const std::string& device : devices()) {
    const Outcome outcome =
        run({"compare", want, got, "--rtol", "0.1", "--json", "--device", device});
    expect_fields(outcome, R"({"mismatches": 3})");
    EXPECT_THAT(worst_indices(outcome), ::testing::ElementsAre(4, 5, 1)) << device;
  }
}

TEST_F(Command, ALoneNaNIsAWorstPlace) {
  const std::string want = vector<float>("want.npy", "<f4", {1, 2, 3});
  const std::string got = vector<float>("got.npy", "<f4", {1, NAN, 3});
  expect_fields(run({"compare", want, got, "--json"}),
                R"({"worst": [{"index": 1, "position": [1], "want": 2, "got": "NaN",
                               "error": "Infinity"}]})");
}

TEST_F(Command, TheWorstPlacesOfALargeFileAreInOrder) {
  std::vector<std::int8_t> values(3'000'000);
  const std::string want = vector("want.npy", "|i1", values);
  values[7] = values[2'999'999] = 5;
  values[1'500'000] = values[1'500'001] = -9;
  values[0] = values[2'500'000] = 1;
  EXPECT_THAT(worst_indices(run({"compare", want, vector("got.npy", "|i1", values), "--json"})),
              ::testing::ElementsAre(1'500'000, 1'500'001, 7, 2'999'999, 0));
}

TEST_F(Command, TheWorstPlacesTellLargeIntegersApart) {
  const std::string want = vector<std::int64_t>("want.npy", "<i8", {INT64_MAX, INT64_MAX});
  const std::string same_type = vector<std::int64_t>("a.npy", "<i8", {INT64_MAX, INT64_MAX - 1});
  const std::string other = vector<std::uint64_t>("b.npy", "<u8", {INT64_MAX, INT64_MAX - 1});
  for (const std::string& got : {same_type, other}) {
    expect_fields(run({"compare", want, got, "--json"}),
                  R"({"worst": [{"index": 1, "position": [1], "want": 9223372036854775807,
                                 "got": 9223372036854775806, "error": 1}]})");
  }
}

TEST_F(Command, AWorstPlacesErrorKeepsEveryDigit) {
  const Json report = run({"compare", vector<std::int64_t>("a.npy", "<i8", {INT64_MAX}),
                           vector<std::int64_t>("b.npy", "<i8", {2}), "--json"})
                          .json();
  EXPECT_EQ(report["worst"][0]["error"].dump(), "9223372036854775805");
}

TEST_F(Command, TheWorstPlacesAreInTheOrderOfTheirExactErrors) {
  constexpr std::int64_t large = std::int64_t{1} << 60;
  const std::string want =
      vector<std::int64_t>("a.npy", "<i8", {large, large + 2, 0, large + 1, large + 2});
  const std::string got = vector<std::int64_t>("b.npy", "<i8", {0, 0, 0, 0, 0});
  EXPECT_THAT(worst_indices(run({"compare", want, got, "--json"})),
              ::testing::ElementsAre(1, 4, 3, 0));
}

TEST_F(Command, ALargeIntegerDiffersFromTheFloatNextToIt) {
  const std::string want = vector<std::int64_t>("a.npy", "<i8", {0, (std::int64_t{1} << 60) + 9});
  const std::string got = vector<double>("b.npy", "<f8", {0, 0x1p60});
  for (const std::string& device : devices()) {
    const Outcome outcome = run({"compare", want, got, "--json", "--device", device});
    expect_fields(outcome, R"({"mismatches": 1, "max_error": 9})");
    ASSERT_THAT(worst_indices(outcome), ::testing::ElementsAre(1)) << device;
    EXPECT_EQ(outcome.json()["worst"][0]["error"], 9);
  }
}

TEST_F(Command, PeakAddsPsnr) {
  const std::string want = vector<float>("want.npy", "<f4", {0, 0});
  const std::string got = vector<float>("got.npy", "<f4", {1, -1});
  expect_fields(run({"compare", want, got, "--peak", "100", "--json"}), R"({"psnr_db": 40})");
  expect_fields(run({"compare", want, want, "--peak", "1", "--json"}),
                R"({"psnr_db": "Infinity"})");
  EXPECT_FALSE(run({"compare", want, got, "--json"}).json().contains("psnr_db"));
  expect_error(run({"compare", want, got, "--peak", "0"}), {"--peak"});
}

TEST_F(Command, EachSamplePairHasItsFigures) {
  LANEFOLD_NEEDS_SAMPLES();
  const Json pairs = Json::parse(contents(sample("expected.json")))["pairs"];
  ASSERT_FALSE(pairs.empty());
  for (const Json& pair : pairs) {
    const Json got =
        run({"compare", sample(pair["a"]), sample(pair["b"]), "--peak", "255", "--json"}).json();
    EXPECT_EQ(got["mismatches"], pair["differing"]);
    if (pair.contains("psnr_db")) {
      EXPECT_NEAR(got["psnr_db"].get<double>(), pair["psnr_db"].get<double>(), 1e-12);
    }
  }
}

TEST_F(Command, DiffDrawsTheMismatches) {
  const auto drawn = [&](const std::string& want, const std::string& got) {
    run({"compare", want, got, "--diff", path("diff.ppm")});
    return contents(path("diff.ppm"));
  };
  const std::string black(3, '\0');
  const std::string white(3, '\xff');
  const std::string orange("\xff\x50\0", 3);
  const std::string image = write("want.ppm", "P3 3 1 255  0 0 0  0 0 0  0 0 0");
  EXPECT_EQ(drawn(image, write("got.ppm", "P3 3 1 255  0 0 0  0 0 8  2 1 0")),
            "P6\n3 1\n255\n" + black + white + orange);
  EXPECT_EQ(drawn(image, image), "P6\n3 1\n255\n" + black + black + black);
  EXPECT_EQ(drawn(vector<float>("want.npy", "<f4", {1, 2, 3}),
                  vector<float>("got.npy", "<f4", {1, 2, NAN})),
            "P6\n2 2\n255\n" + black + black + white + black);
}

}  // namespace
}  // namespace lanefold::test
