// Values in the data that a kernel cannot use. See Prim::checked.
#pragma once

#include <array>
#include <cstdint>

namespace lanefold::detail {

/// What a checked value is, which decides the words of its error.
enum class Fault : std::uint8_t {
  index,           ///< to which the length has been added if it was negative
  unsigned_index,  ///< a uint64
  label,
  unsigned_label,    ///< a uint64
  weighted_integer,  ///< one that float64 may not hold, in a weighted variance
};
inline constexpr std::array all_faults{Fault::index, Fault::unsigned_index, Fault::label,
                                       Fault::unsigned_label, Fault::weighted_integer};

/// What a kernel writes, in one piece. If several values fail, it is that of any one of them.
struct alignas(16) FaultReport {
  std::int64_t value = 0;
  std::int64_t bound = 0;  ///< 0 until a value fails
};

/// One for each kind. Kernels find it after the last of `Arguments::arrays`.
using FaultReports = std::array<FaultReport, all_faults.size()>;

}  // namespace lanefold::detail
