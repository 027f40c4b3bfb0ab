#pragma once

#include <string>

#include "backends/opencl/hardware.hpp"

namespace lanefold::opencl {

/// A new `cl_kernel` for a pass's source, from the disk cache or else from the device's compiler.
Owned load_kernel(Handle context, const Hardware& hardware, const std::string& source);

}  // namespace lanefold::opencl
