#pragma once

#include <cstdint>

namespace lanefold::detail {

/// In the order of the accessors of `Counters`.
enum class Counter { passes, launches, compilations, allocations, waits };

void count(Counter counter, std::int64_t amount = 1);

}  // namespace lanefold::detail
