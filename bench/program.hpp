#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report.hpp"

namespace lanefold::bench {

using Selection = std::vector<Workload>;

/// One way of measuring the selected workloads.
struct Suite {
  std::string name;
  std::function<void(const Selection&, Report&)> run;
};

/// The whole of a benchmark program: runs the suites that the arguments select, in the order given
/// here. Returns 0, 1 if lanefold failed a task, or 2 for any other error.
int run_program(int argc, char** argv, const std::vector<Suite>& suites);

}  // namespace lanefold::bench
