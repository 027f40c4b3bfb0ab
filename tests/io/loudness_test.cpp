// Saved audio is as loud as the recordings that it comes from.
#include <cmath>

#include "lanefold/lanefold.hpp"
#include "loading.hpp"
#include "sounds.hpp"

namespace lanefold::test {
namespace {

class Loudness : public Loading {
 protected:
  void SetUp() override {
    Loading::SetUp();
    a16 = load(wav({.data = packed({-32768, 3, 5, 32767}, 2)}));
    a24 = io::load(
        write("a24.wav", wav({.bits = 24, .data = packed({-8388608, 1, 384, 8388607}, 3)})));
    floats =
        load(wav({.coding = ieee_float, .bits = 32, .data = bytes_of<float>({-1, 0, 0.5, 1})}));
  }

  void expect_saved(const AnyExpr& values, const io::SaveOptions& options,
                    const std::string& format, const std::vector<double>& want) {
    io::save(path("b.wav"), values, options);
    EXPECT_EQ(io::sample_format(path("b.wav")), format);
    const std::vector<Number> got = elements(io::load(path("b.wav")));
    EXPECT_EQ(std::vector<double>(got.begin(), got.end()), want);
  }

  void expect_unsaved(const AnyExpr& values, const std::string& cause,
                      const io::SaveOptions& options = {}) {
    using testing::HasSubstr;
    EXPECT_THAT([&] { io::save(path("c.wav"), values, options); },
                testing::ThrowsMessage<Error>(
                    testing::AllOf(HasSubstr(cause), HasSubstr("sample_format"))));
    EXPECT_FALSE(std::filesystem::exists(path("c.wav")));
  }

  AnyArray a16{Device(), DType::int16, {}};
  AnyArray a24 = a16;
  AnyArray floats = a16;
};

TEST_F(Loudness, AnOutputTakesItsInputsFormatAndRate) {
  expect_saved(a24, {}, "int24", {-8388608, 1, 384, 8388607});
  EXPECT_EQ(io::sample_rate(path("b.wav")), 8000);
  expect_saved(a24.slice(0, 1, 2), {}, "int24", {1});
  expect_saved(a16 * 0.5, {}, "int16", {-16384, 2, 2, 16384});
  expect_saved(cast(floats, DType::float64) * 2, {}, "float32", {-2, 0, 1, 2});
  expect_saved(a16.slice(0, 0, 0) * 0.5, {}, "int16", {});
}

TEST_F(Loudness, CopiesKeepTheFormatOnEveryDevice) {
  for (const Device& device : devices()) {
    expect_saved(copy_to(device, a24) * -0.5, {}, "int24", {4194304, 0, -192, -4194304});
    expect_saved(eval(copy_to(device, a24) + 0), {}, "int24", {-8388608, 1, 384, 8388607});
    expect_saved(read(copy_to(device, a16) * 0.5), {}, "int16", {-16384, 2, 2, 16384});
    EXPECT_EQ(io::sample_rate(path("b.wav")), 8000);
  }
  expect_saved(eval(eval(a16 * 0.25).slice(0, 1) * 2), {}, "int16", {2, 2, 16384});
}

TEST_F(Loudness, AnArrayOfTheCallersNamesItsSources) {
  const Array<int> own(Device(), {4});
  copy(own, a24);
  expect_saved(own, {.sources = {path("a24.wav")}}, "int24", {-8388608, 1, 384, 8388607});
}

TEST_F(Loudness, ArithmeticThatWrapsIsRefused) {
  for (const AnyExpr& wrapped : {a16 * 20, a16 + a16, -a16, abs(a16), (a16 << 1) * 0.5}) {
    expect_unsaved(wrapped, "wrap in int16");
    expect_unsaved(eval(wrapped), "may have wrapped in int16");
  }
  expect_unsaved(a24 * 1024 / 1024, "wrap in int32");
  expect_saved(a16.slice(0, 1, 3) * 20, {}, "int16", {60, 100});
  expect_saved(eval(cast(a16, DType::int32) * 2 - a16), {}, "int16", {-32768, 3, 5, 32767});
}

TEST_F(Loudness, SamplesThatWereScaledToFloatsAreNotRoundedToSilence) {
  expect_unsaved(a16 / 32768, "silence");
  expect_unsaved(eval(a16 / 32768), "silence", {.sample_format = "float32"});
  expect_saved(a16 * 0.0, {}, "int16", {0, 0, 0, 0});
}

TEST_F(Loudness, AnotherFormatScalesTheSamples) {
  expect_saved(a16, {.sample_format = "int24"}, "int24", {-8388608, 768, 1280, 8388352});
  expect_saved(a16, {.sample_format = "uint8"}, "uint8", {0, 128, 128, 255});
  expect_saved(io::load(path("b.wav")), {.sample_format = "int16"}, "int16", {-32768, 0, 0, 32512});
  expect_saved(a24, {.sample_format = "int16"}, "int16", {-32768, 0, 2, 32767});
  expect_saved(floats, {.sample_format = "int16"}, "int16", {-32768, 0, 16384, 32767});
  expect_saved(a16 * 2.0, {.sample_format = "float32"}, "float32",
               {-2, 6 / 32768.0, 10 / 32768.0, 65534 / 32768.0});
}

TEST_F(Loudness, ValuesOfNoRecordingAreOnTheScaleOfTheirType) {
  expect_saved(iota<double>({2}) / 2, {.sample_format = "int16"}, "int16", {0, 16384});
  expect_saved(iota<std::int16_t>({2}), {.sample_format = "int24"}, "int24", {0, 256});
  expect_saved(iota<int>({2}), {.sample_format = "int24"}, "int24", {0, 1});
}

TEST_F(Loudness, WhatDoesNotFitIsRefused) {
  expect_unsaved(a24 * 2, "2 samples, such as 16777214, do not fit int24");
  expect_unsaved(a16 + 1.0, "such as 32768");
  expect_unsaved(a16 * NAN, "such as nan");
  expect_unsaved(floats * 1.5, "do not fit int16", {.sample_format = "int16"});
  expect_unsaved(cast(floats, DType::float64) * 1e300, "do not fit float32");
  expect_unsaved(cast(floats * 32767, DType::int16), "full scale is 1");
  expect_unsaved(a16, "not int40", {.sample_format = "int40"});
}

TEST_F(Loudness, InputsOfDifferentFormatsNeedOneNamed) {
  expect_unsaved(a16 + a24, "of int16 and of int24");
  expect_saved((a16 * 256.0 + a24) / 2, {.sample_format = "int24"}, "int24",
               {-8388608, 384, 832, 8388480});
}

}  // namespace
}  // namespace lanefold::test
