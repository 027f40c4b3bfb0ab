// The workloads in lanefold, the same for every device.
#pragma once

#include "lanefold/array.hpp"
#include "lanefold/stream.hpp"
#include "workloads.hpp"

namespace lanefold::bench {

/// Runs the task as a `Plan` that leaves its results on the device. The two reports have no such
/// form: they are built and brought to the host at each run.
Contender planned(const Task& task, const Stream& stream);

/// Builds a report, or a workload with one float32 result, at each run and brings it to the host.
Contender read_each_time(const Task& task, const Stream& stream);

/// A task in lanefold's own memory, filled from the host.
class Arrays {
 public:
  Arrays(const Workload& work, std::int64_t n, const Device& device);

  /// The same memory, for another workload with the same element type.
  [[nodiscard]] Arrays reused_for(const Workload& work) const;

  [[nodiscard]] Task task() const;
  /// Fills `out` with NaN.
  void clear() const;
  /// The probes of `out`.
  [[nodiscard]] Values stored() const;

 private:
  Workload work_;
  AnyArray x_;
  AnyArray y_;
  Array<float> out_;
};

}  // namespace lanefold::bench
