#include "backends/opencl/hardware.hpp"

#include <algorithm>

#include "backends/gpu/geometry.hpp"
#include "backends/gpu/settings.hpp"
#include "ir/fail.hpp"

namespace lanefold::opencl {
namespace {

using detail::join;

constexpr Flags type_cpu = 1 << 1;
constexpr Flags type_gpu = 1 << 2;
constexpr Flags all_types = 0xFFFFFFFF;
constexpr Flags keeps_subnormals = 1 << 0;
constexpr Flags rounds_division = 1 << 7;

template <class T>
T about(Handle device, Info what) {
  return ask<T>(api().clGetDeviceInfo, device, what);
}

std::string text_about(Handle device, Info what) {
  return ask_text(api().clGetDeviceInfo, device, what);
}

std::string_view shortcoming(Handle device) {
  const auto single = about<Flags>(device, Info::device_single_fp_config);
  if (text_about(device, Info::device_version) < "OpenCL 1.2") return "is older than OpenCL 1.2";
  if (about<unsigned>(device, Info::device_compiler_available) == 0) return "has no compiler";
  if (about<unsigned>(device, Info::device_endian_little) == 0) return "is big-endian";
  if (text_about(device, Info::device_extensions).find("cl_khr_fp64") == std::string::npos)
    return "has no float64";
  if ((single & keeps_subnormals) == 0) return "flushes subnormal float32 to zero";
  if ((single & rounds_division) == 0) return "cannot round float32 division correctly";
  return "";
}

/// What `list(room, handles, count)` gives. Having none is an error to OpenCL, but not here.
template <class List>
std::vector<Handle> listed(const List& list) {
  unsigned count = 0;
  if (list(0, nullptr, &count) != 0 || count == 0) return {};
  std::vector<Handle> handles(count);
  check(list(count, handles.data(), nullptr), "listing the devices");
  return handles;
}

}  // namespace

Hardware::Hardware(Handle id)
    : device(id),
      platform(about<Handle>(id, Info::device_platform)),
      model(join(text_about(id, Info::device_name), " (",
                 ask_text(api().clGetPlatformInfo, platform, Info::platform_name), ")")),
      identity(join(
          model, "\n", ask_text(api().clGetPlatformInfo, platform, Info::platform_version), "\n",
          text_about(id, Info::device_version), "\n", text_about(id, Info::driver_version), "\n")),
      compute_units(about<int>(id, Info::device_max_compute_units)),
      most_threads(about<std::size_t>(id, Info::device_max_work_group_size)),
      parameter_bytes(about<std::size_t>(id, Info::device_max_parameter_size)),
      local_bytes(about<std::uint64_t>(id, Info::device_local_mem_size)),
      memory_bytes(about<std::uint64_t>(id, Info::device_global_mem_size)),
      largest_buffer(about<std::uint64_t>(id, Info::device_max_mem_alloc_size)) {
  const auto type = about<Flags>(id, Info::device_type);
  is_gpu = (type & type_gpu) != 0;
  wide_groups =
      !gpu::chooses_first("LANEFOLD_OPENCL_TUNING", "cpu", "gpu").value_or((type & type_cpu) != 0);
  // OpenCL tells neither of these.
  multiprocessor_bytes = gpu::shared_memory(gpu::Abilities().multiprocessor_bytes);
  has_slow_float64 = gpu::has_slow_float64(false);
  const std::string extensions = text_about(id, Info::device_extensions);
  has_long_atomics = extensions.find("cl_khr_int64_base_atomics") != std::string::npos &&
                     extensions.find("cl_khr_int64_extended_atomics") != std::string::npos;
  if (const std::string_view lack = shortcoming(id); !lack.empty())
    problem = join(model, " ", lack, "; a newer driver may mend that, or else use another device");
}

std::vector<Hardware> find_hardware() {
  std::vector<Hardware> all;
  for (Handle platform : listed(api().clGetPlatformIDs)) {
    const auto list = [platform](unsigned room, Handle* handles, unsigned* count) {
      return api().clGetDeviceIDs(platform, all_types, room, handles, count);
    };
    for (Handle device : listed(list)) all.emplace_back(device);
  }
  if (all.empty())
    detail::fail(
        ErrorCode::unavailable,
        "OpenCL's loader found no driver that has a device; install the OpenCL driver of your GPU");
  std::stable_partition(all.begin(), all.end(), [](const Hardware& each) { return each.is_gpu; });
  return all;
}

}  // namespace lanefold::opencl
