#include "backends/gpu/order/geometry.hpp"

#include <algorithm>

#include "backends/gpu/sizing.hpp"
#include "backends/gpu/stepped.hpp"

namespace lanefold::gpu {
namespace {

using detail::Ordering;
using detail::Pass;

constexpr int fewest_threads = 256;  ///< one for each digit of a radix sort
constexpr int tile_bytes = 32 << 10;
/// More results than these take less time by a sort of the whole segment.
constexpr std::int64_t most_selected_entries = 1024;
constexpr std::int64_t most_selected_levels = 96;
/// Each group selects in a whole segment if there are enough of those to fill a GPU, or if further
/// launches would take longer than its reads.
constexpr std::int64_t fewest_lone_segments = 256;
constexpr std::int64_t longest_lone_segment = 1 << 15;

int bits_for(std::int64_t count) {
  return static_cast<int>(
      std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(count, 2) - 1)));
}

}  // namespace

EntryFormat::EntryFormat(const Pass& pass)
    : length(pass.segment_length()),
      type(pass.body.code[pass.ordering->value].type),
      key_bytes(static_cast<int>(itemsize(type))),
      position_bytes(length < std::int64_t{1} << 31 ? 4 : 8) {}

bool EntryFormat::has_positions(const Ordering& ordering, Skeleton skeleton) const {
  if (ordering.levels >= 0) return false;
  // A radix sort is stable by itself, and moves the elements' own bits.
  return ordering.indices.operand >= 0 || skeleton == Skeleton::selection ||
         (skeleton == Skeleton::sorted_tiles && (detail::is_float(type) || ordering.mask >= 0));
}

Geometry order_geometry(const Pass& pass, const Abilities& device) {
  const Ordering& ordering = *pass.ordering;
  const EntryFormat format(pass);
  const bool is_wide = device.most_threads >= fewest_threads;
  const int most_elements =
      is_wide ? std::max(unrolled_work / (work_per_element(pass) + 16), 1) : 1;
  Geometry geometry{is_wide ? std::min(device.most_threads, 512) : 1, 2, 1, 1};

  const int entry_bytes = std::max(format.key_bytes, 4) +
                          (format.has_positions(ordering, Skeleton::sorted_tiles) ? 4 : 0);
  const int tile_entries = floor_power(tile_bytes / entry_bytes, 4096);
  const bool is_quantile = ordering.levels >= 0;
  if (format.length <= tile_entries) {
    geometry.skeleton = Skeleton::sorted_tiles;
    geometry.threads = std::min(geometry.threads, fewest_threads);
    geometry.resident = 4;
    geometry.row_bits = bits_for(format.length);
    geometry.tile_entries = std::max(
        floor_power(device.share(geometry.resident, tile_bytes) / entry_bytes, tile_entries),
        1 << geometry.row_bits);
    geometry.depth =
        floor_power(std::min(most_elements, geometry.tile_entries / geometry.threads), 8);
  } else if (ordering.length > (is_quantile ? most_selected_levels : most_selected_entries)) {
    geometry.skeleton = Skeleton::radix_sort;
    const bool has_positions = format.has_positions(ordering, geometry.skeleton);
    // With two groups, keys and positions spill registers: 12.2 ms and not 10.7 on an H200.
    if (has_positions) geometry.resident = 1;
    if (is_wide)
      geometry.depth =
          format.key_bytes > 4 || (has_positions && format.position_bytes > 4) ? 8 : 16;
  } else {
    geometry.skeleton = Skeleton::selection;
    geometry.is_alone = format.position_bytes == 4 && (pass.segments() >= fewest_lone_segments ||
                                                       format.length <= longest_lone_segment);
    if (geometry.is_alone) {
      geometry.threads = std::min(geometry.threads, fewest_threads);
      geometry.resident = 4;
    }
    if (is_wide) choose_vectors(pass, most_elements, geometry);
    geometry.ranks = is_quantile ? ceil_power(2 * ordering.length, 16) : 1;
    if (!is_quantile) {
      geometry.row_bits = ordering.length <= 128 ? 8 : bits_for(2 * most_selected_entries);
      geometry.tile_entries = 1 << geometry.row_bits;
    }
  }
  return geometry;
}

}  // namespace lanefold::gpu
