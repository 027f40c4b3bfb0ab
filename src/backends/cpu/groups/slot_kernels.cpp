#include "backends/cpu/groups/slot_kernels.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/fold/described.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;

/// A slot starts with one word. From its lowest bit on, that has the joins since the last spill,
/// whether there was a spill, and the number of elements.
constexpr std::uint64_t full = 128;
constexpr std::uint64_t spilled = 2 * full;
constexpr std::uint64_t one_element = 2 * spilled;

/// Of an empty slot too, so `state` is read only if `exists`.
template <Prim Kind, class State = typename scalar::Fold<Kind>::State>
[[gnu::noinline]] void merge_into(void* state, bool exists, const State& more) {
  State both = more;
  if (exists) {
    std::memcpy(&both, state, sizeof both);
    both = scalar::Fold<Kind>::merge(both, more);
  }
  std::memcpy(state, &both, sizeof both);
}

template <Prim Kind, class T, bool Paired>
struct Skeleton {
  using Sink = scalar::Adding<Kind, T, Paired>;
  using Part = typename Sink::part;
  using State = typename scalar::Fold<Kind>::State;
  struct Slot {
    std::uint64_t tally;
    Part part;
  };

  static Slot& slot_of(const Slots& table, std::int64_t index) {
    return *reinterpret_cast<Slot*>(table.slots + index * table.stride);
  }
  [[gnu::always_inline]] static Part part_of(const Terms& terms, std::size_t i) {
    return part_at<Kind, T, Paired>(terms.x, terms.y, i, terms.first + terms.offsets[i]);
  }

  static void start(Slots table, std::int64_t n) {
    for (std::int64_t i = 0; i < n; ++i) slot_of(table, i) = {0, Sink::no_part()};
  }

  [[gnu::noinline]] static void spill(const Slots& table, std::int64_t index) {
    Slot& slot = slot_of(table, index);
    merge_into<Kind>(table.states + index * table.state_stride, (slot.tally & spilled) != 0,
                     Sink::state_of_part(slot.part));
    slot = {(slot.tally - full) | spilled, Sink::no_part()};
  }

  /// Gives whether the slot must spill.
  [[gnu::always_inline]] static bool join(Slot& slot, Part more, std::size_t elements) {
    slot.part = Sink::join(slot.part, more);
    return ((slot.tally += elements * one_element + 1) & full) != 0;
  }

  static void add(const Slots& table, const std::int32_t* labels, int copy_bits, const Terms& terms,
                  std::size_t first, std::size_t end) {
    const Slots own = table;
    const Terms in = terms;
    const std::int64_t copies = std::int64_t{1} << copy_bits;
    for (std::size_t i = first; i < end; ++i) {
      const std::int64_t index = labels[i] * copies + (static_cast<std::int64_t>(i) & (copies - 1));
      if (join(slot_of(own, index), part_of(in, i), 1)) [[unlikely]]
        spill(table, index);
    }
  }

  static void add_alike(const Slots& table, const Terms& terms, std::size_t first,
                        std::size_t end) {
    constexpr std::size_t lanes = 8;
    const Terms in = terms;
    while (first < end) {
      const std::size_t n = std::min(end - first, 32 * lanes);
      std::array<Part, lanes> parts;
      parts.fill(Sink::no_part());
      for (const std::size_t stop = first + n; first < stop; first += lanes) {
        for (std::size_t k = 0; k < lanes; ++k)
          parts[k] = Sink::join(parts[k], part_of(in, first + k));
      }
      for (std::size_t k = lanes - 1; k > 0; --k) parts[k / 2] = Sink::join(parts[k / 2], parts[k]);
      if (join(slot_of(table, 0), parts[0], n)) spill(table, 0);
    }
  }

  static void finish(Slots table, std::int64_t n, WideStates out) {
    for (std::int64_t i = 0; i < n; ++i) {
      const Slot& slot = slot_of(table, i);
      State state = slot.tally == 0 ? scalar::Fold<Kind>::start() : Sink::state_of_part(slot.part);
      if ((slot.tally & spilled) != 0) {
        State earlier;
        std::memcpy(&earlier, table.states + i * table.state_stride, sizeof earlier);
        merge_into<Kind>(&earlier, true, state);
        state = earlier;
      }
      scalar::wide* target = out.first + i * out.step;
      if (!out.merges) {
        *target = {};
        std::memcpy(target, &state, sizeof state);
      } else if (slot.tally != 0) {
        merge_into<Kind>(target, true, state);
      }
    }
  }

  static SlotKernels kernels() { return {sizeof(Slot), start, add, add_alike, finish}; }
};

}  // namespace

SlotKernels find_slot_kernels(const detail::Fold& fold, DType term) {
  return kernels_of<SlotKernels, Skeleton>(fold, term);
}

void finish_counts(Slots table, std::int64_t n, WideStates out) {
  for (std::int64_t i = 0; i < n; ++i) {
    std::uint64_t tally = 0;
    std::memcpy(&tally, table.slots + i * table.stride, sizeof tally);
    scalar::wide& target = out.first[i * out.step];
    target = scalar::lf_wide(tally / one_element + (out.merges ? target.limb[0] : 0), 0);
  }
}

}  // namespace lanefold::cpu
