// The GPU's peers and floor. Each `add_` function adds its forms of the task, if it has any, with
// their scratch allocated. They run on `stream` and leave their results on the device.
#pragma once

#include "data.hpp"
#include "gpu/cuda.hpp"
#include "workloads.hpp"

namespace lanefold::bench {

/// Writes `n` elements of an input to device memory.
void fill(void* target, Sample sample, Input input, std::int64_t n, cudaStream_t stream);
template <class T>
void fill(T* target, Cancelling<T> data, Input input, cudaStream_t stream);

void add_floor(const Task& task, cudaStream_t stream, Contenders& contenders);
void add_cub(const Task& task, cudaStream_t stream, Contenders& contenders);
/// CUB's sum of float32 or float64 with `gpu_to_gpu` determinism, which it has from version 3.2.
void add_reproducible_cub(const Task& task, cudaStream_t stream, Contenders& contenders);
void add_npp(const Task& task, cudaStream_t stream, Contenders& contenders);
void add_cublas(const Task& task, cudaStream_t stream, Contenders& contenders);

/// CUB's counts of equal bins from -`reach` to `reach`. Its edges round differently, so it is not
/// checked.
Contender cub_histogram(const Task& task, int bins, float reach, cudaStream_t stream);

/// CUB's sum, a copy to pinned memory, and a wait.
Contender cub_sum_to_host(const Task& task, cudaStream_t stream);

}  // namespace lanefold::bench
