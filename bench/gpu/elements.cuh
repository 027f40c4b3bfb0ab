// The element-wise workloads, for CUB and for the hand-fused kernels.
#pragma once

namespace lanefold::bench {

struct Axpy {
  __device__ float operator()(float x, float y) const { return 2.5F * x + y; }
};

struct Chain {
  __device__ float operator()(float x, float y) const { return expf(-x * x) * sinf(y) + 0.5F; }
};

}  // namespace lanefold::bench
