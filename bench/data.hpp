// The inputs, as a function of the index: any device makes the same ones, and the reference needs
// no memory.
#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define LANEFOLD_ANYWHERE __host__ __device__
#else
#define LANEFOLD_ANYWHERE
#endif

namespace lanefold::bench {

enum class Input { x, y };

/// Uniform over [-2, 2) for float, and over as many as 24 bits for integers, by SplitMix64.
template <class T>
LANEFOLD_ANYWHERE T element(Input input, std::int64_t index) {
  auto z = static_cast<std::uint64_t>(2 * index + static_cast<int>(input) + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  const auto bits = static_cast<std::int32_t>(z >> 40);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else {
    return static_cast<float>(bits) * 0x1p-22F - 2;
  }
}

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
