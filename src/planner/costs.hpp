// What an item costs: in the size of a pass's program, and in time.
#pragma once

#include "planner/simplify.hpp"

namespace lanefold::detail {

// Sizes keep a GPU kernel's arguments near 4 KiB and its compilation under a few seconds.
inline constexpr int body_budget = 1280;
inline constexpr int epilogue_budget = 640;
inline constexpr int memory_size = 32;
inline constexpr int scalar_size = 4;
inline constexpr int fold_size = 16;
inline constexpr int table_size = 96;
/// A GPU also holds an exact fold's digits in shared memory, and has room for a dozen.
inline constexpr int exact_fold_size = 96;
/// A GPU's kernel has the earlier phases' code again in each.
inline constexpr int most_phases = 5;
/// A GPU holds a tile of all that a pass selects in shared memory.
inline constexpr std::size_t most_selected_bytes = 128;

inline bool is_memory(const Item& item) {
  return item.prim == Prim::array || item.prim == Prim::iota;
}

/// Whether it reads its first operand from a temporary, and not element by element.
inline bool reads_temporary(const Item& item) {
  return item.prim == Prim::reload || (item.prim == Prim::address && item.arity() > 0);
}

/// Whether a pass of another shape could only load it from a temporary.
inline bool is_stored(const Item& item) {
  return is_fold_result(item.prim) || category(item.prim) == Category::sink ||
         item.prim == Prim::concat || reads_temporary(item);
}

/// Of loading the item from memory.
inline int load_size(const Item& item) {
  return element_count(item.shape) == 1 ? scalar_size : memory_size;
}

inline int size_of(const Item& item) {
  if (is_memory(item)) return load_size(item);
  if (item.prim == Prim::literal || item.prim == Prim::expand) return 0;
  if (item.prim == Prim::constant || item.prim == Prim::address) return scalar_size;
  return is_math(item.prim) || takes_states(item.prim) ? 12 : item.type == wide_type ? 2 : 1;
}

/// For one element, in plain instructions.
inline int work_of(const Item& item) {
  if (item.arity() == 0 || item.prim == Prim::expand || item.prim == Prim::grouping ||
      reads_temporary(item))
    return 0;
  const int each = divides(item.prim) || item.prim == Prim::fetch ? 8 : is_math(item.prim) ? 24 : 1;
  return itemsize(item.type) > 4 ? 2 * each : each;
}

}  // namespace lanefold::detail
