#include "backends/cuda/nvrtc_search.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <optional>
#include <set>

#include "ir/fail.hpp"

namespace lanefold::cuda {
namespace {

using detail::fail;
using detail::join;
using std::filesystem::path;

constexpr int oldest_major = 12;
constexpr int oldest_capability = 70;
/// NVRTC 13 has dropped the GPUs before this.
constexpr int oldest_capability_of_13 = 75;

struct PackageFolders {
  std::mutex mutex;
  std::vector<path> all;
};

PackageFolders& package_folders() {
  static auto& folders = *new PackageFolders;
  return folders;
}

/// Empty if it is not set. A privileged program loads nothing that its caller names.
path setting(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

/// The folders of NVIDIA's packages in a Python environment.
void add_packages_of(const path& prefix, std::vector<path>& packages) {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(prefix / "lib", missing)) {
    if (entry.path().filename().string().starts_with("python3"))
      packages.push_back(entry.path() / "site-packages/nvidia");
  }
}

/// The empty folder stands for the loader's own search, which also finds what is loaded already.
std::vector<path> usual_folders() {
  std::vector<path> packages;
  {
    const std::lock_guard lock(package_folders().mutex);
    packages = package_folders().all;
  }
  std::vector<path> folders{""};
  // In a wheel, this library lies in PREFIX/lib/python3.N/site-packages/lanefold.
  if (Dl_info own{}; dladdr(&oldest_major, &own) != 0) {
    const path site = path(own.dli_fname).parent_path().parent_path();
    if (site.filename().string().ends_with("-packages")) {
      packages.push_back(site / "nvidia");
      folders.push_back(site.parent_path().parent_path());
    }
  }
  for (const path& prefix : {setting("VIRTUAL_ENV"), setting("CONDA_PREFIX")}) {
    if (prefix.empty()) continue;
    folders.push_back(prefix / "lib");
    add_packages_of(prefix, packages);
  }
  // CUDA 13's packages share one folder, and each of CUDA 12's has its own.
  for (const path& nvidia : packages)
    folders.insert(folders.end(), {nvidia / "cu13/lib", nvidia / "cuda_nvrtc/lib"});
  for (const path& toolkit :
       {setting("CUDA_HOME"), setting("CUDA_PATH"), path("/usr/local/cuda")}) {
    if (!toolkit.empty()) folders.push_back(toolkit / "lib64");
  }
  return folders;
}

/// The newest first.
std::vector<path> candidates(const path& named, int newest_major) {
  std::error_code unreadable;
  if (!named.empty() && !is_directory(named, unreadable)) return {absolute(named, unreadable)};
  const std::vector<path> folders = named.empty() ? usual_folders() : std::vector{named};
  std::vector<path> files;
  for (int major = newest_major; major >= oldest_major; --major) {
    for (const path& folder : folders) files.push_back(folder / join("libnvrtc.so.", major));
  }
  return files;
}

std::string dotted(int capability) { return join(capability / 10, ".", capability % 10); }

}  // namespace

void add_package_folder(const std::string& folder) {
  const std::lock_guard lock(package_folders().mutex);
  package_folders().all.emplace_back(folder);
}

Compiler find_compiler(int driver, int capability) {
  if (capability < oldest_capability) {
    fail(ErrorCode::unavailable, "lanefold's CUDA kernels need compute capability ",
         dotted(oldest_capability), " or newer; use this GPU through OpenCL");
  }
  const path named = setting("LANEFOLD_NVRTC");
  std::optional<Compiler> older;
  std::set<std::string> faults;
  // One version beyond the driver's is looked for only to say why it cannot be used.
  const int newest = driver / 1000;
  std::vector<path> files = candidates(named, newest + 1);
  std::ranges::stable_partition(
      files, [&](const path& file) { return file.extension() != join(".", newest + 1); });
  for (const path& file : files) {
    std::error_code unreadable;
    try {
      const Compiler compiler(file);
      if (compiler.version() / 1000 > newest) {
        faults.insert(join(compiler.name(), " is too new for the driver"));
      } else if (compiler.knows(capability)) {
        return compiler;
      } else if (capability < compiler.capabilities().front()) {
        faults.insert(join(compiler.name(), " no longer supports this GPU"));
      } else if (compiler.version() > driver) {
        faults.insert(
            join(compiler.name(), " does not know this GPU, and is newer than the driver"));
      } else if (!older) {
        older = compiler;
      }
    } catch (const Error& error) {
      if (file.has_parent_path() && exists(file, unreadable)) faults.insert(error.what());
    }
  }
  if (older) return *older;

  std::string reason;
  for (const std::string& fault : faults) reason += join(fault, "; ");
  if (faults.empty()) reason = "NVRTC, which compiles the kernels, was not found; ";
  if (!named.empty()) {
    fail(ErrorCode::unavailable, reason, "LANEFOLD_NVRTC is \"", named.string(),
         "\", so correct it or unset it");
  }
  const bool needs_12 = newest == 12 || capability < oldest_capability_of_13;
  fail(ErrorCode::unavailable, reason, "run `pip install ",
       needs_12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc",
       "`, or set LANEFOLD_NVRTC to the path of libnvrtc.so.", needs_12 ? 12 : newest);
}

}  // namespace lanefold::cuda
