// The CPU's skeleton of a table: a vector loop finds the slots, and a scalar one counts.
#pragma once

#include <array>
#include <cstdint>

#include "backends/cpu/kernel.hpp"
#include "planner/pass.hpp"

namespace lanefold::cpu {

/// Where one thread counts. With `own`, it has 2^`copy_bits` adjacent counters for each of the
/// table's and for one more, which takes the elements that are left out. Neighbouring elements take
/// different copies, so that equal ones do not wait for each other. Otherwise it adds to `shared`.
struct TableMemory {
  std::uint32_t* own;
  int copy_bits;
  std::int64_t* shared;
};

/// Counts `n` elements; `values` has a tile for each instruction.
using TableKernel = void (*)(const detail::Table& table, const Input* values, std::size_t n,
                             TableMemory counters);

TableKernel find_table_kernel(detail::Prim kind, DType term);

}  // namespace lanefold::cpu
