// What the planner knows of a device.
#pragma once

#include <cstdint>

namespace lanefold::detail {

struct CostModel {
  /// Plain instructions that take as long as moving one byte to or from memory.
  int instructions_per_byte = 4;
  /// The same, for starting a pass.
  std::int64_t instructions_per_pass = 50'000;

  /// A pass has phases only if it has at least this many segments, or if they are so short that
  /// one core or one group of threads is soon done with each.
  std::int64_t fewest_phased_segments = 0;
  std::int64_t short_segment = 0;
  /// A pass has no phases if a segment has more elements than this.
  std::int64_t longest_phased_segment = 0;
  /// The same limit, for segments whose elements are not the nearest in memory.
  std::int64_t longest_interleaved_segment = 0;
  /// Whether a pass with longer segments than that may write an output, or a dear value, in another
  /// order than its arrays have. If not, a flat pass does the transposing.
  bool transposes_segments = true;

  /// A fold of at most this many elements is unrolled, even if that spares no temporary, unless its
  /// axis is the innermost in memory.
  std::int64_t unrolled_outer_axis = 0;
  /// A window of plain sums or extremes is unrolled while its terms have at most this many bytes.
  /// Any window of a few elements is.
  std::int64_t unrolled_window_bytes = 0;

  /// How the device takes the labels of a `Grouping`.
  enum class Groups : std::uint8_t { in_any_order, atomically_or_sorted, sorted };
  Groups groups = Groups::in_any_order;

  /// Whether a selection of whole rows is to be split in two. See row_selection.hpp.
  bool gathers_rows = false;
  /// A Prim::fetch of rows of at least this length has their offsets in a temporary. Each index is
  /// then checked once, and the back end can copy whole rows.
  std::int64_t shortest_fetched_row = 2;
};

}  // namespace lanefold::detail
