#pragma once

#include <memory>

#include "backends/cuda/gpu.hpp"

namespace lanefold::cuda {

/// One generated kernel for each pass.
std::unique_ptr<detail::Kernel> make_pass_kernel(Gpu& gpu, const detail::Pass& pass);

}  // namespace lanefold::cuda
