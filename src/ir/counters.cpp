#include "ir/counters.hpp"

#include <atomic>

#include "lanefold/base/counters.hpp"

namespace lanefold {
namespace {

std::array<std::atomic<std::int64_t>, 5> totals;

}  // namespace

void detail::count(Counter counter, std::int64_t amount) {
  totals[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

Counters counters() {
  Counters now;
  for (std::size_t i = 0; i < totals.size(); ++i) now.values_[i] = totals[i];
  return now;
}

}  // namespace lanefold
