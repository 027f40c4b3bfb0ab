// The speeds that lanefold aims for, which reports compare their rows with.
#pragma once

#include <cmath>

#include "workloads.hpp"

namespace lanefold::bench {

/// A member that keeps its default asks for nothing.
struct Target {
  double of_floor = 0;  ///< the least speed, as a share of the floor's
  double of_peer = 0;   ///< the same, of the best peer's
  double seconds = INFINITY;
};

using Targets = Target (*)(const Task& task);

/// One function for each suite.
namespace targets {

Target cpu_memory(const Task& task);
Target cpu_cache(const Task& task);
inline Target cpu_general(const Task& /*task*/) { return {.of_floor = 0.7}; }
inline Target cpu_small(const Task& /*task*/) { return {.seconds = 1e-6}; }

Target gpu_memory(const Task& task);
Target gpu_layouts(const Task& task);
inline Target gpu_general(const Task& /*task*/) { return {.of_floor = 0.9}; }
Target gpu_exact(const Task& task);
Target gpu_opencl(const Task& task);
inline Target gpu_to_host(const Task& /*task*/) { return {.of_peer = 1}; }
inline Target gpu_compiled(const Task& /*task*/) { return {.seconds = 0.3}; }
inline Target gpu_cached(const Task& /*task*/) { return {.seconds = 0.01}; }

}  // namespace targets
}  // namespace lanefold::bench
