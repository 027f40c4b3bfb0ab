// Which kernel an ordering takes, and its sizes.
#pragma once

#include "backends/gpu/geometry.hpp"

namespace lanefold::gpu {

/// For a pass with an ordering. Groups have one thread unless the device allows 256.
Geometry order_geometry(const detail::Pass& pass, const Abilities& device);

/// The sizes of an ordering's entries.
struct EntryFormat {
  explicit EntryFormat(const detail::Pass& pass);

  std::int64_t length;  ///< of a segment
  DType type;
  int key_bytes;
  int position_bytes;  ///< 4, or 8 if a segment is long

  /// Whether the kernel's entries have their positions.
  [[nodiscard]] bool has_positions(const detail::Ordering& ordering, Skeleton skeleton) const;
};

}  // namespace lanefold::gpu
