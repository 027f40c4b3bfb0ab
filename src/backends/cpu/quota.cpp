#include "backends/cpu/quota.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>

namespace lanefold::cpu {
namespace {

namespace fs = std::filesystem;

/// Of one group, in either version of cgroups. Without a limit, one says "max" and the other -1.
std::optional<int> own_quota(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(
      std::min<std::int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max()));
}

}  // namespace

std::optional<int> processor_quota(const fs::path& root) {
  std::optional<int> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line has a number, the controllers and a path. Version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    // Each ancestor's limit applies too. A container may see only its own group, as the mount.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto own = own_quota(mount / group)) least = std::min(least.value_or(*own), *own);
      if (group.empty()) break;
    }
  }
  return least;
}

}  // namespace lanefold::cpu
