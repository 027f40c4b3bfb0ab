#pragma once

#include <filesystem>
#include <optional>

namespace lanefold::cpu {

/// How many processors' time this process's control groups allow it, rounded up; nothing if they
/// set no limit. /proc and /sys are looked for in `root`.
std::optional<int> processor_quota(const std::filesystem::path& root = "/");

}  // namespace lanefold::cpu
