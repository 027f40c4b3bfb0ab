// Plain kernels: the inputs, and the floor. The floor takes operands of a power of two of bytes,
// at least 1 MiB, so it has no tails.
#include "gpu/elements.cuh"
#include "gpu/peers.hpp"

namespace lanefold::bench {
namespace {

constexpr int read_threads = 512;
constexpr int store_threads = 256;

__device__ std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

template <class T>
__global__ void fill_kernel(T* target, Input input, std::int64_t n) {
  const std::int64_t i = thread_index();
  if (i < n) target[i] = element<T>(input, i);
}

template <class T>
__global__ void cancelling_kernel(T* target, Cancelling<T> data, Input input) {
  if (thread_index() < data.n) target[thread_index()] = data(input, thread_index());
}

/// Blocks take tiles in turn, with `Loads` vectors in flight per thread and input.
template <int Inputs, int Loads>
__global__ void __launch_bounds__(read_threads)
    read_kernel(const uint4* __restrict__ x, const uint4* __restrict__ y, std::int64_t tiles,
                unsigned* sink) {
  unsigned seen = 0;
  for (std::int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const std::int64_t first = tile * (Loads * read_threads) + threadIdx.x;
    uint4 loaded[Inputs * Loads];
#pragma unroll
    for (int k = 0; k < Inputs * Loads; ++k) {
      loaded[k] = (k < Loads ? x : y)[first + k % Loads * read_threads];
    }
#pragma unroll
    for (const uint4& v : loaded) seen ^= v.x ^ v.y ^ v.z ^ v.w;
  }
  // Almost never true, but the loads cannot be dropped.
  if (seen == 0x9e3779b9) *sink = seen;
}

__global__ void copy_kernel(const float4* __restrict__ x, float4* __restrict__ out) {
  out[thread_index()] = x[thread_index()];
}

/// Writes one vector for each two that it reads.
__global__ void halve_kernel(const float4* __restrict__ x, float4* __restrict__ out) {
  const std::int64_t first = 2 * thread_index() - threadIdx.x;
  const float4 a = x[first];
  const float4 b = x[first + store_threads];
  out[thread_index()] = make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

template <class Element>
__global__ void fused_kernel(const float4* __restrict__ x, const float4* __restrict__ y,
                             float4* __restrict__ out) {
  const Element f;
  const float4 a = x[thread_index()];
  const float4 b = y[thread_index()];
  out[thread_index()] = make_float4(f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w));
}

/// The best grid differs between GPUs, so several are tried.
template <int Inputs, int Loads>
void add_reads(const Task& task, cudaStream_t stream, Contenders& contenders) {
  const auto tiles = static_cast<int>(task.operand_bytes() / sizeof(uint4) / Loads / read_threads);
  const int processors = device_attribute(cudaDevAttrMultiProcessorCount);
  const auto sink = device_memory<unsigned>();
  for (const int blocks : {2 * processors, 3 * processors, 4 * processors, tiles}) {
    const auto run = [=] {
      read_kernel<Inputs, Loads><<<blocks, read_threads, 0, stream>>>(
          static_cast<const uint4*>(task.x), static_cast<const uint4*>(task.y), tiles, sink.get());
      require(cudaGetLastError());
    };
    contenders.push_back({"read", Role::floor, run, no_results});
  }
}

void store(const Task& task, cudaStream_t stream) {
  const auto* x = static_cast<const float4*>(task.x);
  const auto* y = static_cast<const float4*>(task.y);
  auto* out = reinterpret_cast<float4*>(task.out);
  const auto blocks = static_cast<unsigned>(task.n / 4 / store_threads);
  if (task.work.id == Work::copy_if) {
    halve_kernel<<<blocks / 2, store_threads, 0, stream>>>(x, out);
  } else if (task.work.inputs == 1) {
    copy_kernel<<<blocks, store_threads, 0, stream>>>(x, out);
  } else if (task.work.id == Work::axpy) {
    fused_kernel<Axpy><<<blocks, store_threads, 0, stream>>>(x, y, out);
  } else {
    fused_kernel<Chain><<<blocks, store_threads, 0, stream>>>(x, y, out);
  }
  require(cudaGetLastError());
}

}  // namespace

void fill(void* target, Sample sample, Input input, std::int64_t n, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>((n + store_threads - 1) / store_threads);
  with_type(sample, [&](auto zero) {
    using T = decltype(zero);
    fill_kernel<T><<<blocks, store_threads, 0, stream>>>(static_cast<T*>(target), input, n);
  });
  require(cudaGetLastError());
}

template <class T>
void fill(T* target, Cancelling<T> data, Input input, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>((data.n + store_threads - 1) / store_threads);
  cancelling_kernel<<<blocks, store_threads, 0, stream>>>(target, data, input);
  require(cudaGetLastError());
}
template void fill(float*, Cancelling<float>, Input, cudaStream_t);
template void fill(double*, Cancelling<double>, Input, cudaStream_t);

void add_floor(const Task& task, cudaStream_t stream, Contenders& contenders) {
  const Work id = task.work.id;
  const bool scans = id == Work::scan_i32 || id == Work::scan_f32;
  const auto add_store = [&](const char* name, const std::function<void()>& run) {
    contenders.push_back({name, Role::floor, run});
    if (scans || id == Work::copy_if) contenders.back().results = no_results;
  };
  if (task.work.stores) {
    add_store("plain kernel", [=] { store(task, stream); });
  } else if (task.work.inputs == 1) {
    add_reads<1, 2>(task, stream, contenders);
    add_reads<1, 4>(task, stream, contenders);
  } else {
    add_reads<2, 2>(task, stream, contenders);
    add_reads<2, 4>(task, stream, contenders);
  }
  if (scans || id == Work::copy) {
    add_store("cudaMemcpy", [=] {
      require(cudaMemcpyAsync(task.out, task.x, task.operand_bytes(), cudaMemcpyDeviceToDevice,
                              stream));
    });
  }
}

}  // namespace lanefold::bench
