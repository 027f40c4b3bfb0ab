#pragma once

#include <memory>
#include <span>

#include "backends/opencl/context.hpp"

namespace lanefold::opencl {

/// Each buffer must be an argument of the kernel, so passes with more buffers than that can have
/// take several launches. Null if no passes can share a kernel.
std::unique_ptr<detail::Kernel> make_batch_kernel(Context& context,
                                                  std::span<const detail::Pass> passes);

}  // namespace lanefold::opencl
