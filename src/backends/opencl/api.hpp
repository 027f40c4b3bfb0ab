// The part of OpenCL 1.2 that is used, declared here so that building needs no headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace lanefold::opencl {

using Status = std::int32_t;
/// Platforms, devices, contexts, queues, buffers, programs, kernels and events.
using Handle = void*;
using Flags = std::uint64_t;

/// What the clGet...Info functions are asked, by OpenCL's names.
enum class Info : std::uint32_t {
  platform_version = 0x0901,
  platform_name = 0x0902,
  device_type = 0x1000,
  device_max_compute_units = 0x1002,
  device_max_work_group_size = 0x1004,
  device_max_mem_alloc_size = 0x1010,
  device_max_parameter_size = 0x1017,
  device_single_fp_config = 0x101B,
  device_global_mem_size = 0x101F,
  device_local_mem_size = 0x1023,
  device_endian_little = 0x1026,
  device_compiler_available = 0x1028,
  device_name = 0x102B,
  driver_version = 0x102D,
  device_version = 0x102F,
  device_extensions = 0x1030,
  device_platform = 0x1031,
  queue_context = 0x1090,
  queue_device = 0x1091,
  queue_properties = 0x1093,
  mem_type = 0x1100,
  mem_flags = 0x1101,
  mem_size = 0x1102,
  mem_host_ptr = 0x1103,
  mem_context = 0x1106,
  mem_associated_memobject = 0x1107,
  mem_offset = 0x1108,
  program_num_devices = 0x1162,
  program_binary_sizes = 0x1165,
  program_binaries = 0x1166,
  program_build_log = 0x1183,
  event_command_execution_status = 0x11D3,
};

// The last parameters of a query, and those of a command.
#define LANEFOLD_QUERY Info, std::size_t, void*, std::size_t*
#define LANEFOLD_EVENTS unsigned, const Handle*, Handle*

// X(result, name, parameters...)
#define LANEFOLD_OPENCL_FUNCTIONS(X)                                                               \
  X(Status, clGetPlatformIDs, unsigned, Handle*, unsigned*)                                        \
  X(Status, clGetPlatformInfo, Handle, LANEFOLD_QUERY)                                             \
  X(Status, clGetDeviceIDs, Handle, Flags, unsigned, Handle*, unsigned*)                           \
  X(Status, clGetDeviceInfo, Handle, LANEFOLD_QUERY)                                               \
  X(Handle, clCreateContext, const std::intptr_t*, unsigned, const Handle*, void*, void*, Status*) \
  X(Status, clRetainContext, Handle)                                                               \
  X(Status, clReleaseContext, Handle)                                                              \
  X(Handle, clCreateCommandQueue, Handle, Handle, Flags, Status*)                                  \
  X(Status, clGetCommandQueueInfo, Handle, LANEFOLD_QUERY)                                         \
  X(Status, clRetainCommandQueue, Handle)                                                          \
  X(Status, clReleaseCommandQueue, Handle)                                                         \
  X(Status, clFlush, Handle)                                                                       \
  X(Status, clFinish, Handle)                                                                      \
  X(Handle, clCreateBuffer, Handle, Flags, std::size_t, void*, Status*)                            \
  X(Status, clGetMemObjectInfo, Handle, LANEFOLD_QUERY)                                            \
  X(Status, clRetainMemObject, Handle)                                                             \
  X(Status, clReleaseMemObject, Handle)                                                            \
  X(Handle, clCreateProgramWithSource, Handle, unsigned, const char**, const std::size_t*,         \
    Status*)                                                                                       \
  X(Handle, clCreateProgramWithBinary, Handle, unsigned, const Handle*, const std::size_t*,        \
    const char**, Status*, Status*)                                                                \
  X(Status, clBuildProgram, Handle, unsigned, const Handle*, const char*, void*, void*)            \
  X(Status, clGetProgramInfo, Handle, LANEFOLD_QUERY)                                              \
  X(Status, clGetProgramBuildInfo, Handle, Handle, LANEFOLD_QUERY)                                 \
  X(Status, clReleaseProgram, Handle)                                                              \
  X(Handle, clCreateKernel, Handle, const char*, Status*)                                          \
  X(Status, clReleaseKernel, Handle)                                                               \
  X(Status, clSetKernelArg, Handle, unsigned, std::size_t, const void*)                            \
  X(Status, clGetEventInfo, Handle, LANEFOLD_QUERY)                                                \
  X(Status, clWaitForEvents, unsigned, const Handle*)                                              \
  X(Status, clReleaseEvent, Handle)                                                                \
  X(Status, clEnqueueNDRangeKernel, Handle, Handle, unsigned, const std::size_t*,                  \
    const std::size_t*, const std::size_t*, LANEFOLD_EVENTS)                                       \
  X(Status, clEnqueueReadBuffer, Handle, Handle, unsigned, std::size_t, std::size_t, void*,        \
    LANEFOLD_EVENTS)                                                                               \
  X(Status, clEnqueueWriteBuffer, Handle, Handle, unsigned, std::size_t, std::size_t, const void*, \
    LANEFOLD_EVENTS)                                                                               \
  X(Status, clEnqueueCopyBuffer, Handle, Handle, Handle, std::size_t, std::size_t, std::size_t,    \
    LANEFOLD_EVENTS)                                                                               \
  X(Status, clEnqueueFillBuffer, Handle, Handle, const void*, std::size_t, std::size_t,            \
    std::size_t, LANEFOLD_EVENTS)                                                                  \
  X(void*, clEnqueueMapBuffer, Handle, Handle, unsigned, Flags, std::size_t, std::size_t,          \
    LANEFOLD_EVENTS, Status*)                                                                      \
  X(Status, clEnqueueUnmapMemObject, Handle, Handle, void*, LANEFOLD_EVENTS)                       \
  X(Status, clEnqueueMigrateMemObjects, Handle, unsigned, const Handle*, Flags, LANEFOLD_EVENTS)   \
  X(Status, clEnqueueMarkerWithWaitList, Handle, LANEFOLD_EVENTS)                                  \
  X(Status, clEnqueueBarrierWithWaitList, Handle, LANEFOLD_EVENTS)

struct Api {
#define LANEFOLD_ROW(Result, name, ...) Result (*name)(__VA_ARGS__);
  LANEFOLD_OPENCL_FUNCTIONS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

/// Loads the ICD loader. Throws if it is missing, or if this process was forked after that.
const Api& api();
/// Whether `api` throws for the second of those reasons.
bool is_inherited();

bool is_out_of_memory(Status status);

/// Throws unless `status` is success. `doing` says what failed: "allocating memory".
void check(Status status, std::string_view doing);

/// Gives up a reference, unless it belongs to the process that this one was forked from.
struct Release {
  Status (*Api::*function)(Handle);
  void operator()(Handle handle) const noexcept;
};
using Owned = std::unique_ptr<void, Release>;

/// The answer of a clGet...Info function; `about` is its arguments up to the `Info`.
template <class T, class Query, class... About>
T ask(Query query, About... about) {
  T answer{};
  check(query(about..., sizeof(T), static_cast<void*>(&answer), nullptr), "answering a query");
  return answer;
}

template <class Query, class... About>
std::string ask_text(Query query, About... about) {
  std::size_t size = 0;
  check(query(about..., 0, nullptr, &size), "answering a query");
  std::string text(size + 1, '\0');
  check(query(about..., size, text.data(), nullptr), "answering a query");
  text.resize(text.find('\0'));
  return text;
}

}  // namespace lanefold::opencl
