#include <cmath>
#include <cstdint>

#include "command.hpp"

namespace lanefold::test {
namespace {

using ::testing::ContainsRegex;

TEST_F(Command, StatsOnEveryDevice) {
  const std::string data = bytes_of<std::int16_t>({1, 7, -1, -7});
  const std::string file = write("a.npy", npy("'<i2'", "(2, 2)", data, true));
  for (const std::string& device : devices()) {
    const Outcome outcome = run({"stats", file, "--json", "--device", device});
    EXPECT_EQ(outcome.status, 0);
    Json want = Json::parse(R"({"shape": [2, 2], "dtype": "int16", "count": 4,
        "nan_count": 0, "inf_count": 0, "min": -7, "max": 7, "argmin": 3, "argmax": 2, "sum": 0,
        "mean": 0, "stddev": 5, "rms": 5, "norm_l2": 10})");
    want["file"] = file;
    EXPECT_EQ(outcome.json(), want) << device;
  }
}

TEST_F(Command, TextHasOneLinePerField) {
  const Outcome outcome = run({"stats", vector<float>("a.npy", "<f4", {0.5, 2})});
  EXPECT_THAT(outcome.out, StartsWith("file       " + path("a.npy") +
                                      "\nshape      (2,)\ndtype      float32\ncount      2\n"));
  EXPECT_THAT(outcome.out, HasSubstr("\nmean       1.25\n"));
}

TEST_F(Command, IntegersKeepEveryDigit) {
  const std::string file = vector<std::uint64_t>("a.npy", "<u8", {UINT64_MAX, UINT64_MAX});
  EXPECT_THAT(run({"stats", file}).out, ContainsRegex("sum +36893488147419103230\n"));
  const Outcome outcome = run({"stats", file, "--json"});
  EXPECT_THAT(outcome.out, HasSubstr(R"("sum": 36893488147419103230,)"));
  expect_fields(outcome, R"({"max": 18446744073709551615})");
}

TEST_F(Command, JsonHoldsWhatIsNotFiniteOrNotReal) {
  const std::string broken = vector<float>("nan.npy", "<f4", {NAN, INFINITY});
  expect_fields(run({"stats", broken, "--json"}),
                R"({"nan_count": 1, "inf_count": 1, "mean": "NaN", "argmin": -1})");
  const std::string zeros = vector<float>("zeros.npy", "<f4", {0, 0});
  expect_fields(run({"compare", zeros, broken, "--json"}),
                R"({"ok": false, "max_error": "Infinity", "snr_db": "-Infinity"})");
  const std::string iq = write("iq.npy", npy("'<c8'", "(1,)", bytes_of<float>({3, -4})));
  expect_fields(run({"stats", iq, "--json"}), R"({"sum": [3, -4], "max": 5})");
}

TEST_F(Command, JsonKeepsFloatsApartFromIntegers) {
  EXPECT_THAT(run({"eval", "--json", "--", "-0.0"}).out, HasSubstr(R"("value": -0.0})"));
  EXPECT_THAT(run({"eval", "--json", "4 / 2"}).out, HasSubstr(R"("value": 2.0})"));
}

TEST_F(Command, StatsOfNothing) {
  expect_fields(run({"stats", vector<float>("a.npy", "<f4", {}), "--json"}),
                R"({"shape": [0], "count": 0, "sum": 0, "min": "NaN"})");
}

TEST_F(Command, StatsGoesOnPastABadFile) {
  const std::string a = vector<float>("a.npy", "<f4", {1});
  const std::string b = write("Größe \"2\".CU8", "\1\2");
  const Outcome outcome = run({"stats", a, path("absent"), b, "--json"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("absent: No such file"));
  const std::size_t end = outcome.out.find('\n');
  EXPECT_EQ(Json::parse(outcome.out.substr(0, end))["file"], a);
  EXPECT_EQ(Json::parse(outcome.out.substr(end))["file"], b);
  EXPECT_EQ(run({"stats", path("absent"), b, "--dtype", "cu8", "--json"}).json()["file"], b);
}

TEST_F(Command, RawOptionsAreForEveryRawFileOrForOne) {
  const std::string headed = write("a.npy", npy("'<f4'", "(1, 2)", bytes_of<float>({1, 3})));
  const std::string floats = write("b.bin", bytes_of<float>({1, 3}));
  const std::string halves = write("c=1.bin", "abc" + bytes_of<std::uint16_t>({0x3f80, 0x4040}));
  for (const char* shape : {"1,2", "-1,2", "1x2", "(1, 2)", "[1, 2]"}) {
    expect_fields(
        run({"compare", "--dtype", "float32", headed, floats, "--shape", shape, "--json"}),
        R"({"ok": true, "shape": [1, 2]})");
  }
  expect_fields(run({"compare", floats, halves, "--dtype", "float32", "--dtype",
                     halves + "=bfloat16", "--offset", halves + "=3", "--json"}),
                R"({"ok": true, "got_dtype": "bfloat16"})");
  expect_fields(run({"stats", headed, "--dtype", headed + "=uint8", "--json"}),
                R"({"dtype": "uint8"})");

  expect_error(run({"stats", floats}), {floats, "FLAC", "dtype"});
  expect_error(run({"stats", headed, "--dtype", "int8"}), {"--dtype is for raw files"});
  expect_error(run({"stats", floats, "--dtype", "other=int8"}), {"'other'"});
  expect_error(run({"stats", floats, "--dtype", "int8", "--dtype", "bool"}), {"twice"});
  expect_error(run({"stats", floats, "--dtype", "int8", "--shape", "2.5"}), {"--shape", "2.5"});
  expect_error(run({"stats", floats, "--dtype", "int8", "--offset", "-1"}), {"--offset"});
}

TEST_F(Command, CompareEndsWithItsVerdict) {
  const std::string want = vector<std::int16_t>("want.npy", "<i2", {1, 100});
  const std::string got = vector<double>("got.npy", "<f8", {1, 102});
  const Outcome outcome = run({"compare", want, got, "--json"});
  EXPECT_EQ(outcome.status, 1);
  expect_fields(outcome, R"({"shape": [2], "dtype": "int16", "got_dtype": "float64", "ok": false,
                             "mismatches": 1, "first_mismatch": 1, "max_error": 2})");
  EXPECT_EQ(run({"compare", want, want}).status, 0);
  EXPECT_EQ(run({"compare", want, got, "--atol", "2"}).status, 0);
  EXPECT_EQ(run({"compare", want, got, "--atol", "1.9"}).status, 1);
  EXPECT_EQ(run({"compare", want, got, "--rtol=3e-2"}).status, 0);
  EXPECT_EQ(run({"compare", want, got, "--rtol=1e-2"}).status, 1);
}

TEST_F(Command, CameraAgainstItsJpegOnEveryDevice) {
  LANEFOLD_NEEDS_SAMPLES();
  for (const std::string& device : devices()) {
    SCOPED_TRACE(device);
    const Outcome outcome = run({"compare", sample("photo/camera.png"),
                                 sample("photo/camera_jpeg30.png"), "--json", "--device", device});
    EXPECT_EQ(outcome.status, 1);
    expect_fields(outcome, R"({"shape": [512, 512], "dtype": "uint8", "mismatches": 224312,
                               "max_error": 79, "rmse": 6.973046316995524})");
  }
}

