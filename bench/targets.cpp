#include "targets.hpp"

namespace lanefold::bench::targets {
namespace {

struct CpuRow {
  Target memory;
  double cache = 0;  ///< of the best peer's speed
};

CpuRow cpu_row(Work id) {
  switch (id) {
    case Work::sum:
    case Work::dot:
    case Work::l2diff: return {{0.85, 0.95}, 0.5};
    case Work::chain: return {{0, 1}, 0.6};
    case Work::dot_i16:
    case Work::axpy:
    case Work::maxerr_u8:
    case Work::crossings: return {{0, 1}, 0.9};
    case Work::argmax:
    case Work::scan_i32:
    case Work::scan_f32: return {{0, 1.5}, 1.2};
    case Work::errors4:
    case Work::stats4: return {{0, 3}, 1.2};
    case Work::copy_if: return {{0, 6}, 3};
    default: return {};
  }
}

bool is_scan(Work id) { return id == Work::scan_i32 || id == Work::scan_f32; }

}  // namespace

Target cpu_memory(const Task& task) { return cpu_row(task.work.id).memory; }
Target cpu_cache(const Task& task) { return {.of_peer = cpu_row(task.work.id).cache}; }

Target gpu_memory(const Task& task) {
  const Work id = task.work.id;
  if (id == Work::describe) return {0.9};
  if (id == Work::compare) return {0.8};
  return is_scan(id) || id == Work::copy_if ? Target{0, 1.15} : Target{0.95, 0.98};
}

Target gpu_layouts(const Task& task) { return {is_scan(task.work.id) ? 0 : 0.8}; }

Target gpu_exact(const Task& task) { return {task.layout.ends_with("hostile") ? 0.085 : 0.85}; }

Target gpu_opencl(const Task& task) {
  return {.of_peer = task.work.id == Work::copy_if ? 0 : is_scan(task.work.id) ? 0.55 : 0.85};
}

}  // namespace lanefold::bench::targets
