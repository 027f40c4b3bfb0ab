// The policy `cuda::on(stream)` for the algorithms of algorithm.hpp: device lambdas and any
// trivially copyable type, through CUB. It needs nvcc with C++20, and --extended-lambda for
// lambdas.
#pragma once

#include <cuda_runtime.h>
#include <thrust/iterator/counting_iterator.h>

#include <cstddef>
#include <cstdint>
#include <cub/device/device_for.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <cuda/std/functional>
#include <cuda/std/tuple>
#include <functional>
#include <optional>
#include <string>

#include "lanefold/algorithm.hpp"

namespace lanefold {
namespace detail {

inline void require_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw Error(ErrorCode::driver, std::string("cuda::on: ") + cudaGetErrorString(status));
}

/// Makes a device the runtime's current one while it lives.
class CurrentDevice {
 public:
  explicit CurrentDevice(const Device& device) {
    require_cuda(cudaGetDevice(&before_));
    require_cuda(cudaSetDevice(device.index()));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() { cudaSetDevice(before_); }

 private:
  int before_ = 0;
};

/// `f`, or the twin of a standard function object that device code can call.
template <class F>
F for_device(const F& f) {
  return f;
}
inline ::cuda::std::identity for_device(std::identity /*f*/) { return {}; }
template <class T>
::cuda::std::plus<T> for_device(std::plus<T> /*f*/) {
  return {};
}
template <class T>
::cuda::std::multiplies<T> for_device(std::multiplies<T> /*f*/) {
  return {};
}

/// `f` with a result type that CUB's host code can see, which a device lambda's is not.
template <class T, class F>
struct Returning {
  mutable F f;

  template <class... Args>
  __device__ T operator()(Args&&... args) const {
    return static_cast<T>(f(static_cast<Args&&>(args)...));
  }
};

template <class T, class F>
auto returning(const F& f) {
  if constexpr (PlainSum<F, T>) {
    return ::cuda::std::plus<T>();  // CUB has tunings for it
  } else {
    return Returning<T, decltype(detail::for_device(f))>{detail::for_device(f)};
  }
}

template <class T, class F, class A, class B>
struct TermOfPair {
  mutable F f;
  A a;
  B b;

  __device__ T operator()(std::int64_t i) const { return static_cast<T>(f(a[i], b[i])); }
};

template <class F>
inline constexpr bool hides_result_type =
#ifdef __CUDACC_EXTENDED_LAMBDA__
    __nv_is_extended_device_lambda_closure_type(F) &&
    !__nv_is_extended_device_lambda_with_preserved_return_type(F);
#else
    false;
#endif

class ThroughCub : public PolicyBase {
 public:
  explicit ThroughCub(Stream stream) : stream_(std::move(stream)) {
    if (stream_.device().kind() == "cuda") return;
    throw Error(ErrorCode::device_mismatch,
                "cuda::on: the stream is on " + stream_.device().name());
  }

  template <class It, class F>
  void for_each(std::int64_t n, It first, F& f) const {
    const CurrentDevice current(stream_.device());
    if (n > 0) require_cuda(cub::DeviceFor::ForEachN(bare(first, n), n, f, native()));
    stream_.synchronize();
  }

  template <class Out, class F, class... Ins>
  void transform(std::int64_t n, Out out, F& f, Ins... inputs) const {
    const CurrentDevice current(stream_.device());
    using Target = ValueOf<Out>;
    const auto element = [&] {
      if constexpr (hides_result_type<F> && !std::is_void_v<Target>) {
        return Returning<Target, F>{f};
      } else {
        return detail::for_device(f);
      }
    }();
    require_cuda(cub::DeviceTransform::Transform(::cuda::std::make_tuple(bare(inputs, n)...),
                                                 bare(out, n), n, element, native()));
    stream_.synchronize();
  }

