#include "backends/cpu/groups/slot_kernels.hpp"

#include <cstring>

#include "backends/cpu/fold/described.hpp"
#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;

/// A slot starts with one word. From its lowest bit on, that has the joins since the last spill,
/// whether there was a spill, and the number of elements.
constexpr std::uint64_t full = tuning::most_joins;
constexpr std::uint64_t spilled = 2 * full;
constexpr std::uint64_t one_element = 2 * spilled;

/// Unless the state `exists`, this only writes it.
template <Prim Kind, class State = typename scalar::Fold<Kind>::State>
[[gnu::noinline]] void merge_into(void* state, bool exists, const State& more) {
  State both = more;
  if (exists) {
    std::memcpy(&both, state, sizeof both);
    both = scalar::Fold<Kind>::merge(both, more);
  }
  std::memcpy(state, &both, sizeof both);
}

/// Whether there are enough labels for it to matter, and the first few mostly come in runs.
bool has_runs(const std::int32_t* labels, std::size_t n) {
  return n > 32 && (labels[0] == labels[1]) + (labels[2] == labels[3]) + (labels[4] == labels[5]) +
                           (labels[6] == labels[7]) >=
                       3;
}

/// What does not depend on the second operand.
template <Prim Kind, class T>
struct Table {
  using Sink = scalar::Adding<Kind, T, detail::fold_info(Kind).other != detail::Other::none>;
  using State = typename scalar::Fold<Kind>::State;
  struct Slot {
    std::uint64_t tally;
    typename Sink::part part;
  };

  static Slot& slot_of(const Slots& table, std::int64_t index) {
    return *reinterpret_cast<Slot*>(table.slots + index * table.stride);
  }

  static void start(Slots table, std::int64_t n) {
    for (std::int64_t i = 0; i < n; ++i) slot_of(table, i) = {0, Sink::no_part()};
  }

  [[gnu::noinline]] static void spill(const Slots& table, std::byte* address) {
    Slot& slot = *reinterpret_cast<Slot*>(address);
    merge_into<Kind>(table.states + (address - table.slots) / table.stride * table.state_stride,
                     (slot.tally & spilled) != 0, Sink::state_of_part(slot.part));
    slot = {(slot.tally - full) | spilled, Sink::no_part()};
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
};

template <Prim Kind, class T, bool Paired>
struct Skeleton {
  using Base = Table<Kind, T>;
  using Sink = typename Base::Sink;
  using Slot = typename Base::Slot;

  [[gnu::always_inline]] static void join(Slot& slot, const Terms& in, std::size_t i) {
    slot.part = Sink::join(
        slot.part, Sink::part_of(static_cast<const T*>(in.x)[i],
                                 second_at<Kind, T, Paired>(in.y, i), in.first + in.offsets[i]));
    slot.tally += one_element + 1;
  }

  /// A run of one label keeps its slot in registers. Otherwise each join would wait for the store
  /// of the one before.
  [[gnu::noinline]] static void add_runs(const Slots& table, const std::int32_t* labels,
                                         const Terms& terms, std::size_t first, std::size_t end) {
    const Terms in = terms;
    while (first < end) {
      const std::int32_t label = labels[first];
      Slot& kept = Base::slot_of(table, label);
      Slot slot = kept;
      do {
        join(slot, in, first++);
      } while ((slot.tally & full) == 0 && first < end && labels[first] == label);
      kept = slot;
      if ((slot.tally & full) != 0) Base::spill(table, reinterpret_cast<std::byte*>(&kept));
    }
  }

  static void add(const Slots& table, const std::int32_t* labels, std::int64_t copies,
                  const Terms& terms, std::size_t first, std::size_t end) {
    if (copies == 1 && has_runs(labels + first, end - first))
      return add_runs(table, labels, terms, first, end);
    const Terms in = terms;
    std::byte* slots = table.slots;
    const std::int64_t stride = copies * table.stride;
    const std::int64_t apart = copies > 1 ? table.stride : 0;
    const auto add_one = [&](std::byte * copy, std::size_t i) __attribute__((always_inline)) {
      std::byte* address = copy + labels[i] * stride;
      Slot& slot = *reinterpret_cast<Slot*>(address);
      join(slot, in, i);
      if ((slot.tally & full) != 0) [[unlikely]]
        Base::spill(table, address);
    };
    // Counting the elements of a loop costs as much as a cheap join.
    if constexpr (sizeof(T) >= 4 && sizeof(Slot) <= 24 && !Paired) {
      for (; first + 4 <= end; first += 4) {
        add_one(slots, first);
        add_one(slots + apart, first + 1);
        add_one(slots + 2 * apart, first + 2);
        add_one(slots + 3 * apart, first + 3);
      }
    }
    for (; first < end; ++first)
      add_one(slots + static_cast<std::int64_t>(first % 4) * apart, first);
  }

  static SlotKernels kernels() { return {sizeof(Slot), Base::start, add, Base::finish}; }
};

}  // namespace

SlotKernels find_slot_kernels(const detail::Fold& fold, DType term) {
  return kernels_of<SlotKernels, Skeleton>(fold, term);
}

SlotKernels counting_kernels() {
  const auto start = [](Slots table, std::int64_t n) {
    for (std::int64_t i = 0; i < n; ++i) std::memset(table.slots + i * table.stride, 0, 8);
  };
  const auto add = [](const Slots& table, const std::int32_t* labels, std::int64_t copies,
                      const Terms& /*terms*/, std::size_t first, std::size_t end) {
    std::byte* slots = table.slots;
    const std::int64_t stride = copies * table.stride;
    const std::int64_t apart = copies > 1 ? table.stride : 0;
    const auto add_one = [=](std::int64_t copy, std::size_t i) {
      *reinterpret_cast<std::uint64_t*>(slots + copy * apart + labels[i] * stride) += one_element;
    };
    for (; first + 4 <= end; first += 4) {
#pragma GCC unroll 4
      for (std::int64_t copy = 0; copy < 4; ++copy) add_one(copy, first + copy);
    }
    for (; first < end; ++first) add_one(0, first);
  };
  return {sizeof(std::uint64_t), start, add, finish_counts};
}

void add_state(const Slots& table, const StateKernels& kernels, FoldState state,
               std::size_t count) {
  std::uint64_t& tally = *reinterpret_cast<std::uint64_t*>(table.slots);
  if ((tally & spilled) != 0) {
    FoldState earlier{};
    std::memcpy(&earlier, table.states, kernels.bytes);
    kernels.merge(state, earlier);
  }
  std::memcpy(table.states, &state, kernels.bytes);
  tally = (tally + count * one_element) | spilled;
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
