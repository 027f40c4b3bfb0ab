#include "backends/cuda/driver.hpp"

#include "backends/gpu/fork_guard.hpp"
#include "backends/gpu/shared_library.hpp"

namespace lanefold::cuda {
namespace {

using detail::fail;

constexpr int oldest_version = 12000;

using Guard = gpu::ForkGuard<Driver>;

const char* explain(const Driver& api, Status status) {
  const char* text = nullptr;
  api.cuGetErrorString(status, &text);
  return text != nullptr ? text : "unknown error";
}

Driver load() {
  const gpu::SharedLibrary library(
      "NVIDIA's driver", "libcuda.so.1",
      "; if this machine has an NVIDIA GPU, install its driver, or give the container the GPU");
  Driver api{};
#define LANEFOLD_ROW(name, suffix, ...) library.bind(api.name, #name suffix);
  LANEFOLD_DRIVER_FUNCTIONS(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  if (const Status status = api.cuInit(0); status != 0) {
    fail(ErrorCode::unavailable, "NVIDIA's driver did not start: ", explain(api, status),
         "; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  api.cuDriverGetVersion(&api.version);
  if (api.version < oldest_version) {
    fail(ErrorCode::unavailable, "NVIDIA's driver is for CUDA ", api.version / 1000, "; ",
         oldest_version / 1000, " or newer is needed, so update it");
  }
  return api;
}

}  // namespace

bool is_inherited() { return Guard::is_inherited(); }

const Driver& driver() {
  if (is_inherited()) {
    fail(ErrorCode::unavailable, "CUDA cannot be used in a process forked after it was started");
  }
  return Guard::loaded(load);
}

void check(Status status, std::string_view doing) {
  if (status == 0) return;
  fail(status == out_of_memory ? ErrorCode::out_of_memory : ErrorCode::driver, "CUDA failed while ",
       doing, ": ", explain(driver(), status));
}

ContextScope::ContextScope(Handle context) : driver_(driver()) {
  driver_.cuCtxGetCurrent(&previous_);
  switched_ = previous_ != context;
  if (switched_) check(driver_.cuCtxSetCurrent(context), "choosing the device");
}

ContextScope::~ContextScope() {
  if (switched_) driver_.cuCtxSetCurrent(previous_);
}

}  // namespace lanefold::cuda
