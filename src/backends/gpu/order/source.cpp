#include "backends/gpu/order/source.hpp"

#include "backends/gpu/embedded.hpp"
#include "backends/gpu/order/geometry.hpp"
#include "backends/gpu/sizing.hpp"
#include "backends/gpu/spelling.hpp"
#include "ir/fail.hpp"
#include "portable/order.hpp"

namespace lanefold::gpu {
namespace {

using detail::join;

std::string settings(const detail::Pass& pass, const Geometry& geometry,
                     const EntryFormat& format) {
  const detail::Ordering& ordering = *pass.ordering;
  const bool interleaves = pass.segment_rank > 0 && detail::segments_interleave(pass);
  const bool is_small = work_per_element(pass) * geometry.depth <= unrolled_work / 2;
  const std::string values = macros({
      {"KEY_BYTES", format.key_bytes},
      {"KEY_SIGNED", detail::is_signed(format.type)},
      {"DESCENDING", ordering.descending},
      {"MASKED", ordering.mask >= 0},
      {"QUANTILES", ordering.levels >= 0},
      {"HAS_VALUES", ordering.values.operand >= 0},
      {"HAS_INDICES", ordering.indices.operand >= 0},
      {"POSITIONED", format.has_positions(ordering, geometry.skeleton)},
      {"LONG_SEGMENTS", format.position_bytes > 4},
      {"INTERLEAVED", interleaves && geometry.skeleton == Skeleton::sorted_tiles},
      {"SMALL_BODY", is_small},
      {"TILE_ENTRIES", geometry.tile_entries},
      {"ROW_BITS", geometry.row_bits},
      {"RANKS", geometry.ranks},
      {"ALONE", geometry.is_alone},
  });
  return join("#define LF_KEY_INFINITY ", scalar::infinity_bits(format.type), "ul\n", values);
}

/// A function that gives where a segment's list starts; or null, for a list that the pass lacks.
std::string list_address(std::string_view type, std::string_view name, const detail::Pass& pass,
                         int operand, const MemorySource& memory) {
  return join("LF_FN LF_GLOBAL ", type, "* ", name,
              "(const lf_arguments* a, lf_place place) {\n  return (LF_GLOBAL ", type, "*)",
              operand < 0 ? "0" : "&" + memory.element(pass.epilogue.operands[operand], 0),
              ";\n}\n");
}

}  // namespace

SteppedSource order_source(const detail::Pass& pass, const Geometry& geometry,
                           const MemorySource& memory, const Dialect& dialect) {
  const detail::Ordering& ordering = *pass.ordering;
  const EntryFormat format(pass);
  const std::string bits = join("u", 8 * format.key_bytes);
  const auto file = [](std::string_view name) {
    return embedded(join("backends/gpu/order/", name));
  };

  std::string text =
      join(settings(pass, geometry, format), "typedef ", bits, " lf_bits;\n",
           embedded("portable/order.h"),
           with_macros({{"LF_KEYS", "1"}, {"T", bits}, {"LF_NAME(name)", "lf_##name##_element"}},
                       embedded("portable/order.h")),
           list_address("lf_bits", "lf_values", pass, ordering.values.operand, memory),
           list_address("i64", "lf_indices", pass, ordering.indices.operand, memory),
           list_address("f64", "lf_levels", pass, ordering.levels, memory), file("launch.h"),
           embedded("backends/gpu/kernels/steps.h"), file("entries.h"));
  if (geometry.tile_entries > 0) text += file("bitonic.h");
  if (geometry.skeleton == Skeleton::sorted_tiles) {
    text += file("tiles.h");
  } else {
    text += join(embedded(dialect.subgroup_scan), file("group_scan.h"),
                 geometry.skeleton == Skeleton::radix_sort
                     ? join(embedded(dialect.digit_match), file("radix.h"))
                     : join(file("search.h"), file("walk.h"), file("select.h")));
  }
  return {join("  ", bits, " bits[LF_WIDTH];\n  bool keeps[LF_WIDTH];\n"),
          join("  out->bits[lane] = (", bits, ")", to_bits(format.type, join("v", ordering.value)),
               ";\n  out->keeps[lane] = ", ordering.mask < 0 ? "true" : join("v", ordering.mask),
               ";\n"),
          text};
}

}  // namespace lanefold::gpu
