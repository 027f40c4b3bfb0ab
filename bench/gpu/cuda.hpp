// The little of the CUDA runtime that the benchmarks share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

namespace lanefold::bench {

inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// Device memory, zeroed by the time this returns.
template <class T>
std::shared_ptr<T> device_memory(std::size_t count = 1) {
  void* address = nullptr;
  require(cudaMalloc(&address, count * sizeof(T)));
  std::shared_ptr<T> memory(static_cast<T*>(address), cudaFree);
  require(cudaMemset(address, 0, count * sizeof(T)));
  require(cudaDeviceSynchronize());
  return memory;
}

/// The caller has waited for the stream that wrote the value.
template <class T>
T fetch(const T* address) {
  T value{};
  require(cudaMemcpy(&value, address, sizeof(T), cudaMemcpyDeviceToHost));
  return value;
}

/// Of device 0, where all the benchmarks run.
inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  require(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

}  // namespace lanefold::bench
