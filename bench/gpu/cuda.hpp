// The little of the CUDA runtime that the benchmarks share.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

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

/// The runs are queued behind the warm-up with events between them, so the device does not wait
/// for the host unless the run itself waits for the device.
inline std::vector<double> time_on_device(const std::function<void()>& run, cudaStream_t stream) {
  constexpr int warm_ups = 3;
  constexpr int runs = 9;
  std::array<std::shared_ptr<CUevent_st>, runs + 1> marks;
  for (auto& mark : marks) {
    cudaEvent_t event = nullptr;
    require(cudaEventCreate(&event));
    mark.reset(event, cudaEventDestroy);
  }
  for (int i = 1; i < warm_ups; ++i) run();
  for (const auto& mark : marks) {
    run();
    require(cudaEventRecord(mark.get(), stream));
  }
  require(cudaStreamSynchronize(stream));
  std::vector<double> samples;
  for (int i = 0; i < runs; ++i) {
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()));
    samples.push_back(milliseconds * 1e-3);
  }
  return samples;
}

}  // namespace lanefold::bench
