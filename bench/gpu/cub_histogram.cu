#include <cub/device/device_histogram.cuh>

#include "gpu/peers.hpp"

namespace lanefold::bench {

Contender cub_histogram(const Task& task, int bins, float reach, cudaStream_t stream) {
  const auto counts = device_memory<unsigned>(bins);
  const auto call = [=, x = static_cast<const float*>(task.x), n = task.n](void* scratch,
                                                                           std::size_t& bytes) {
    require(cub::DeviceHistogram::HistogramEven(scratch, bytes, x, counts.get(), bins + 1, -reach,
                                                reach, static_cast<int>(n), stream));
  };
  std::size_t bytes = 0;
  call(nullptr, bytes);
  const auto scratch = device_memory<char>(bytes + 1);
  return {"CUB", Role::peer, [=]() mutable { call(scratch.get(), bytes); }, no_results};
}

}  // namespace lanefold::bench
