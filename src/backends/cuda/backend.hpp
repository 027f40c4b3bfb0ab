#pragma once

#include <cstddef>
#include <vector>

#include "planner/found_device.hpp"

namespace lanefold::cuda {

/// Each GPU, at the driver's number for it. Throws, with the reason, if the driver lists none.
const std::vector<detail::FoundDevice>& devices();

/// As `cudaMalloc` and `cudaFree`: in the thread's current context, or else on the first GPU.
void* allocate_as_runtime(std::size_t bytes);
void free_as_runtime(void* address);

}  // namespace lanefold::cuda
