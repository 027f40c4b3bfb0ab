#pragma once

#include <cstdint>
#include <string>

#include "workloads.hpp"

namespace lanefold::bench {

/// How many elements a workload that stores writes, given `n`.
std::int64_t stored_length(const Workload& work, std::int64_t n);

/// Compares `got` with what plain float64 loops give for `n` elements of the workload. Returns
/// what is wrong, or nothing. Peers add in float32 and are allowed for that.
std::string check(const Workload& work, std::int64_t n, const Contender& who, const Values& got);

}  // namespace lanefold::bench
