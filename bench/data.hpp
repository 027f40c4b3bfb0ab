// The inputs, as a function of the index: any device makes the same ones, and the reference needs
// no memory.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define LANEFOLD_ANYWHERE __host__ __device__
#else
#define LANEFOLD_ANYWHERE
#endif

namespace lanefold::bench {

enum class Input { x, y };

/// SplitMix64.
LANEFOLD_ANYWHERE inline std::uint64_t random_bits(Input input, std::int64_t index) {
  auto z = static_cast<std::uint64_t>(2 * index + static_cast<int>(input) + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  return (z ^ z >> 27) * 0x94d049bb133111eb;
}

/// Uniform over [-2, 2) for float, and over as many as 24 bits for integers.
template <class T>
LANEFOLD_ANYWHERE T element(Input input, std::int64_t index) {
  const auto bits = static_cast<std::int32_t>(random_bits(input, index) >> 40);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else {
    return static_cast<float>(bits) * 0x1p-22F - 2;
  }
}

/// Inputs whose exact sum and dot product are known: all but their ends cancels. They are normal
/// numbers, times a power of two from the type's whole range if `hostile`.
template <class T>
struct Cancelling {
  static constexpr T sum = 6;
  static constexpr T dot = 30;
  std::int64_t n;  ///< even
  bool hostile;

  LANEFOLD_ANYWHERE T operator()(Input input, std::int64_t index) const {
    const std::int64_t twin = index < n / 2 ? index : n - 1 - index;
    if (twin == 0) return input == Input::x ? 3 : 5;
    const auto uniform = [=](int k) {
      return static_cast<double>((random_bits(input, 3 * twin + k) >> 11) + 1) * 0x1p-53;
    };
    const double normal =
        std::sqrt(-2 * std::log(uniform(0))) * std::cos(6.283185307179586 * uniform(1));
    const int reach = !hostile ? 0 : sizeof(T) == sizeof(float) ? 124 : 1020;
    const double value = std::ldexp(normal, static_cast<int>((2 * uniform(2) - 1) * reach));
    return static_cast<T>(input == Input::x && twin != index ? -value : value);
  }
};

/// The elements of a stored result that are checked: evenly spaced, at every alignment, and ending
/// with the last.
struct Probes {
  static constexpr std::int64_t count = 1024;
  std::int64_t step;
  std::int64_t first;

  /// `n` is at least twice `count`.
  explicit Probes(std::int64_t n) : step((n / count - 1) | 1), first(n - 1 - step * (count - 1)) {}
};

}  // namespace lanefold::bench
