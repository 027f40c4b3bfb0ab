#include "backends/gpu/disk_cache.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace lanefold::gpu {
namespace {

namespace fs = std::filesystem;

class KernelCache : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  [[nodiscard]] std::vector<fs::path> files() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) found.push_back(entry);
    }
    return found;
  }

  const fs::path folder = testing::TempDir() + "lanefold-disk-" + std::to_string(getpid());
  const std::string code = std::string("machine\0code\n", 13) + std::string(1000, 'x');
};

TEST_F(KernelCache, GivesBackOnlyWhatIsWhole) {
  const DiskCache cache(folder);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.store("key", code);
  EXPECT_EQ(DiskCache(folder).find("key"), code);
  EXPECT_EQ(cache.find("ke"), std::nullopt);

  const fs::path file = files().at(0);
  std::fstream(file).seekp(500).put('y');
  EXPECT_EQ(cache.find("key"), std::nullopt);
  for (const std::uintmax_t length : {500, 3, 0}) {
    cache.store("key", code);
    fs::resize_file(file, length);
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

TEST_F(KernelCache, IsPrivate) {
  DiskCache(folder).store("key", code);
  const fs::path own = files().at(0).parent_path();
  EXPECT_EQ(fs::status(own).permissions(), fs::perms::owner_all);
  fs::permissions(own, fs::perms::all);
  EXPECT_EQ(DiskCache(folder).find("key"), std::nullopt);
}

TEST_F(KernelCache, StaysWithinItsCapacity) {
  const DiskCache cache(folder, 3500);
  for (const char* key : {"a", "b", "c"}) cache.store(key, code);
  for (const fs::path& file : files())
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  EXPECT_EQ(cache.find("a"), code);
  cache.store("d", code);
  cache.store("e", code);
  EXPECT_EQ(files().size(), 3);
  EXPECT_EQ(cache.find("a"), code);
}

TEST_F(KernelCache, SurvivesLosingItsFolder) {
  const DiskCache cache(folder);
  fs::remove_all(folder);
  cache.store("key", code);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  std::ofstream(folder) << "a file";
  DiskCache(folder).store("key", code);
  EXPECT_EQ(DiskCache(folder).find("key"), std::nullopt);
}

TEST_F(KernelCache, AFullDiskSpoilsNoEntryAndLeavesNoDraft) {
  const DiskCache cache(folder);
  cache.store("key", code);
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{code.size() / 2, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  for (const char* key : {"key", "other"}) cache.store(key, code + "more");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(cache.find("key"), code);
  EXPECT_EQ(files().size(), 1);
  cache.store("other", code);
  EXPECT_EQ(cache.find("other"), code);
}

TEST_F(KernelCache, AReadOnlyFolderStillServes) {
  // Permissions do not bind root.
  constexpr uid_t nobody = 65534;
  const uid_t user = geteuid();
  if (user == 0 && seteuid(nobody) != 0) GTEST_SKIP() << "there is no user but root";
  DiskCache(folder).store("key", code);
  const fs::path own = files().at(0).parent_path();
  fs::permissions(own, fs::perms::owner_read | fs::perms::owner_exec);
  const DiskCache cache(folder);
  cache.store("other", code);
  EXPECT_EQ(cache.find("other"), std::nullopt);
  EXPECT_EQ(cache.find("key"), code);
  fs::permissions(own, fs::perms::owner_all);
  ASSERT_EQ(seteuid(user), 0);
}

TEST_F(KernelCache, ReadersNeverSeeAPartialEntry) {
  const DiskCache cache(folder);
  cache.store("key", code);
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) cache.store("key", code);
  });
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(cache.find("key"), code);
}

}  // namespace
}  // namespace lanefold::gpu
