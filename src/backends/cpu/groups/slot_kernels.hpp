// The CPU's skeleton of a fold by group. A slot holds a part of the fold's description. After many
// joins it spills into a state, which is not touched until then.
#pragma once

#include <cstddef>
#include <cstdint>

#include "planner/pass.hpp"
#include "portable/host.hpp"

namespace lanefold::cpu {

/// One fold's slots and states, from number 0. Strides are in bytes.
struct Slots {
  std::byte* slots;
  std::int64_t stride;
  std::byte* states;
  std::int64_t state_stride;

  [[nodiscard]] Slots from(std::int64_t first, std::int64_t every = 1) const {
    return {slots + first * stride, every * stride, states + first * state_stride,
            every * state_stride};
  }
};

/// A fold's operands for some elements.
struct Terms {
  const void* x;
  const void* y;
  /// Element `i` has the position `first + offsets[i]`.
  std::int64_t first;
  const std::int32_t* offsets;
};

/// States to write, or to merge into.
struct WideStates {
  scalar::wide* first;
  std::int64_t step;
  bool merges;
};

struct SlotKernels {
  std::size_t slot_bytes;
  void (*start)(Slots table, std::int64_t n);
  /// Adds the elements from `first` to `end`. Each label has 2^`copy_bits` slots in a row.
  void (*add)(const Slots& table, const std::int32_t* labels, int copy_bits, const Terms& terms,
              std::size_t first, std::size_t end);
  /// Adds a multiple of `alike_block` of them to slot 0.
  void (*add_alike)(const Slots& table, const Terms& terms, std::size_t first, std::size_t end);
  void (*finish)(Slots table, std::int64_t n, WideStates out);
};

inline constexpr std::size_t alike_block = 32;

SlotKernels find_slot_kernels(const detail::Fold& fold, DType term);

/// As `finish`, of any fold's slots, but gives totals: how many elements each has taken.
void finish_counts(Slots table, std::int64_t n, WideStates out);

}  // namespace lanefold::cpu
