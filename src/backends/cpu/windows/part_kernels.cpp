#include "backends/cpu/windows/part_kernels.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/fold/described.hpp"
#include "backends/cpu/fold/lanes.hpp"
#include "backends/cpu/isa.hpp"

// These kernels are many, so AVX-512 runs those of AVX2.
#if HWY_ARCH_X86
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_BASELINE_CHOICES))
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/windows/part_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {
namespace {

using detail::Prim;

/// What does not depend on the second operand.
template <Prim Kind, class T>
struct Parts {
  using Sink = scalar::Adding<Kind, T>;
  using Part = typename Sink::part;
  /// A part is one number, or a struct of them with 8 bytes each.
  static constexpr std::size_t word_bytes = std::min<std::size_t>(sizeof(Part), 8);
  static_assert(alignof(Part) == word_bytes);

  template <class Own = Part>
  static HWY_INLINE Own load(PartRow row, std::size_t lane) {
    Own part;
    for_each_number(part, WordMover<false>{row, lane, &part});
    return part;
  }
  template <class Own>
  static HWY_INLINE void store(PartRow row, std::size_t lane, Own part) {
    for_each_number(part, WordMover<true>{row, lane, &part});
  }

  static void join(PartRow out, PartRow parts, PartRow others, std::size_t blocks) {
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < blocks * block_lanes; ++i)
      store(out, i, Sink::join(load(parts, i), load(others, i)));
  }
  template <Prim Result>
  static void read(void* out, PartRow parts, std::size_t blocks) {
    using Finish = scalar::Finish<Kind, Result>;
    auto* results = static_cast<decltype(Finish::of(Sink::state_of_part(Part{})))*>(out);
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < blocks * block_lanes; ++i)
      results[i] = Finish::of(Sink::state_of_part(load(parts, i)));
  }
};

template <Prim Kind, class T, bool Paired>
struct PartSkeleton : Parts<Kind, T> {
  using Base = Parts<Kind, T>;
  using Sink = scalar::Adding<Kind, T, Paired>;
  using Part = typename Sink::part;

  static void extend(PartRow out, PartRow parts, const TermRow& terms, std::size_t blocks) {
    const TermRow in = terms;
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < blocks * block_lanes; ++i) {
      const Part one = part_at<Kind, T, Paired>(in.x, in.y, i, in.positions[i] + in.offset);
      Base::store(out, i, Sink::join(Base::template load<Part>(parts, i), one));
    }
  }

  static PartKernels kernels() {
    PartKernels all{sizeof(Part) / Base::word_bytes, Base::word_bytes, {}, extend, Base::join, {}};
    const Part none = Sink::no_part();
    std::memcpy(&all.none, &none, sizeof none);
#define LANEFOLD_RESULT(name)                        \
  if constexpr (scalar::HasResult<Kind, Prim::name>) \
    all.read[detail::result_row(Prim::name)] = Base::template read<Prim::name>;
#include "ir/sinks.def"
    return all;
  }
};

}  // namespace

PartKernels find_parts(const detail::Fold& fold, DType term) {
  return kernels_of<PartKernels, PartSkeleton>(fold, term);
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

PartKernels find_part_kernels(const detail::Fold& fold, DType term) {
  return LANEFOLD_FOR_ISA(find_parts)(fold, term);
}

}  // namespace lanefold::cpu
#endif
