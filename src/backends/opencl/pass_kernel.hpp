#pragma once

#include <memory>

#include "backends/opencl/context.hpp"

namespace lanefold::opencl {

std::unique_ptr<detail::Kernel> make_pass_kernel(Context& context, const detail::Pass& pass);

}  // namespace lanefold::opencl
