#pragma once

#include <functional>
#include <string>
#include <vector>

#include "workloads.hpp"

namespace lanefold::bench {

/// What differs between devices in measuring a task.
struct Instruments {
  /// Warms `run` up, times it several times, waits for it, and gives the seconds per run.
  std::function<std::vector<double>(const std::function<void()>& run)> time;
  /// Fills the task's `out` with NaN.
  std::function<void()> clear{};
  /// The probes of the task's `out`.
  std::function<Values()> stored{};
  /// Replaces the check of the whole workload: says what is wrong with an outcome, or nothing.
  std::function<std::string(const Values&)> check{};
  /// How often each contender is timed. Where others share the memory, its speed keeps changing.
  int turns = 3;
};

struct Timing {
  std::string name;
  Role role;
  /// The median; NaN if the contender could not run.
  double seconds;
  /// Why it could not run or what it got wrong; otherwise empty.
  std::string problem;
};

/// Times and checks each contender, in turns, so that a change in the machine's load touches all.
std::vector<Timing> measure(const Task& task, const Contenders& contenders,
                            const Instruments& instruments);

/// How many turns to time the CPU in: LANEFOLD_BENCH_TURNS if that is set, and otherwise `usual`.
int turns_or(int usual);

/// `Instruments::time` for work that has finished when it returns.
std::vector<double> time_on_host(const std::function<void()>& run);

/// The wall time of one call.
double seconds_of(const std::function<void()>& run);

}  // namespace lanefold::bench
