// The CPU's skeleton of a fold by group. A slot holds a part of the fold's description. After many
// joins it spills into a state, which is not touched until then.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/fold/state_kernels.hpp"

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
  /// Adds the elements from `first` to `end`. Each label has `copies` slots in a row: 1 or 4.
  void (*add)(const Slots& table, const std::int32_t* labels, std::int64_t copies,
              const Terms& terms, std::size_t first, std::size_t end);
  void (*finish)(Slots table, std::int64_t n, WideStates out);
};

SlotKernels find_slot_kernels(const detail::Fold& fold, DType term);

/// For a fold that only counts. Its slots have no part.
SlotKernels counting_kernels();

/// Gives slot 0 the state of `count` more elements.
void add_state(const Slots& table, const StateKernels& kernels, FoldState state, std::size_t count);

/// As `finish`, of any fold's slots, but gives totals: how many elements each has taken.
void finish_counts(Slots table, std::int64_t n, WideStates out);

}  // namespace lanefold::cpu
