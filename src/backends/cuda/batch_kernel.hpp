#pragma once

#include <memory>
#include <span>

#include "backends/cuda/gpu.hpp"

namespace lanefold::cuda {

/// The table of the passes is the kernel's argument, so a graph can capture it. A table that is too
/// large for that takes several launches. Null if no passes can share a kernel.
std::unique_ptr<detail::Kernel> make_batch_kernel(Gpu& gpu, std::span<const detail::Pass> passes);

}  // namespace lanefold::cuda
