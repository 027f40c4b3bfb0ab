// The table that selections and sorts pack eight lanes with.
#pragma once

#include <array>
#include <cstddef>

namespace lanefold::cpu {

/// For each mask of eight lanes, the numbers of the lanes that it keeps, and then of the others.
template <class Number>
alignas(64) inline constexpr auto kept_lanes = [] {
  std::array<std::array<Number, 8>, 256> table{};
  for (std::size_t mask = 0; mask < table.size(); ++mask) {
    std::size_t next = 0;
    for (const std::size_t wanted : {1, 0}) {
      for (Number lane = 0; lane < 8; ++lane) {
        if ((mask >> lane & 1) == wanted) table[mask][next++] = lane;
      }
    }
  }
  return table;
}();

}  // namespace lanefold::cpu
