// Lays out arrays in memory whose address comes later.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

template <class T>
struct Region {
  std::size_t home = 0;

  [[nodiscard]] T* in(std::byte* memory) const { return reinterpret_cast<T*>(memory + home); }
};

struct Regions {
  std::size_t bytes = 0;

  /// Unless it is empty, a tile's padding follows.
  template <class T>
  Region<T> add(std::int64_t count) {
    const Region<T> region{bytes};
    if (count > 0) bytes += detail::round_up((count + tile_padding) * sizeof(T), 64);
    return region;
  }
};

}  // namespace lanefold::cpu
