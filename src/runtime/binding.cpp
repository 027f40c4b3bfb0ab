#include "lanefold/binding.hpp"

#include "backends/cuda/backend.hpp"
#include "backends/cuda/nvrtc_search.hpp"
#include "ir/fail.hpp"
#include "ir/interrupt.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {

Interruptible::Interruptible(void (*check)()) : outer_(exchange_interrupt_check(check)) {}
Interruptible::~Interruptible() { exchange_interrupt_check(outer_); }

void synchronize_all_streams(const Device& device) {
  Access::backend(device).synchronize_all_streams();
}

#if LANEFOLD_WITH_CUDA
void add_nvidia_packages(const std::string& folder) { cuda::add_package_folder(folder); }
void* cuda_allocate(std::size_t bytes) { return cuda::allocate_as_runtime(bytes); }
void cuda_free(void* address) { cuda::free_as_runtime(address); }
#else
void add_nvidia_packages(const std::string& /*folder*/) {}
void* cuda_allocate(std::size_t /*bytes*/) {
  fail(ErrorCode::unavailable, "this build of lanefold has LANEFOLD_CUDA off");
}
void cuda_free(void* /*address*/) {}
#endif

}  // namespace lanefold::detail
