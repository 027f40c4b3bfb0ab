#include <FLAC/stream_encoder.h>

#include "loading.hpp"
#include "sounds.hpp"

namespace lanefold::test {
namespace {

class Flac : public Loading {
 protected:
  /// A file of interleaved `samples`, at 8000 frames a second and in blocks of 16.
  std::string encoded(int bits, int channels, const std::vector<double>& samples) {
    FLAC__StreamEncoder* encoder = FLAC__stream_encoder_new();
    FLAC__stream_encoder_set_streamable_subset(encoder, false);
    FLAC__stream_encoder_set_bits_per_sample(encoder, bits);
    FLAC__stream_encoder_set_channels(encoder, channels);
    FLAC__stream_encoder_set_sample_rate(encoder, 8000);
    FLAC__stream_encoder_set_blocksize(encoder, 16);
    EXPECT_EQ(FLAC__stream_encoder_init_file(encoder, path("a.flac").c_str(), nullptr, nullptr),
              FLAC__STREAM_ENCODER_INIT_STATUS_OK);
    const std::vector<FLAC__int32> integers(samples.begin(), samples.end());
    FLAC__stream_encoder_process_interleaved(encoder, integers.data(), samples.size() / channels);
    FLAC__stream_encoder_finish(encoder);
    FLAC__stream_encoder_delete(encoder);
    return contents(path("a.flac"));
  }

  static std::vector<double> ramp() {
    std::vector<double> samples(40);
    for (int i = 0; i < 40; ++i) samples[i] = i * i - 700;
    return samples;
  }
};

TEST_F(Flac, SamplesAreNotShifted) {
  for (const auto& [bits, type] :
       {std::pair{8, DType::int8}, std::pair{12, DType::int16}, std::pair{16, DType::int16},
        std::pair{20, DType::int32}, std::pair{24, DType::int32}}) {
    const double top = 1 << (bits - 1);
    const std::vector<double> samples{-top, top - 1, 0, 1, -1, 5};
    expect_loads(encoded(bits, 1, samples), type, {6}, samples);
    expect_loads(encoded(bits, 3, samples), type, {2, 3}, samples);
  }
  EXPECT_EQ(io::sample_rate(path("a.flac")), 8000);
}

TEST_F(Flac, TagsAndAnUnknownLengthMakeNoDifference) {
  std::string bytes = encoded(16, 1, ramp());
  const std::string before = "ID3\3" + big(0, 2) + big(0x100, 4) + std::string(128, '\0');
  expect_loads(before + bytes + "TAG" + std::string(125, ' '), DType::int16, {40}, ramp());
  expect_loads(bytes.replace(22, 4, big(0, 4)), DType::int16, {40}, ramp());
}

TEST_F(Flac, ALengthThatIsTooShortMakesNoDifference) {
  std::string bytes = encoded(16, 1, ramp());
  expect_loads(bytes + std::string(50, '\0'), DType::int16, {40}, ramp());
  for (const int stated : {0, 7, 16}) {
    bytes.replace(22, 4, big(stated, 4));
    expect_loads(bytes, DType::int16, {40}, ramp());
    expect_loads(bytes + "TAG" + std::string(125, ' '), DType::int16, {40}, ramp());
    expect_refused(bytes.substr(0, bytes.size() - 3), "truncated");
  }
}

TEST_F(Flac, TheSameAudioIsEqualAsWavAndKeepsItsDepthWhenSaved) {
  for (const int bits : {12, 20, 24}) {
    std::ignore = encoded(bits, 1, ramp());
    const AnyArray flac = io::load(path("a.flac"));
    expect_loads(wav({.bits = 32, .valid_bits = bits, .data = packed(ramp(), 4, 32 - bits)}),
                 flac.dtype(), {40}, ramp());
    io::save(path("a.wav"), flac);
    EXPECT_EQ(io::sample_format(path("a.wav")), "int" + std::to_string(bits));
    const int width = (bits + 7) / 8;
    EXPECT_THAT(contents(path("a.wav")),
                testing::EndsWith(packed(ramp(), width, 8 * width - bits)));
  }
  std::ignore = encoded(8, 1, {-128, 0, 1, 127});
  io::save(path("a.wav"), io::load(path("a.flac")));
  expect_loads(contents(path("a.wav")), DType::uint8, {4}, {0, 128, 129, 255});
}

TEST_F(Flac, DamageIsRefused) {
  const std::string bytes = encoded(16, 1, ramp());
  expect_every_cut_refused(bytes);
  expect_refused(std::string(bytes).replace(22, 4, big(4'000'000'000, 4)), "promises 4000000000");
  std::string flipped = bytes;
  flipped[bytes.size() - 3] ^= 0x10;
  expect_refused(flipped, "damaged");
  expect_refused(bytes + bytes, "damaged");
  const std::size_t second = bytes.find("\xff\xf8", bytes.find("\xff\xf8") + 1);
  expect_refused(std::string(bytes).erase(second, bytes.rfind("\xff\xf8") - second), "truncated");
}

}  // namespace
}  // namespace lanefold::test
