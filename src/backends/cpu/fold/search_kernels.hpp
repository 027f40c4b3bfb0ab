// Finding where a tile has its extreme.
#pragma once

#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "lanefold/base/dtype.hpp"

namespace lanefold::cpu {

/// The first element that has `key`, which one must, and which is not NaN's.
using SearchKernel = std::size_t (*)(const Input& in, std::uint64_t key, bool largest);

SearchKernel find_search_kernel(DType type);

}  // namespace lanefold::cpu
