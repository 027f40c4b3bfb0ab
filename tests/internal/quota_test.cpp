#include "backends/cpu/quota.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <string>

namespace lanefold::cpu {
namespace {

namespace fs = std::filesystem;

/// Of a process in `groups`, with these files in /sys/fs/cgroup.
std::optional<int> quota_with(const std::string& groups,
                              const std::map<std::string, std::string>& files) {
  const fs::path root = fs::temp_directory_path() / ("lanefold-quota-" + std::to_string(getpid()));
  const auto write = [](const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const std::optional<int> quota = processor_quota(root);
  fs::remove_all(root);
  return quota;
}

TEST(Quota, IsRoundedUp) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "200000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "1000 100000"}}), 1);
}

TEST(Quota, MayBeAbsent) {
  EXPECT_EQ(quota_with("0::/", {{"cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with("0::/gone", {}), std::nullopt);
  EXPECT_EQ(
      quota_with("3:cpu:/", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}),
      std::nullopt);
  EXPECT_EQ(processor_quota("/nonexistent"), std::nullopt);
}

TEST(Quota, IsTheLeastOfAllAncestors) {
  EXPECT_EQ(quota_with("0::/pod/job:1/task", {{"pod/cpu.max", "800000 100000"},
                                              {"pod/job:1/cpu.max", "150000 50000"},
                                              {"pod/job:1/task/cpu.max", "max 100000"},
                                              {"other/cpu.max", "100000 100000"}}),
            3);
}

TEST(Quota, OfVersionOneIsFoundWhereAContainerHasItsGroupAsTheMount) {
  EXPECT_EQ(quota_with("5:cpuset:/small\n4:cpu,cpuacct:/docker/abc\n0::/",
                       {{"cpu/cpu.cfs_quota_us", "400000"},
                        {"cpu/cpu.cfs_period_us", "100000"},
                        {"cpu/small/cpu.cfs_quota_us", "100000"},
                        {"cpu/small/cpu.cfs_period_us", "100000"}}),
            4);
}

}  // namespace
}  // namespace lanefold::cpu
