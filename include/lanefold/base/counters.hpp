#pragma once

#include <array>
#include <cstdint>

#include "lanefold/base/export.hpp"

namespace lanefold {

/// What the library has done in this process, on all threads. Subtract two to count a stretch.
class Counters {
 public:
  /// Trips through the data.
  [[nodiscard]] std::int64_t passes() const { return values_[0]; }
  /// Kernels started; on the CPU, one per pass.
  [[nodiscard]] std::int64_t launches() const { return values_[1]; }
  /// Kernels compiled, not counting those found in a cache.
  [[nodiscard]] std::int64_t compilations() const { return values_[2]; }
  /// Requests for array or scratch memory that reached the system or the driver.
  [[nodiscard]] std::int64_t allocations() const { return values_[3]; }
  /// Times that the host waited for a device.
  [[nodiscard]] std::int64_t waits() const { return values_[4]; }

  friend Counters operator-(Counters later, const Counters& earlier) {
    for (std::size_t i = 0; i < later.values_.size(); ++i) later.values_[i] -= earlier.values_[i];
    return later;
  }

 private:
  friend LANEFOLD_API Counters counters();
  std::array<std::int64_t, 5> values_{};
};

LANEFOLD_API Counters counters();

}  // namespace lanefold
