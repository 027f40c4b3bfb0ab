#pragma once

#include <nppdefs.h>

#include "gpu/cuda.hpp"

namespace lanefold::bench {

inline NppStreamContext context_for(cudaStream_t stream) {
  NppStreamContext context{};
  context.hStream = stream;
  context.nMultiProcessorCount = device_attribute(cudaDevAttrMultiProcessorCount);
  context.nMaxThreadsPerMultiProcessor = device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  context.nMaxThreadsPerBlock = device_attribute(cudaDevAttrMaxThreadsPerBlock);
  context.nSharedMemPerBlock = device_attribute(cudaDevAttrMaxSharedMemoryPerBlock);
  context.nCudaDevAttrComputeCapabilityMajor = device_attribute(cudaDevAttrComputeCapabilityMajor);
  context.nCudaDevAttrComputeCapabilityMinor = device_attribute(cudaDevAttrComputeCapabilityMinor);
  require(cudaStreamGetFlags(stream, &context.nStreamFlags));
  return context;
}

}  // namespace lanefold::bench
