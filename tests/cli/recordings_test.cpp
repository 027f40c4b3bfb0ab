// Audio in and out, and files that shrink.
#include <poll.h>
#include <sys/inotify.h>

#include <thread>

#include "command.hpp"
#include "io/sounds.hpp"

namespace lanefold::test {
namespace {

class Recordings : public Command {
 protected:
  std::string sound(const std::string& name, int bits, const std::vector<double>& values) {
    return write(name, wav({.bits = bits, .data = packed(values, bits / 8)}));
  }

  void expect_written(const Outcome& outcome, int bits, const std::string& data) {
    ASSERT_EQ(outcome.err, "");
    const std::string file = contents(path("b.wav"));
    EXPECT_EQ(file.substr(34, 2), little(bits, 2));
    EXPECT_THAT(file, testing::EndsWith("data" + little(std::ssize(data), 4) + data));
  }
};

TEST_F(Recordings, TwoOfMoreThan4GiBThatDifferNearTheirEndAreComparedInBlocks) {
  constexpr std::int64_t frames = (1 << 29) + 1000;
  constexpr std::int64_t bytes = 8 * frames;
  const std::string want = write(
      "want.wav", wav({.bits = 32, .channels = 2, .stated_size = bytes, .container = "RF64"}));
  const std::string got = write("got.wav", wav({.bits = 32, .channels = 2, .stated_size = bytes}));
  append_sparse(want, bytes, {{8, little(30, 4)}, {bytes - 4, little(40, 4)}});
  append_sparse(got, bytes,
                {{8, little(30, 4)}, {bytes - 16, little(-4, 4)}, {bytes - 4, little(43, 4)}});
  for (const std::string& device : devices()) {
    if (device.starts_with("opencl")) continue;  // other tests take it through blocks
    const Outcome outcome = run({"compare", want, got, "--json", "--device", device});
    EXPECT_EQ(outcome.status, 1);
    if (device == "cpu") {
      EXPECT_LT(outcome.peak_bytes, 512 << 20);
    }
    expect_fields(outcome, R"({"shape": [536871912, 2], "count": 1073743824, "mismatches": 2,
        "first_mismatch": 1073743820, "max_error": 4, "snr_db": 20.0, "worst": [
        {"index": 1073743820, "position": [536871910, 0], "want": 0, "got": -4, "error": 4},
        {"index": 1073743823, "position": [536871911, 1], "want": 40, "got": 43, "error": 3}]})");
  }
}

TEST_F(Recordings, AnOutputKeepsItsInputsSampleFormatOnEveryDevice) {
  const std::string a16 = "x=" + sound("a16.wav", 16, {-32768, 3, 5, 32767});
  const std::string a24 = "x=" + sound("a24.wav", 24, {-8388608, 8388607});
  for (const std::string& device : devices()) {
    expect_written(run({"eval", "x", a24, "-o", path("b.wav"), "--device", device}), 24,
                   packed({-8388608, 8388607}, 3));
    expect_written(run({"eval", "x*0.5", a16, "-o", path("b.wav"), "--device", device}), 16,
                   packed({-16384, 2, 2, 16384}, 2));
  }
}

TEST_F(Recordings, AWindowGivesTheLevelOfEachSecond) {
  // The left channel is a square wave that doubles each second. Half a second is left over.
  std::vector<double> samples;
  for (int frame = 0; frame < 3 * 48000 + 24000; ++frame)
    samples.insert(samples.end(), {(frame % 2 == 0 ? 100.0 : -100.0) * (1 << frame / 48000), 7});
  const std::string talk = write("talk.wav", wav({.channels = 2, .data = packed(samples, 2)}));
  expect_fields(run({"eval", "--json", "rms(x, axis=0, window=48000, step=48000)", "x=" + talk}),
                R"({"shape": [3, 2], "values": [[100, 7], [200, 7], [400, 7]]})");
  expect_fields(run({"eval", "--json", "max(x, axis=0, window=72000, step=24000)", "x=" + talk}),
                R"({"values": [[200, 7], [200, 7], [400, 7], [400, 7], [800, 7]]})");
  EXPECT_THAT(run({"eval", "rms(x, axis=0, window=0)", "x=" + talk}).err,
              StartsWith("lanefold: rms: the window must be at least 1, not 0"));
}

TEST_F(Recordings, SamplesThatDoNotFitNameTheOptionThatHelps) {
  const std::string a16 = "x=" + sound("a16.wav", 16, {-32768, 16384});
  const std::string a24 = "y=" + sound("a24.wav", 24, {0, 256});
  for (const char* expression : {"x * 2.0", "x * 2", "x + x", "abs(x)", "x[:1] << 1"})
    expect_error(run({"eval", expression, a16, "-o", path("b.wav")}),
                 {"do not fit int16", "--sample-format"});
  expect_error(run({"eval", "x + y", a16, a24, "-o", path("b.wav")}),
               {"int16", "int24", "--sample-format"});
  EXPECT_FALSE(std::filesystem::exists(path("b.wav")));

  expect_written(run({"eval", "x * 2", a16, "-o", path("b.wav"), "--sample-format", "float32"}), 32,
                 bytes_of<float>({-2, 1}));
  expect_written(
      run({"eval", "x * 256 + y", a16, a24, "-o", path("b.wav"), "--sample-format", "int24"}), 24,
      packed({-8388608, 4194560}, 3));
}

TEST_F(Recordings, AFileThatShrinksIsAnError) {
  const std::string file = path("a.npy");
  for (const Words& command :
       {Words{"stats", file}, Words{"compare", file, file}, Words{"eval", "sum(x)", "x=" + file},
        Words{"eval", "x[::4096]", "x=" + file, "-o", path("b.npy")}}) {
    // No machine reads a terabyte before the file is cut.
    append_sparse(write("a.npy", npy("'<f8'", "(137438953472,)", "")), std::int64_t{1} << 40, {});
    const int events = inotify_init1(IN_CLOEXEC);
    ASSERT_GE(inotify_add_watch(events, file.c_str(), IN_ACCESS), 0);
    std::thread cutter([&] {
      pollfd first_read{events, POLLIN, 0};
      poll(&first_read, 1, 60'000);
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      std::filesystem::resize_file(file, 200);
    });
    const Outcome outcome = run(command);
    cutter.join();
    close(events);
    expect_error(outcome, {file});
    // A slow start may find the file cut already.
    EXPECT_THAT(outcome.err, testing::AnyOf(HasSubstr("shrank"), HasSubstr("truncated")));
    EXPECT_FALSE(std::filesystem::exists(path("b.npy")));
  }
}

}  // namespace
}  // namespace lanefold::test