  template <class Init, class Combine, class F, class... Ins>
  auto reduce(std::int64_t n, Init init, Combine& op, F& term, Ins... inputs) const {
    static_assert(!hides_result_type<F>,
                  "the result's type follows the terms': give the device lambda a trailing "
                  "return type, as in [] __device__(float x) -> double");
    using T = ReductionOf<Init, F, Ins...>;
    const auto start = static_cast<T>(init);
    const auto over = [&](auto first, auto each) {
      return fetched(start, [&](void* scratch, std::size_t& bytes, T* total) {
        return cub::DeviceReduce::TransformReduce(scratch, bytes, first, total, n,
                                                  detail::returning<T>(op), each, start, native());
      });
    };
    using Term = decltype(detail::for_device(term));
    if constexpr (sizeof...(Ins) == 1) {
      return over(bare(inputs, n)..., Returning<T, Term>{detail::for_device(term)});
    } else {
      return over(thrust::counting_iterator<std::int64_t>(0),
                  TermOfPair<T, Term, decltype(bare(inputs, n))...>{detail::for_device(term),
                                                                    bare(inputs, n)...});
    }
  }

  template <class In, class Out, class T, class Combine, class Kind>
  void scan(std::int64_t n, In first, Out out, std::optional<T> init, Combine& op,
            Kind /*kind*/) const {
    const auto source = bare(first, n);
    const auto target = bare(out, n);
    const auto combine = detail::returning<T>(op);
    with_scratch([&](void* scratch, std::size_t& bytes) {
      using Scan = cub::DeviceScan;
      if constexpr (Kind::value) {
        return Scan::ExclusiveScan(scratch, bytes, source, target, combine, *init, n, native());
      } else {
        if constexpr (std::same_as<T, ValueOf<In>>) {
          if (!init)
            return Scan::InclusiveScan(scratch, bytes, source, target, combine, n, native());
        }
        return Scan::InclusiveScanInit(scratch, bytes, source, target, combine, *init, n, native());
      }
    });
  }

  /// CUB takes no capacity, so an array for the output must have room for all `n`.
  template <class In, class Out, class Test>
  std::ptrdiff_t copy_if(std::int64_t n, In first, Out out, Test& keep) const {
    return fetched(std::int64_t{0}, [&](void* scratch, std::size_t& bytes, std::int64_t* count) {
      const auto from = bare(first, n);
      const auto to = bare(out, n);
      const Returning<bool, Test> test{keep};
      if constexpr (std::is_convertible_v<decltype(to), decltype(from)>) {
        if (from == decltype(from)(to))
          return cub::DeviceSelect::If(scratch, bytes, to, count, n, test, native());
      }
      return cub::DeviceSelect::If(scratch, bytes, from, to, count, n, test, native());
    });
  }

 private:
  [[nodiscard]] cudaStream_t native() const {
    return static_cast<cudaStream_t>(stream_.native_handle());
  }

  template <class It>
  auto bare(const It& first, std::int64_t n) const {
    return detail::unwrapped(first, n, stream_.device());
  }

  /// Pooled memory that work on this stream may use. It is never null, as CUB takes a null scratch
  /// for a question about its size.
  [[nodiscard]] Array<std::uint8_t> memory(std::size_t bytes) const {
    Array<std::uint8_t> array(stream_.device(), {std::max<std::int64_t>(bytes, 1)});
    stream_.acquire(array);
    return array;
  }

  /// Runs `call(scratch, bytes)` to its end.
  template <class Call>
  void with_scratch(const Call& call) const {
    const CurrentDevice current(stream_.device());
    std::size_t bytes = 0;
    require_cuda(call(nullptr, bytes));
    const Array<std::uint8_t> scratch = memory(bytes);
    require_cuda(call(scratch.data(), bytes));
    stream_.synchronize();
  }

  /// Overwrites `value` with what `call(scratch, bytes, result)` leaves on the device.
  template <class T, class Call>
  T fetched(T value, const Call& call) const {
    static_assert(std::is_trivially_copyable_v<T>, "the result is copied from the device as bytes");
    const Array<std::uint8_t> result = memory(sizeof(T));
    with_scratch([&](void* scratch, std::size_t& bytes) {
      const cudaError_t status = call(scratch, bytes, reinterpret_cast<T*>(result.data()));
      if (scratch == nullptr || status != cudaSuccess) return status;
      return cudaMemcpyAsync(&value, result.data(), sizeof(T), cudaMemcpyDeviceToHost, native());
    });
    return value;
  }

  Stream stream_;
};

}  // namespace detail

namespace cuda {

/// On a CUDA stream, through CUB. It takes the iterators of arrays and any that CUB takes.
inline detail::ThroughCub on(const Stream& stream) { return detail::ThroughCub(stream); }

}  // namespace cuda
}  // namespace lanefold
