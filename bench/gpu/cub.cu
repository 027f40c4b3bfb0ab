// CUB, with one call per workload: what it has no name for is a reduction of our own terms.
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <cuda/functional>
#include <cuda/std/functional>
#include <cuda/std/tuple>

#if CUB_VERSION >= 300200
#include <cuda/stream>
#endif

#include "gpu/elements.cuh"
#include "gpu/peers.hpp"
#include "totals.hpp"

namespace lanefold::bench {
namespace {

struct Product {
  __device__ float operator()(float x, float y) const { return x * y; }
};
struct SquaredError {
  __device__ float operator()(float x, float y) const { return (x - y) * (x - y); }
};
struct Errors {
  __device__ ErrorTotals<float> operator()(float x, float y) const {
    return ErrorTotals<float>::of(x, y);
  }
};
struct Stats {
  __device__ StatTotals<float> operator()(float x) const { return StatTotals<float>::of(x); }
};
struct WideProduct {
  __device__ long long operator()(int x, int y) const { return x * y; }
};
struct Distance {
  __device__ int operator()(int x, int y) const { return abs(x - y); }
};
struct Crosses {
  __device__ int operator()(float x, float next) const { return x * next < 0 ? 1 : 0; }
};
struct Positive {
  __device__ bool operator()(float x) const { return x > 0; }
};

template <class T, class Total, class Term>
struct AtIndex {
  const T* x;
  const T* y;
  __device__ Total operator()(int i) const { return Term{}(__ldg(x + i), __ldg(y + i)); }
};

/// Sizes and allocates the scratch of `call(scratch, bytes)`, and gives the run that uses it.
template <class Call>
std::function<void()> with_scratch(Call call) {
  std::size_t bytes = 0;
  require(call(nullptr, bytes));
  return [call, bytes, scratch = device_memory<char>(bytes)] {
    std::size_t size = bytes;
    require(call(scratch.get(), size));
  };
}

template <class Total>
Values finish(const Task& task, const Total& total) {
  if constexpr (std::is_arithmetic_v<Total>) {
    const auto value = static_cast<double>(total);
    return {task.work.id == Work::l2diff ? std::sqrt(value) : value};
  } else {
    return total.results(task.n);
  }
}

/// `call(scratch, bytes, total)` leaves a `Total` on the device.
template <class Total, class Call>
Contender reduction(const Task& task, Call call) {
  const auto total = device_memory<Total>();
  const auto bound = [=](void* scratch, std::size_t& bytes) {
    return call(scratch, bytes, total.get());
  };
  return {"CUB", Role::peer, with_scratch(bound), [=] { return finish(task, fetch(total.get())); }};
}

template <class Total, class Iterator, class Merge, class Term>
Contender transform_reduce(const Task& task, cudaStream_t stream, Iterator first, std::int64_t n,
                           Merge merge, Term term) {
  return reduction<Total>(task, [=](void* scratch, std::size_t& bytes, Total* total) {
    return cub::DeviceReduce::TransformReduce(scratch, bytes, first, total, static_cast<int>(n),
                                              merge, term, Total{}, stream);
  });
}

template <class T, class Total, class Term, class Merge = cuda::std::plus<>>
Contender over_pairs(const Task& task, cudaStream_t stream) {
  const AtIndex<T, Total, Term> term{static_cast<const T*>(task.x), static_cast<const T*>(task.y)};
  return transform_reduce<Total>(task, stream, thrust::counting_iterator<int>(0), task.n, Merge{},
                                 term);
}

auto sum_call(const Task& task, cudaStream_t stream) {
  return [=](void* scratch, std::size_t& bytes, float* total) {
    return cub::DeviceReduce::Sum(scratch, bytes, static_cast<const float*>(task.x), total,
                                  static_cast<int>(task.n), stream);
  };
}

Contender argmax(const Task& task, cudaStream_t stream) {
  const auto peak = device_memory<float>();
  return reduction<std::int64_t>(task, [=](void* scratch, std::size_t& bytes, std::int64_t* index) {
    return cub::DeviceReduce::ArgMax(scratch, bytes, static_cast<const float*>(task.x), peak.get(),
                                     index, task.n, stream);
  });
}

Contender crossings(Task task, cudaStream_t stream) {
  task.y = static_cast<const float*>(task.x) + 1;
  task.n -= 1;
  return over_pairs<float, int, Crosses>(task, stream);
}

template <class Element>
Contender transform(const Task& task, cudaStream_t stream) {
  const auto inputs =
      cuda::std::make_tuple(static_cast<const float*>(task.x), static_cast<const float*>(task.y));
  return {"CUB", Role::peer, [=] {
            require(cub::DeviceTransform::Transform(inputs, task.out, static_cast<int>(task.n),
                                                    Element{}, stream));
          }};
}

template <class T>
Contender scan(const Task& task, cudaStream_t stream) {
  const auto call = [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, static_cast<const T*>(task.x),
                                         reinterpret_cast<T*>(task.out), static_cast<int>(task.n),
                                         stream);
  };
  return {"CUB", Role::peer, with_scratch(call)};
}

Contender keep_positive(const Task& task, cudaStream_t stream) {
  const auto count = device_memory<std::int64_t>();
  const auto call = [=](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, static_cast<const float*>(task.x), task.out,
                                 count.get(), task.n, Positive{}, stream);
  };
  Contender peer{"CUB", Role::peer, with_scratch(call)};
  peer.kept = [=] { return fetch(count.get()); };
  return peer;
}

}  // namespace

