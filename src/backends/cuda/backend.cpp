#include "backends/cuda/backend.hpp"

#include "backends/cuda/gpu.hpp"
#include "ir/fail.hpp"

namespace lanefold::cuda {
namespace {

Handle runtime_context() {
  const Driver& api = driver();
  Handle current = nullptr;
  api.cuCtxGetCurrent(&current);
  if (current != nullptr) return current;
  // As the runtime's, this hold on the context lasts for the rest of the process.
  check(api.cuDevicePrimaryCtxRetain(&current, 0), "starting the device");
  return current;
}

}  // namespace

const std::vector<detail::FoundDevice>& devices() {
  const Driver& api = driver();
  static const auto* const all = [&api] {
    int count = 0;
    check(api.cuDeviceGetCount(&count), "counting the devices");
    if (count == 0) {
      detail::fail(ErrorCode::unavailable,
                   "NVIDIA's driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
    auto* found = new std::vector<detail::FoundDevice>(count);
    for (int index = 0; index < count; ++index) {
      try {
        (*found)[index].backend = new Gpu(index);
      } catch (const Error& error) {
        (*found)[index].problem = error.what();
      }
    }
    return found;
  }();
  return *all;
}

void* allocate_as_runtime(std::size_t bytes) {
  void* address = nullptr;
  check(ContextScope(runtime_context())->cuMemAlloc(&address, bytes), "allocating memory");
  return address;
}

void free_as_runtime(void* address) {
  check(ContextScope(runtime_context())->cuMemFree(address), "freeing memory");
}

}  // namespace lanefold::cuda
