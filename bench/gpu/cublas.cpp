#include <cublas_v2.h>

#include "gpu/peers.hpp"

namespace lanefold::bench {
namespace {

void require(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

std::shared_ptr<cublasContext> open_cublas(cudaStream_t stream) {
  cublasHandle_t handle = nullptr;
  require(cublasCreate(&handle));
  std::shared_ptr<cublasContext> owner(handle, cublasDestroy);
  require(cublasSetStream(handle, stream));
  return owner;
}

/// out = a x + y in one pass, with the operands taken as matrices.
void combine(cublasHandle_t handle, float a, const Task& task) {
  constexpr int rows = 1 << 14;
  const float one = 1;
  require(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  require(cublasSgeam(handle, CUBLAS_OP_N, CUBLAS_OP_N, rows, static_cast<int>(task.n / rows), &a,
                      static_cast<const float*>(task.x), rows, &one,
                      static_cast<const float*>(task.y), rows, task.out, rows));
}

void dot(cublasHandle_t handle, int n, const void* x, const void* y, float* result) {
  require(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  require(cublasSdot(handle, n, static_cast<const float*>(x), 1, static_cast<const float*>(y), 1,
                     result));
}

void l2diff(cublasHandle_t handle, const Task& task, float* result) {
  combine(handle, -1, task);
  require(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  require(cublasSnrm2(handle, static_cast<int>(task.n), task.out, 1, result));
}

}  // namespace

void add_cublas(const Task& task, cudaStream_t stream, Contenders& contenders) {
  const Work id = task.work.id;
  if (id != Work::dot && id != Work::l2diff && id != Work::axpy) return;
  const auto handle = open_cublas(stream);
  const auto result = device_memory<float>();
  Contender cublas{"cuBLAS", Role::peer, [=] {
                     if (id == Work::axpy) return combine(handle.get(), 2.5F, task);
                     if (id == Work::l2diff) return l2diff(handle.get(), task, result.get());
                     dot(handle.get(), static_cast<int>(task.n), task.x, task.y, result.get());
                   }};
  if (!task.work.stores) cublas.results = [=] { return Values{fetch(result.get())}; };
  contenders.push_back(cublas);
}

}  // namespace lanefold::bench
