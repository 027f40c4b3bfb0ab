#include "backends/cpu/table/table_kernels.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "portable/descriptions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/table/table_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

using detail::Prim;
using namespace scalar;

using Slots = std::array<u32, tile_padding>;

/// Atomic, so equal neighbours are added together.
HWY_INLINE void count_shared(i64* counters, const Slots& slots, const i64* rows, std::size_t n) {
  const auto place = [&](std::size_t i) -> i64 {
    return static_cast<i32>(slots[i]) < 0 ? -1 : slots[i] + (rows != nullptr ? rows[i] : 0);
  };
  for (std::size_t i = 0, start = 0; i < n; ++i) {
    if (i + 1 < n && place(i + 1) == place(i)) continue;
    if (place(i) >= 0)
      std::atomic_ref(counters[place(i)])
          .fetch_add(static_cast<i64>(i + 1 - start), std::memory_order_relaxed);
    start = i + 1;
  }
}

HWY_INLINE void count_own(TableMemory memory, u32 spare, Slots& slots, const i64* rows,
                          std::size_t n) {
  for (std::size_t i = 0; rows != nullptr && i < tile_padding; ++i)
    slots[i] += static_cast<i32>(slots[i]) < 0 ? 0 : static_cast<u32>(rows[i]);
  const u32 first = std::min(slots[0], spare) << memory.copy_bits;
  const u32 copies = (1U << memory.copy_bits) - 1;
  u32 others = 0;
  for (u32 i = 0; i < tile_padding; ++i) {
    const u32 place = std::min(slots[i], spare) << memory.copy_bits;
    others |= place ^ first;
    slots[i] = place | (i & copies);
  }
  if (others == 0) {
    memory.own[first] += static_cast<u32>(n);
  } else if (n == tile_padding) {
#pragma GCC unroll 16
    for (const u32 slot : slots) ++memory.own[slot];
  } else {
    for (std::size_t i = 0; i < n; ++i) ++memory.own[slots[i]];
  }
}

template <Prim Kind, class T>
void count(const detail::Table& table, const Input* values, std::size_t n, TableMemory memory) {
  using Sink = Adding<Kind, T>;
  const auto rule =
      Sink::rule_of(*values[table.parameters[0]].at<u64>(0),
                    *values[table.parameters[1]].at<u64>(0), static_cast<i32>(table.slots));
  const Input terms = values[table.value];
  const auto spare = static_cast<u32>(table.size);
  alignas(64) Slots slots{};
  for (std::size_t done = 0; done < n; done += tile_padding) {
    const T* x = terms.fetch<T, tile_padding>(done);
    const std::size_t length = std::min(tile_padding, n - done);
    if (Sink::is_usual(&rule)) {
      for (std::size_t i = 0; i < tile_padding; ++i) slots[i] = Sink::slot(&rule, x[i], true);
    } else {
      for (std::size_t i = 0; i < length; ++i) slots[i] = Sink::slot(&rule, x[i], false);
    }
    const i64* rows = table.row < 0 ? nullptr : values[table.row].at<i64>(done);
    if (memory.own != nullptr) {
      count_own(memory, spare, slots, rows, length);
    } else {
      count_shared(memory.shared, slots, rows, length);
    }
  }
}

TableKernel find_table(Prim kind, DType term) {
  constexpr std::array rows{
#define LANEFOLD_TABLE(name, ...) \
  std::array<TableKernel, 2>{count<Prim::name, f32>, count<Prim::name, f64>},
#include "ir/sinks.def"
  };
  return rows[detail::table_row(kind)][term == DType::float64 ? 1 : 0];
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

TableKernel find_table_kernel(detail::Prim kind, DType term) {
  return LANEFOLD_FOR_ISA(find_table)(kind, term);
}

}  // namespace lanefold::cpu
#endif
