#include "lanefold/device.hpp"

#include <array>
#include <charconv>

#include "backends/cpu/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "backends/opencl/backend.hpp"
#include "ir/fail.hpp"
#include "runtime/access.hpp"

namespace lanefold {
namespace {

using detail::Backend;
using Found = std::vector<detail::FoundDevice>;

struct Kind {
  std::string_view name;
  /// Never empty: throws, with the reason, if there is no such device.
  Found (*devices)();
};

Found cuda_devices() {
#if LANEFOLD_WITH_CUDA
  return cuda::devices();
#else
  detail::fail(ErrorCode::unavailable, "this build of lanefold has LANEFOLD_CUDA off");
#endif
}

Found opencl_devices() {
#if LANEFOLD_WITH_OPENCL
  return opencl::devices();
#else
  detail::fail(ErrorCode::unavailable, "this build of lanefold has LANEFOLD_OPENCL off");
#endif
}

constexpr std::array kinds{Kind{"cpu", [] { return Found{{&cpu::backend()}}; }},
                           Kind{"cuda", cuda_devices}, Kind{"opencl", opencl_devices}};

Backend* find_device(std::string_view name) {
  const std::size_t colon = name.find(':');
  const std::string_view digits = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
  std::size_t index = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), index);
  for (const Kind& kind : kinds) {
    if (kind.name != name.substr(0, colon) || parsed.ec != std::errc{} ||
        parsed.ptr != digits.end())
      continue;
    Found found;
    try {
      found = kind.devices();
      if (index < found.size() && found[index].backend == nullptr)
        detail::fail(ErrorCode::unavailable, found[index].problem);
    } catch (const Error& error) {
      detail::fail(error.code(), "device \"", name, "\" is not available: ", error.what());
    }
    if (index < found.size()) return found[index].backend;
    detail::fail(
        ErrorCode::unavailable, "there is no device \"", name, "\"; the last of its kind is ",
        kind.name,
        found.front().backend == &cpu::backend() ? "" : detail::join(":", found.size() - 1));
  }
  detail::fail(ErrorCode::invalid_argument, "\"", name,
               "\" is not a device; use cpu, cuda, cuda:N, opencl or opencl:N");
}

}  // namespace

Device::Device() : backend_(&cpu::backend()) {}
Device::Device(std::string_view name) : backend_(find_device(name)) {}

const std::string& Device::name() const { return backend_->name; }
std::string_view Device::kind() const { return backend_->kind(); }
int Device::index() const { return backend_->index(); }
std::string Device::description() const { return backend_->description(); }

std::vector<BackendStatus> backends() {
  std::vector<BackendStatus> all;
  for (const Kind& kind : kinds) {
    BackendStatus& status = all.emplace_back();
    status.kind_ = kind.name;
    try {
      for (const auto& [backend, problem] : kind.devices()) {
        if (backend != nullptr) status.devices_.push_back(detail::Access::device(backend));
        if (!problem.empty() && !status.problem_.empty()) status.problem_ += ". ";
        status.problem_ += problem;
      }
    } catch (const Error& error) {
      status.problem_ = error.what();
    }
  }
  return all;
}

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const BackendStatus& status : backends()) {
    all.insert(all.end(), status.devices().begin(), status.devices().end());
  }
  return all;
}

std::string_view version() { return LANEFOLD_VERSION; }

}  // namespace lanefold
