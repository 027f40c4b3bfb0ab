#include <optional>

#include "loading.hpp"

namespace lanefold::test {
namespace {

using Wav = Loading;

constexpr int pcm = 1;
constexpr int ieee_float = 3;
constexpr int mu_law = 7;

struct Sound {
  int coding = pcm;
  int bits = 16;
  int channels = 1;
  std::string data{};
  std::optional<std::int64_t> stated_size{};
  bool big_endian = false;
};

/// A chunk of odd length comes before the samples.
std::string wav(const Sound& sound) {
  const auto number = sound.big_endian ? big : little;
  const int frame = sound.bits / 8 * sound.channels;
  const std::string body = "WAVEfmt " + number(16, 4) + number(sound.coding, 2) +
                           number(sound.channels, 2) + number(8000, 4) + number(8000 * frame, 4) +
                           number(frame, 2) + number(sound.bits, 2) + "JUNK" + number(3, 4) +
                           "abc " + "data" +
                           number(sound.stated_size.value_or(sound.data.size()), 4) + sound.data;
  return (sound.big_endian ? "RIFX" : "RIFF") + number(std::ssize(body), 4) + body;
}

TEST_F(Wav, SamplesKeepTheirStoredValues) {
  expect_loads(wav({.bits = 8, .data = bytes_of<std::uint8_t>({0, 128, 255})}), DType::uint8, {3},
               {0, 128, 255});
  expect_loads(wav({.channels = 2, .data = bytes_of<std::int16_t>({-32768, 1, 2, 32767})}),
               DType::int16, {2, 2}, {-32768, 1, 2, 32767});
  expect_loads(wav({.bits = 24, .data = little(-8388608, 3) + little(-1, 3) + little(8388607, 3)}),
               DType::int32, {3}, {-8388608, -1, 8388607});
  expect_loads(wav({.bits = 32, .data = little(-2147483647, 4)}), DType::int32, {1}, {-2147483647});
  expect_loads(wav({.coding = ieee_float, .bits = 32, .data = bytes_of<float>({0.25, -7})}),
               DType::float32, {2}, {0.25, -7});
  expect_loads(wav({.coding = ieee_float, .bits = 64, .data = bytes_of<double>({0.1, 1e30})}),
               DType::float64, {2}, {0.1, 1e30});
}

TEST_F(Wav, BigEndian) {
  expect_loads(wav({.data = big(258, 2) + big(-3, 2), .big_endian = true}), DType::int16, {2},
               {258, -3});
}

TEST_F(Wav, Rf64GivesItsSizesInAChunkOfTheirOwn) {
  std::string chunks =
      wav({.data = bytes_of<std::int16_t>({5, -6}), .stated_size = 0xffffffff}).substr(12);
  chunks.erase(chunks.find("JUNK"), 12);  // libsndfile takes no chunk of odd length in RF64
  const std::string file = "RF64" + little(-1, 4) + "WAVEds64" + little(28, 4) +
                           little(40 + std::ssize(chunks), 8) + little(4, 8) + little(2, 8) +
                           little(0, 4) + chunks;
  expect_loads(file, DType::int16, {2}, {5, -6});
  expect_every_cut_refused(file);
}

TEST_F(Wav, CompandedSamplesAreDecoded) {
  expect_loads(wav({.coding = mu_law, .bits = 8, .data = "\xff\x80"}), DType::int16, {2},
               {0, 32124});
}

TEST_F(Wav, NoFrames) { expect_loads(wav({.channels = 2}), DType::int16, {0, 2}, {}); }

TEST_F(Wav, WrittenToAPipe) {
  for (const std::int64_t unknown : {0x7ffff000LL, 0xffffffffLL}) {
    expect_loads(wav({.data = bytes_of<std::int16_t>({5, 6}), .stated_size = unknown}),
                 DType::int16, {2}, {5, 6});
  }
}

TEST_F(Wav, AnUnfinishedRecordingIsReadToItsEnd) {
  std::string bytes = wav({.data = bytes_of<std::int16_t>({5, 6, 0, 0, 7}), .stated_size = 0});
  bytes.replace(4, 4, little(48, 4));
  expect_loads(bytes, DType::int16, {5}, {5, 6, 0, 0, 7});
  expect_loads(wav({.data = "JUNK" + little(2, 4) + "ab", .stated_size = 0}), DType::int16, {0},
               {});
}

TEST_F(Wav, RefusesTruncationAndDamage) {
  const std::string data = bytes_of<std::int16_t>({1, 2, 3});
  expect_every_cut_refused(wav({.data = data}));
  expect_refused(wav({.data = data, .stated_size = 600}), "promises 600 bytes");
  expect_refused(wav({.channels = 0, .data = data}), "damaged WAV");
}

}  // namespace
}  // namespace lanefold::test
