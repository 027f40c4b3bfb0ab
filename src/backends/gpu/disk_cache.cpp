#include "backends/gpu/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "ir/fail.hpp"

namespace lanefold::gpu {
namespace {

namespace fs = std::filesystem;
using detail::join;

std::size_t digest(std::string_view bytes) { return std::hash<std::string_view>{}(bytes); }

std::string header(std::string_view key, std::string_view value) {
  return join(key.size(), " ", value.size(), " ", digest(value), "\n");
}

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

fs::path DiskCache::default_folder() {
  if (fs::path own = from_environment("LANEFOLD_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path caches = from_environment("XDG_CACHE_HOME"); !caches.empty())
    return caches / "lanefold";
  const fs::path home = from_environment("HOME");
  return home.empty() ? home : home / ".cache/lanefold";
}

DiskCache::DiskCache(const fs::path& folder, std::uintmax_t capacity) : capacity_(capacity) {
  if (folder.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  const fs::path own = folder / join("kernels-", geteuid());
  mkdir(own.c_str(), S_IRWXU);
  // Entries are code that will run, so nobody else may have been able to write them.
  struct stat status {};
  if (lstat(own.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
      (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    folder_ = own;
  }
}

fs::path DiskCache::path_of(std::string_view key) const { return folder_ / join(digest(key)); }

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ostringstream buffer;
  buffer << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string_view entry = buffer.view();
  const std::size_t start = entry.find('\n') + 1;
  if (entry.substr(start, key.size()) != key) return std::nullopt;
  const std::string_view value = entry.substr(start + key.size());
  if (entry.substr(0, start) != header(key, value)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), ignored);
  return std::string(value);
}

void DiskCache::store(std::string_view key, std::string_view value) const {
  if (folder_.empty()) return;
  std::string draft = folder_ / "draft-XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  close(descriptor);
  std::ofstream file(draft, std::ios::binary);
  file << header(key, value) << key << value;
  file.close();
  std::error_code ignored;
  if (file) fs::rename(draft, path_of(key), ignored);
  fs::remove(draft, ignored);
  evict();
}

void DiskCache::evict() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  std::error_code failure;
  for (fs::directory_iterator at(folder_, failure); !failure && at != fs::directory_iterator();
       at.increment(failure)) {
    std::error_code gone;
    const std::uintmax_t size = at->file_size(gone);
    if (gone) continue;
    entries.emplace_back(at->last_write_time(gone), size, at->path());
    total += size;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [time, size, path] : entries) {
    if (total <= capacity_) break;
    fs::remove(path, failure);
    total -= size;
  }
}

}  // namespace lanefold::gpu
