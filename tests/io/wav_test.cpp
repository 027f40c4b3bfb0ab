#include "loading.hpp"
#include "sounds.hpp"

namespace lanefold::test {
namespace {

using Wav = Loading;

const std::vector<double> six{5, -6, 0, 700, -32768, 9};
const std::string list_chunk = "LIST" + little(6, 4) + "INFOab";
const std::string id3v1_tag = "TAG" + std::string(125, ' ');

const std::string id3v2_tag = "ID3\3" + little(0, 2) + big(0x0102, 4) + std::string(130, 'x');

std::string ape_tag(bool has_header) {
  const auto frame = [](std::int64_t flags) {
    return "APETAGEX" + little(2000, 4) + little(44, 4) + little(1, 4) + little(flags, 4) +
           little(0, 8);
  };
  const std::string item = little(1, 4) + little(0, 4) + "ab" + '\0' + "c";
  return has_header ? frame(0xa0000000) + item + frame(0x80000000) : item + frame(0);
}

std::vector<double> ramp(int count, double step) {
  std::vector<double> values(count);
  for (int i = 0; i < count; ++i) values[i] = (i - count / 2.0) * step;
  return values;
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
  expect_loads(wav({.data = big(258, 2) + big(-3, 2), .container = "RIFX"}), DType::int16, {2},
               {258, -3});
}

TEST_F(Wav, Rf64GivesItsSizesInAChunkOfTheirOwn) {
  for (const char* container : {"RF64", "BW64"}) {
    const std::string file = wav({.data = packed(six, 2), .container = container});
    expect_loads(file, DType::int16, {6}, six);
    expect_loads(file + list_chunk, DType::int16, {6}, six);
    expect_every_cut_refused(file);
    for (const std::int64_t unknown : {0L, -1L, INT64_MAX}) {
      expect_loads(wav({.data = packed(six, 2),
                        .stated_size = unknown,
                        .riff_size = unknown,
                        .container = container}),
                   DType::int16, {6}, six);
    }
  }
}

TEST_F(Wav, BitsThatDoNotCountAreDropped) {
  const std::vector<double> values{-2048, 2047, 0, 1, -1, 300};
  for (const auto& [bits, width, type] :
       {std::tuple{12, 2, DType::int16}, std::tuple{20, 3, DType::int32},
        std::tuple{24, 4, DType::int32}, std::tuple{20, 4, DType::int32},
        std::tuple{16, 4, DType::int16}, std::tuple{16, 3, DType::int16}}) {
    SCOPED_TRACE(std::to_string(bits) + " bits in " + std::to_string(width) + " bytes");
    const int shift = 8 * width - bits;
    const std::string data = packed(values, width, shift);
    expect_loads(wav({.bits = 8 * width, .channels = 2, .valid_bits = bits, .data = data}), type,
                 {3, 2}, values);
    expect_loads(wav({.bits = bits, .block_bytes = width, .data = data}), type, {6}, values);
    expect_loads(wav({.bits = bits,
                      .block_bytes = width,
                      .data = packed(values, width, shift, big),
                      .container = "RIFX"}),
                 type, {6}, values);
    expect_refused(wav({.bits = 8 * width, .valid_bits = bits, .data = packed(values, width)}),
                   "others are in use");
  }
  expect_loads(wav({.bits = 4, .data = "\xf0\x10"}), DType::uint8, {2}, {15, 1});
}

TEST_F(Wav, TheSamplesTellWhatABlockThatIsTooLargeMeans) {
  const std::vector<double> values = ramp(600, 27'001);
  std::string zero_extended;
  for (const double sample : values) zero_extended += packed({sample}, 3) + '\0';
  for (const std::string& data : {packed(values, 4, 8), packed(values, 4), zero_extended})
    expect_loads(wav({.bits = 24, .block_bytes = 4, .data = data}), DType::int32, {600}, values);
}

TEST_F(Wav, ABlockThatDisagreesWithTheDepthIsOutvotedOrRefused) {
  for (const int wrong : {0, 1, 4, 8})
    expect_loads(wav({.block_bytes = wrong, .bytes_by_rate = 2, .data = packed(six, 2)}),
                 DType::int16, {6}, six);
  expect_loads(wav({.block_bytes = 8, .data = packed(six, 2)}), DType::int16, {6}, six);
  expect_loads(wav({.channels = 2, .block_bytes = 2, .data = packed(six, 2)}), DType::int16, {3, 2},
               six);
  for (const Sound& sound :
       {Sound{.bits = 24, .block_bytes = 4, .data = bytes_of<float>({0.1F, -0.3F})},
        Sound{.bits = 24, .block_bytes = 8, .data = packed(six, 8, 40)},
        Sound{.bits = 16, .block_bytes = 8, .data = packed(six, 8)},
        Sound{.bits = 8, .block_bytes = 2, .data = packed(six, 2)},
        Sound{.bits = 24, .block_bytes = 2, .data = packed(six, 2)},
        Sound{.coding = ieee_float,
        .bits = 32,
        .block_bytes = 8,
        .data = bytes_of<double>({0.1, 2})}})
    expect_refused(wav(sound), "do not tell which is right");
}

TEST_F(Wav, CompandedSamplesAreDecoded) {
  expect_loads(wav({.coding = mu_law, .bits = 8, .data = "\xff\x80"}), DType::int16, {2},
               {0, 32124});
}

TEST_F(Wav, NoFrames) { expect_loads(wav({.channels = 2}), DType::int16, {0, 2}, {}); }

TEST_F(Wav, WrittenToAPipe) {
  for (const std::int64_t unknown : {0L, 0x7fff0000L, 0x7ffff000L, 0x80000000L, 0xffffffffL}) {
    for (const std::string& after :
         {std::string(), list_chunk, id3v1_tag, list_chunk + id3v1_tag, id3v2_tag, ape_tag(true),
          ape_tag(false) + id3v1_tag, "own!" + little(4, 4) + "abcd", list_chunk + id3v2_tag,
          list_chunk + little(0, 6)}) {
      expect_loads(wav({.data = packed(six, 2), .stated_size = unknown}) + after, DType::int16, {6},
                   six);
    }
    expect_loads(wav({.coding = mu_law, .bits = 8, .data = "\xff\x80", .stated_size = unknown}),
                 DType::int16, {2}, {0, 32124});
  }
}

TEST_F(Wav, AZeroThatMayBeAPadByteIsRefused) {
  const std::string piped = wav({.bits = 8, .data = "abcde", .stated_size = 0xffffffff});
  expect_loads(piped, DType::uint8, {5}, {97, 98, 99, 100, 101});
  expect_refused(piped + '\0', "may be a sample or padding");
  expect_refused(piped + '\0' + list_chunk, "may be a sample or padding");
}

TEST_F(Wav, WhatFollowsTheSamplesIsLeftOut) {
  for (const std::string& after :
       {list_chunk, "own!" + little(2, 4) + "ab", "own!" + little(1, 4) + "a" + list_chunk,
        list_chunk.substr(0, 10), id3v1_tag, "ID3\3" + std::string(20, '\1'),
        std::string(100, '\0'), std::string(8192, '\0'), little(0, 2) + list_chunk}) {
    expect_loads(wav({.data = packed(six, 2)}) + after, DType::int16, {6}, six);
    for (const std::string& pad : {std::string(), std::string(1, '\0')}) {
      if (pad.empty() && after.starts_with("own!")) continue;
      expect_loads(wav({.bits = 8, .data = "abc"}).append(pad) + after, DType::uint8, {3},
                   {97, 98, 99});
    }
  }
}

TEST_F(Wav, BytesThatMayBeSamplesOrJunkAreRefused) {
  const std::vector<double> values = ramp(3000, 7);
  const std::string data = packed(values, 2);
  const std::int64_t whole = std::ssize(wav({.data = data})) - 8;
  expect_refused(wav({.data = data, .stated_size = 200}), "5800 more follow");
  expect_refused(wav({.data = data, .stated_size = 200, .container = "RF64"}), "5800 more follow");
  expect_refused(wav({.data = data, .stated_size = 200, .riff_size = whole}), "5800 more follow");
  expect_refused(wav({.data = packed(six, 2), .stated_size = 4}), "8 more follow");
  expect_loads(wav({.data = data, .stated_size = 200, .riff_size = 0}), DType::int16, {3000},
               values);
}

TEST_F(Wav, ASecondRecordingIsRefused) {
  const std::string whole = wav({.data = packed(six, 2)});
  for (const std::string& between : {std::string(), list_chunk, id3v2_tag, ape_tag(true),
                                     list_chunk + little(0, 3), little(0, 4)})
    expect_refused(std::string(whole).append(between).append(whole), "a second recording");
}

TEST_F(Wav, ALongFileIsReadToItsLastSample) {
  const auto expect_whole = [&](const Sound& sound, std::int64_t bytes, const std::string& after) {
    SCOPED_TRACE(sound.container + " stating " + std::to_string(*sound.stated_size));
    const std::string file = write("long.wav", wav(sound));
    append_sparse(file, bytes, {{bytes - 2, little(-77, 2) + after}});
    const io::Reader reader(file);
    ASSERT_EQ(reader.shape(), Shape(bytes / 2));
    EXPECT_EQ(reader.read({bytes / 2 - 1}, {1}).item().as<int>(), -77);
  };
  constexpr std::int64_t two_gib = std::int64_t{1} << 31;
  for (const std::string& after : {std::string(), list_chunk}) {
    expect_whole({.stated_size = 0x7ffff000}, two_gib + 4000, after);
    expect_whole({.stated_size = 0x7ffff000}, 0x7ffff000, after);
    expect_whole({.stated_size = 0xffffffff}, 2 * two_gib + 4000, after);
    expect_whole({.stated_size = 4000}, 4 * two_gib + 4000, after);
    expect_whole({.stated_size = 0}, 2 * two_gib, after);
    expect_whole({.stated_size = 2 * two_gib + 4000, .container = "RF64"}, 2 * two_gib + 4000,
                 after);
  }
  expect_refused(wav({.stated_size = 2 * two_gib + 16, .container = "RF64"}), "truncated");
}

TEST_F(Wav, AnUnfinishedRecordingIsReadToItsEnd) {
  const std::string bytes =
      wav({.data = bytes_of<std::int16_t>({5, 6, 0, 0, 7}), .stated_size = 0});
  expect_loads(bytes, DType::int16, {5}, {5, 6, 0, 0, 7});
  expect_loads(wav({.data = "aaaa" + little(0, 4), .stated_size = 0}), DType::int16, {4},
               {0x6161, 0x6161, 0, 0});
  expect_loads(wav({.data = "JUNK" + little(2, 4) + "ab", .stated_size = 0}), DType::int16, {0},
               {});
}

TEST_F(Wav, RefusesTruncationAndDamage) {
  const std::string data = bytes_of<std::int16_t>({1, 2, 3});
  expect_every_cut_refused(wav({.data = data}));
  expect_refused(wav({.data = data, .stated_size = 600}), "promises 600 bytes");
  expect_refused(wav({.channels = 0, .data = data}), "damaged WAV");
  expect_refused(wav({.bits = 64, .data = little(1, 8)}), "not as int64");
}

}  // namespace
}  // namespace lanefold::test