TEST_F(Command, BadFilesGiveOneLine) {
  const std::string good = vector<float>("good.npy", "<f4", {1, 2});
  const std::string cut = write("cut.npy", npy("'<f4'", "(2,)", "1234"));
  const std::string longer = vector<float>("longer.npy", "<f4", {1, 2, 3});
  expect_error(run({"stats", path("two\nlines.npy")}), {"lines.npy", "No such file"});
  expect_error(run({"compare", good, cut, "--json"}), {cut, "truncated"});
  expect_error(run({"stats", write("cut.pgm", "P5 9 9 255\nab")}), {"cut.pgm", "truncated"});
  expect_error(run({"compare", good, longer}), {good + " is (2,)", longer + " is (3,)"});
}

TEST_F(Command, BadArgumentsGiveOneLine) {
  const std::string file = vector<float>("a.npy", "<f4", {1});
  expect_error(run({}), {"stats, compare, eval, functions or devices"});
  expect_error(run({"stat", file}), {"stat"});
  expect_error(run({"compare", file}), {"GOT"});
  for (const std::string tolerance : {"-1", "nan", "0,5", ""}) {
    expect_error(run({"compare", file, file, "--atol", tolerance}), {"--atol"});
  }
}

TEST_F(Command, AFailedWriteIsAnError) {
  expect_error(run({"devices"}, "", ">/dev/full"), {"cannot write"});
}

TEST_F(Command, TheOptionOverridesTheEnvironmentsDevice) {
  const std::string file = vector<float>("a.npy", "<f4", {1});
  expect_error(run({"stats", file}, "LANEFOLD_DEVICE=abacus"), {"abacus"});
  EXPECT_EQ(run({"stats", file, "--device", "cpu"}, "LANEFOLD_DEVICE=abacus").status, 0);
}

TEST_F(Command, DevicesSaysWhyABackEndIsMissing) {
  const std::string no_gpu = "CUDA_VISIBLE_DEVICES=";
  const Json listing = run({"devices", "--json"}, no_gpu).json();
  EXPECT_EQ(listing["devices"].at(0)["name"], "cpu");
  EXPECT_EQ(listing["unavailable"].at(0)["kind"], "cuda");
  const std::string reason = listing["unavailable"].at(0)["reason"];
  EXPECT_NE(reason, "");
  EXPECT_THAT(run({"devices"}, no_gpu).out, HasSubstr("unavailable: " + reason));
  expect_error(run({"stats", "a.npy", "--device", "cuda"}, no_gpu), {reason});
}

TEST_F(Command, DevicesSaysWhyOpenClIsMissing) {
  // Khronos's loader reads both variables.
  const Json listing =
      run({"devices", "--json"}, "env -u OCL_ICD_FILENAMES OCL_ICD_VENDORS=/nonexistent/").json();
  ASSERT_FALSE(listing["unavailable"].empty()) << listing;
  EXPECT_EQ(listing["unavailable"].back()["kind"], "opencl");
  EXPECT_THAT(listing["unavailable"].back()["reason"].get<std::string>(),
              testing::ContainsRegex("OpenCL's loader|LANEFOLD_OPENCL"));
}

TEST_F(Command, VersionAndHelp) {
  EXPECT_EQ(run({"--version"}).out, "lanefold " LANEFOLD_VERSION "\n");
  const Outcome help = run({"compare", "--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--atol"));
}

}  // namespace
}  // namespace lanefold::test
