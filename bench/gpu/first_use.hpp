#pragma once

#include <string>

#include "program.hpp"

namespace lanefold::bench {

/// Times each workload's first run in a new process: with an empty kernel cache, and again with the
/// cache that this filled. It forks, so the caller must not have used a GPU yet.
void measure_first_use(const std::string& device, const Selection& selection, Report& report);

}  // namespace lanefold::bench