void add_cub(const Task& task, cudaStream_t stream, Contenders& contenders) {
  const auto add = [&](const Contender& contender) { contenders.push_back(contender); };
  switch (task.work.id) {
    case Work::sum: return add(reduction<float>(task, sum_call(task, stream)));
    case Work::dot: return add(over_pairs<float, float, Product>(task, stream));
    case Work::argmax: return add(argmax(task, stream));
    case Work::l2diff: return add(over_pairs<float, float, SquaredError>(task, stream));
    case Work::errors4: return add(over_pairs<float, ErrorTotals<float>, Errors>(task, stream));
    case Work::stats4:
      return add(transform_reduce<StatTotals<float>>(
          task, stream, static_cast<const float*>(task.x), task.n, cuda::std::plus<>{}, Stats{}));
    case Work::dot_i16: return add(over_pairs<std::int16_t, long long, WideProduct>(task, stream));
    case Work::maxerr_u8:
      return add(over_pairs<std::uint8_t, int, Distance, cuda::maximum<>>(task, stream));
    case Work::crossings: return add(crossings(task, stream));
    case Work::axpy: return add(transform<Axpy>(task, stream));
    case Work::chain: return add(transform<Chain>(task, stream));
    case Work::scan_i32: return add(scan<std::int32_t>(task, stream));
    case Work::scan_f32: return add(scan<float>(task, stream));
    case Work::copy_if: return add(keep_positive(task, stream));
    default: return;
  }
}

void add_reproducible_cub([[maybe_unused]] const Task& task, [[maybe_unused]] cudaStream_t stream,
                          [[maybe_unused]] Contenders& contenders) {
#if CUB_VERSION >= 300200
  // It takes its scratch from the device's pool, which must keep it between calls.
  cudaMemPool_t pool = nullptr;
  std::uint64_t kept = 1 << 30;
  require(cudaDeviceGetDefaultMemPool(&pool, 0));
  require(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
  const auto add = [&](auto zero) {
    using T = decltype(zero);
    const auto run = [=, total = device_memory<T>()] {
      namespace execution = cuda::execution;
      require(cub::DeviceReduce::Sum(
          static_cast<const T*>(task.x), total.get(), static_cast<int>(task.n),
          cuda::std::execution::env{cuda::stream_ref{stream},
                                    execution::require(execution::determinism::gpu_to_gpu)}));
    };
    // Its sum is repeatable but not exact, so cancelling data leaves nothing to check.
    contenders.push_back({"CUB gpu_to_gpu", Role::peer, run, no_results});
  };
  task.element_bytes == sizeof(float) ? add(0.F) : add(0.0);
#endif
}

Contender cub_sum_to_host(const Task& task, cudaStream_t stream) {
  void* address = nullptr;
  require(cudaMallocHost(&address, sizeof(float)));
  const std::shared_ptr<float> pinned(static_cast<float*>(address), cudaFreeHost);
  const auto total = device_memory<float>();
  const auto sum =
      with_scratch([=, call = sum_call(task, stream)](void* scratch, std::size_t& bytes) {
        return call(scratch, bytes, total.get());
      });
  const auto run = [=] {
    sum();
    require(
        cudaMemcpyAsync(pinned.get(), total.get(), sizeof(float), cudaMemcpyDeviceToHost, stream));
    require(cudaStreamSynchronize(stream));
  };
  return {"CUB and a copy", Role::peer, run, [=] { return Values{*pinned}; }};
}

}  // namespace lanefold::bench
