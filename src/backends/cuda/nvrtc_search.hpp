// Where NVRTC may be, and which of its versions suits a GPU.
#pragma once

#include <string>

#include "backends/cuda/compiler.hpp"

namespace lanefold::cuda {

/// Adds a folder in which pip has put NVIDIA's packages, for the GPUs that are found after this.
void add_package_folder(const std::string& folder);

/// The newest NVRTC that the driver takes and that knows the GPU. Failing that, one whose PTX the
/// driver can finish. Throws, with the remedy, if there is none. `driver` is 13000 for CUDA 13.0.
Compiler find_compiler(int driver, int capability);

}  // namespace lanefold::cuda
