// A pass as kernel source. Only the fused expression and its glue are generated; the rest is the
// files in kernels/ and portable/.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/parameters.hpp"
#include "backends/gpu/variant.hpp"

namespace lanefold::gpu {

/// What a kernel language supplies, as paths of embedded files.
struct Dialect {
  std::string_view prelude;
  std::string_view merge;          ///< defines lf_merge_subgroup and lf_merge_grid
  std::string_view row_merge;      ///< defines lf_merge_row and lf_share_values
  std::string_view subgroup_scan;  ///< defines lf_scan_subgroup
  std::string_view digit_match;    ///< defines lf_same_digit
  std::array<std::string_view, 2>
      prefix;               ///< the kernel of a pass with a prefix operation; one may be empty
  std::string_view math{};  ///< not a path, but source that follows the prelude
};

inline constexpr const char* kernel_name = "lanefold_pass";

/// Unless `table_words` is 0, the kernel is for a batch of passes like this. See BatchGrid.
std::string generate(const detail::Pass& pass, const Geometry& geometry,
                     const Parameters& parameters, const Variant& variant, const Dialect& dialect,
                     std::size_t table_words = 0);

}  // namespace lanefold::gpu
