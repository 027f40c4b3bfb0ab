// Repeatability, the environment, forks, exits and the kernel cache.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <filesystem>
#include <thread>

#include "support/on_device.hpp"
#include "support/samples.hpp"

namespace lanefold::test {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using testing::StartsWith;

/// Starts the probe once per setting of the environment, all at once, and gives what each printed.
std::vector<std::string> probe(const Device& device, const std::vector<std::string>& settings) {
  const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("lanefold_probe");
  const std::string command = " " LANEFOLD_EMULATOR " '" + program.string() + "' " + device.name();
  std::vector<FILE*> pipes;
  pipes.reserve(settings.size());
  for (const std::string& setting : settings) {
    // NOLINTNEXTLINE(bugprone-command-processor): the shell applies the test's own settings
    pipes.push_back(popen((setting + command).c_str(), "r"));
  }
  std::vector<std::string> lines;
  for (FILE* pipe : pipes) {
    std::array<char, 1000> line{};
    EXPECT_NE(std::fgets(line.data(), line.size(), pipe), nullptr);
    EXPECT_EQ(pclose(pipe), 0);
    lines.emplace_back(line.data());
  }
  return lines;
}

LANEFOLD_DEVICE_SUITE(Process);

TEST_P(Process, BitsDoNotDependOnAddresses) {
  const AnyArray flat = random_array(DType::float64, 1'000'003, 7);
  const auto bits = [&](Arrangement arrangement) {
    const Expr<double> x(arrange(device, flat, arrangement).view);
    return read(sum(x), stddev(x), norm_l2(x));
  };
  EXPECT_EQ(bits(Arrangement::contiguous), bits(Arrangement::off_alignment));
  EXPECT_EQ(bits(Arrangement::contiguous), bits(Arrangement::contiguous));
}

TEST(CpuProcess, BitsDoNotDependOnThreads) {
  const auto lines =
      probe(Device(), {"LANEFOLD_THREADS=1", "LANEFOLD_THREADS=2", "LANEFOLD_THREADS=7"});
  EXPECT_THAT(lines[0], StartsWith("332834500 "));
  EXPECT_THAT(lines, Each(lines[0]));
}

TEST(CpuProcess, BadSettingsAreNamed) {
  const auto lines = probe(Device(), {"LANEFOLD_THREADS=many", "LANEFOLD_ISA=mmx"});
  EXPECT_THAT(lines[0], HasSubstr("LANEFOLD_THREADS is \"many\""));
  EXPECT_THAT(lines[1], HasSubstr("LANEFOLD_ISA is \"mmx\""));
}

TEST(CpuProcess, TheCallersRoundingModeIsIgnoredAndKept) {
  const std::vector<float> ones(100, 1);
  const auto nudged = view(ones) + 0x1p-30F;
  std::fesetround(FE_UPWARD);
  const std::vector<float> got = download(nudged);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(got, ones);
}

TEST_P(Process, ForkedChildrenWorkOrAreTold) {
  const auto x = eval(default_stream(device), iota({10'000'000}));
  ASSERT_EQ(read(sum(x)), 49999995000000);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    bool right = read(sum(iota({10'000'000}))) == 49999995000000;
    try {
      right = right && read(sum(x)) == 49999995000000 && device == Device();
    } catch (const Error& error) {
      right = right && device != Device() &&
              std::string(error.what()).find("forked") != std::string::npos;
    }
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(read(sum(x)), 49999995000000);
}

TEST_P(Process, AForkWhileAnotherThreadWorksNeverHangs) {
  const Stream stream(device);
  const auto x = eval(stream, iota({100}));
  const auto staging = pinned<std::int64_t>(device, {100});
  const Array<std::int64_t> total(device, {});
  const Plan plan = compile(into(total, sum(x)));
  const std::vector<std::function<void()>> calls{
      [&] { copy(stream, staging, x); }, [&] { read(sum(staging)); }, [&] { plan.run(stream); },
      [&] { eval(stream, x + 1); }, [&] { view(x.data(), {1}, device); }};
  for (const auto& call : calls) call();
  std::atomic<bool> done = false;
  std::thread busy([&] {
    while (!done) {
      for (const auto& call : calls) call();
    }
  });
  for (int round = 0; round < 50 && !HasFailure(); ++round) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      for (const auto& call : calls) {
        try {
          call();
        } catch (const Error& error) {
          if (device == Device() || error.code() != ErrorCode::unavailable) _exit(1);
        }
      }
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  done = true;
  busy.join();
}

TEST_P(Process, EndsCleanlyWithWorkInFlight) {
  EXPECT_THAT(probe(device, {"PROBE_LEAVES_BY=return", "PROBE_LEAVES_BY=exit"}),
              Each(StartsWith("332834500 ")));
}

TEST_P(Process, ACacheThatCannotBeWrittenDoesNoHarm) {
  EXPECT_THAT(probe(device, {"LANEFOLD_CACHE_DIR=/dev/null/cache"}),
              Each(StartsWith("332834500 ")));
}

TEST_P(Process, ManyRaceOnTheKernelCache) {
  if (device == Device()) GTEST_SKIP() << "the CPU keeps no code on disk";
  const fs::path folder = testing::TempDir() + "lanefold-cache-" + std::to_string(getpid());
  const std::vector<std::string> eight(8, "LANEFOLD_CACHE_DIR='" + folder.string() + "'");
  EXPECT_THAT(probe(device, eight), Each(StartsWith("332834500 ")));
  EXPECT_THAT(probe(device, {eight[0]}), Each(StartsWith("332834500 cached")));
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) fs::resize_file(entry, entry.file_size() / 2);
  }
  const auto lines = probe(device, eight);
  EXPECT_THAT(lines, Each(StartsWith("332834500 ")));
  EXPECT_THAT(lines, testing::Contains(HasSubstr("compiled")));
  fs::remove_all(folder);
}

}  // namespace
}  // namespace lanefold::test
