#include "backends/cpu/table/table_kernels.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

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
  if (slots[0] == slots[tile_padding / 2] && slots[0] == slots[tile_padding - 1]) {
    u32 others = 0;
    for (const u32 slot : slots) others |= slot ^ slots[0];
    if (others == 0) {
      memory.own[std::min(slots[0], spare) << memory.copy_bits] += static_cast<u32>(n);
      return;
    }
  }
  const u32 copies = (1U << memory.copy_bits) - 1;
  for (u32 i = 0; i < tile_padding; ++i)
    slots[i] = std::min(slots[i], spare) << memory.copy_bits | (i & copies);
  // Loading the slots is quicker than picking them out of vectors.
  asm volatile("" : "+m"(slots));
  if (n == tile_padding) {
#pragma GCC unroll 16
    for (const u32 slot : slots) ++memory.own[slot];
  } else {
    for (std::size_t i = 0; i < n; ++i) ++memory.own[slots[i]];
  }
}

/// Says when to guess the slots of a block. Data that lies on the edges, as integers often do,
/// would be done twice.
class Guessing {
 public:
  bool is_worth_trying() {
    if (rest_ > 0) --rest_;
    return rest_ == 0;
  }
  bool note(bool succeeded) {
    if (!succeeded && has_failed_) rest_ = 16;
    has_failed_ = !succeeded;
    return succeeded;
  }

 private:
  int rest_ = 0;
  bool has_failed_ = false;
};

template <class Sink, class Rule, class T>
HWY_INLINE bool guessed(const Rule& rule, const T* x, Slots& slots) {
  u32 doubt = 0;
  for (std::size_t i = 0; i < tile_padding; ++i) slots[i] = Sink::guess(&rule, x[i], &doubt);
  return doubt == 0;
}

/// The description's search among the edges, with a whole block at each step. One element at a
/// time, each step would be a branch that cannot be predicted.
template <Prim Kind, class Rule, class T>
HWY_INLINE void search_edges(const Rule& rule, const T* x, Slots& slots) {
  slots = {};
  // Rounding may put an edge after the last, which has the last bin all the same.
  std::array<T, tile_padding> keys;
  for (std::size_t i = 0; i < tile_padding; ++i)
    keys[i] = x[i] == rule.last ? std::numeric_limits<T>::infinity() : x[i];
  for (auto left = static_cast<u32>(rule.bins); left > 1; left -= left / 2) {
    const u32 half = left / 2;
    std::array<T, tile_padding> edges;
    if constexpr (Kind == Prim::histogram_by_edges) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < tile_padding; ++i) edges[i] = rule.edges[half + slots[i]];
    } else {
      for (std::size_t i = 0; i < tile_padding; ++i)
        edges[i] = Adding<Kind, T>::edge(&rule, static_cast<i32>(half + slots[i]));
    }
    asm volatile("" : "+m"(edges));
    for (std::size_t i = 0; i < tile_padding; ++i) slots[i] += keys[i] >= edges[i] ? half : 0;
  }
  for (std::size_t i = 0; i < tile_padding; ++i)
    slots[i] = ((x[i] >= rule.first) & (x[i] <= rule.last)) ? slots[i] : ~0U;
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
  Guessing guessing;
  for (std::size_t done = 0; done < n; done += tile_padding) {
    const T* x = terms.fetch<T, tile_padding>(done);
    const std::size_t length = std::min(tile_padding, n - done);
    if (!Sink::is_usual(&rule)) {
      search_edges<Kind>(rule, x, slots);
    } else if (!guessing.is_worth_trying() || !guessing.note(guessed<Sink>(rule, x, slots))) {
      for (std::size_t i = 0; i < tile_padding; ++i) slots[i] = Sink::slot(&rule, x[i], true);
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
