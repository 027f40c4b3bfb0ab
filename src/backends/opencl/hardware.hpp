// What an OpenCL device is and can do.
#pragma once

#include <string>
#include <vector>

#include "backends/opencl/api.hpp"

namespace lanefold::opencl {

struct Hardware {
  explicit Hardware(Handle id);

  Handle device;
  Handle platform;
  std::string model;     ///< with the platform's name
  std::string identity;  ///< all that a compiled program depends on
  std::string problem;   ///< why it cannot keep the library's rules; empty if it can
  bool is_gpu;
  /// Whether groups have many threads, as suits a GPU, or one, as suits a CPU.
  bool wide_groups;
  bool has_long_atomics;
  bool has_slow_float64;
  int compute_units;
  std::size_t most_threads;
  std::size_t parameter_bytes;
  std::size_t local_bytes;
  std::size_t multiprocessor_bytes;  ///< as in gpu::Abilities
  std::size_t memory_bytes;
  std::size_t largest_buffer;
};

/// The devices of every platform, GPUs first. Throws if there are none.
std::vector<Hardware> find_hardware();

}  // namespace lanefold::opencl
