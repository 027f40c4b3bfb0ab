#include "backends/opencl/compiler.hpp"

#include <algorithm>
#include <vector>

#include "backends/gpu/disk_cache.hpp"
#include "backends/gpu/generator.hpp"
#include "ir/counters.hpp"
#include "ir/fail.hpp"

namespace lanefold::opencl {
namespace {

constexpr const char* options = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -w";

Status build(const Owned& program, Handle device) {
  return api().clBuildProgram(program.get(), 1, &device, options, nullptr, nullptr);
}

/// Null if the driver will not have it.
Owned from_binary(Handle context, Handle device, const std::string& binary) {
  const char* bytes = binary.data();
  const std::size_t size = binary.size();
  Owned program(
      api().clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr),
      {&Api::clReleaseProgram});
  if (program && build(program, device) != 0) program.reset();
  return program;
}

Owned from_source(Handle context, Handle device, const std::string& source) {
  detail::count(detail::Counter::compilations);
  const char* text = source.c_str();
  Status status = 0;
  Owned program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &status),
                {&Api::clReleaseProgram});
  check(status, "making a program");
  if (status = build(program, device); status != 0) {
    detail::fail(
        ErrorCode::compilation, "OpenCL's compiler failed with error ", status, ":\n",
        ask_text(api().clGetProgramBuildInfo, program.get(), device, Info::program_build_log));
  }
  return program;
}

/// Empty if the driver gives none.
std::string binary_of(const Owned& program) {
  // There is an entry for each device of the context, and only that of the one built for has a
  // size.
  const auto query = api().clGetProgramInfo;
  std::vector<std::size_t> sizes(ask<unsigned>(query, program.get(), Info::program_num_devices));
  if (query(program.get(), Info::program_binary_sizes, sizes.size() * sizeof(std::size_t),
            sizes.data(), nullptr) != 0)
    return "";
  const auto built = std::max_element(sizes.begin(), sizes.end());
  std::string binary(*built, '\0');
  std::vector<char*> places(sizes.size());
  places[built - sizes.begin()] = binary.data();
  const Status status = query(program.get(), Info::program_binaries, places.size() * sizeof(char*),
                              places.data(), nullptr);
  return status == 0 ? binary : "";
}

}  // namespace

Owned load_kernel(Handle context, const Hardware& hardware, const std::string& source) {
  const gpu::DiskCache disk(gpu::DiskCache::default_folder());
  const std::string key = detail::join(hardware.identity, options, "\n", source);
  Owned program;
  if (const auto binary = disk.find(key)) program = from_binary(context, hardware.device, *binary);
  if (!program) {
    program = from_source(context, hardware.device, source);
    if (const std::string binary = binary_of(program); !binary.empty()) disk.store(key, binary);
  }
  Status status = 0;
  Owned kernel(api().clCreateKernel(program.get(), gpu::kernel_name, &status),
               {&Api::clReleaseKernel});
  check(status, "loading a kernel");
  return kernel;
}

}  // namespace lanefold::opencl
