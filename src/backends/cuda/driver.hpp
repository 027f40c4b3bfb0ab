// The part of the CUDA driver API that is used, declared here so that building needs no toolkit.
#pragma once

#include <cstddef>
#include <string_view>

namespace lanefold::cuda {

using Status = int;
inline constexpr Status out_of_memory = 2;
inline constexpr Status not_ready = 600;

/// Contexts, streams, events, modules and functions; with unified addressing, device pointers too.
using Handle = void*;

// X(name, version suffix, parameters...)
#define LANEFOLD_DRIVER_FUNCTIONS(X)                                                        \
  X(cuInit, "", unsigned)                                                                   \
  X(cuDriverGetVersion, "", int*)                                                           \
  X(cuGetErrorString, "", Status, const char**)                                             \
  X(cuDeviceGetCount, "", int*)                                                             \
  X(cuDeviceGet, "", int*, int)                                                             \
  X(cuDeviceGetName, "", char*, int, int)                                                   \
  X(cuDeviceGetAttribute, "", int*, int, int)                                               \
  X(cuDeviceTotalMem, "_v2", std::size_t*, int)                                             \
  X(cuDevicePrimaryCtxRetain, "", Handle*, int)                                             \
  X(cuCtxGetCurrent, "", Handle*)                                                           \
  X(cuCtxSetCurrent, "", Handle)                                                            \
  X(cuCtxSynchronize, "", void)                                                             \
  X(cuMemAlloc, "_v2", Handle*, std::size_t)                                                \
  X(cuMemFree, "_v2", Handle)                                                               \
  X(cuMemHostAlloc, "", void**, std::size_t, unsigned)                                      \
  X(cuMemFreeHost, "", void*)                                                               \
  X(cuMemcpyAsync, "", void*, const void*, std::size_t, Handle)                             \
  X(cuMemsetD32Async, "", Handle, unsigned, std::size_t, Handle)                            \
  X(cuPointerGetAttributes, "", unsigned, int*, void**, const void*)                        \
  X(cuStreamCreate, "", Handle*, unsigned)                                                  \
  X(cuStreamDestroy, "_v2", Handle)                                                         \
  X(cuStreamSynchronize, "", Handle)                                                        \
  X(cuStreamWaitEvent, "", Handle, Handle, unsigned)                                        \
  X(cuStreamIsCapturing, "", Handle, int*)                                                  \
  X(cuEventCreate, "", Handle*, unsigned)                                                   \
  X(cuEventDestroy, "_v2", Handle)                                                          \
  X(cuEventRecord, "", Handle, Handle)                                                      \
  X(cuEventQuery, "", Handle)                                                               \
  X(cuEventSynchronize, "", Handle)                                                         \
  X(cuModuleLoadData, "", Handle*, const void*)                                             \
  X(cuModuleUnload, "", Handle)                                                             \
  X(cuModuleGetFunction, "", Handle*, Handle, const char*)                                  \
  X(cuLaunchKernel, "", Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Handle, void**, void**)

struct Driver {
#define LANEFOLD_ROW(name, suffix, ...) Status (*name)(__VA_ARGS__);
  LANEFOLD_DRIVER_FUNCTIONS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  int version;  ///< 13000 for CUDA 13.0
};

/// Loads and starts the driver. Throws if it is missing, or if this process was forked after that.
const Driver& driver();

/// Throws unless `status` is success. `doing` says what failed: "allocating memory".
void check(Status status, std::string_view doing);

/// Makes a context current for as long as it lives.
class ContextScope {
 public:
  explicit ContextScope(Handle context);
  ~ContextScope();
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

  const Driver* operator->() const { return &driver_; }

 private:
  const Driver& driver_;
  Handle previous_ = nullptr;
  bool switched_;
};

/// Whether the driver must not be called, as this process was forked from one that had started it.
bool is_inherited();

}  // namespace lanefold::cuda
