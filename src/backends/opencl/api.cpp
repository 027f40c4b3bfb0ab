#include "backends/opencl/api.hpp"

#include "backends/gpu/fork_guard.hpp"
#include "backends/gpu/shared_library.hpp"

namespace lanefold::opencl {
namespace {

using Guard = gpu::ForkGuard<Api>;

Api load() {
  const gpu::SharedLibrary library("OpenCL's loader", "libOpenCL.so.1",
                                   "; install it, as the package ocl-icd-libopencl1 on Debian");
  Api functions{};
#define LANEFOLD_ROW(Result, name, ...) library.bind(functions.name, #name);
  LANEFOLD_OPENCL_FUNCTIONS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  return functions;
}

std::string_view explain(Status status) {
  switch (status) {
    case -2: return "the device is not available";
    case -4: return "the device is out of memory";
    case -5: return "the device is out of resources";
    case -6: return "the host is out of memory";
    case -14: return "a command that it waited for failed";
    case -36: return "the command queue is not valid";
    case -38: return "the memory object is not valid";
    case -54: return "the kernel's groups are too large";
    case -59: return "the operation is not allowed";
    default: return "see cl.h";  // of a number
  }
}

}  // namespace

bool is_inherited() { return Guard::is_inherited(); }

const Api& api() {
  if (is_inherited()) {
    detail::fail(ErrorCode::unavailable,
                 "OpenCL cannot be used in a process forked after it was started");
  }
  return Guard::loaded(load);
}

bool is_out_of_memory(Status status) { return status == -4 || status == -6; }

void check(Status status, std::string_view doing) {
  if (status == 0) return;
  detail::fail(is_out_of_memory(status) ? ErrorCode::out_of_memory : ErrorCode::driver,
               "OpenCL failed while ", doing, ": error ", status, " (", explain(status), ")");
}

// NOLINTNEXTLINE(bugprone-exception-escape): there is a handle, so the loader has been loaded
void Release::operator()(Handle handle) const noexcept {
  if (!is_inherited()) (api().*function)(handle);
}

}  // namespace lanefold::opencl
