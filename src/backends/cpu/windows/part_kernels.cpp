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

template <class Part>
HWY_INLINE Part load(PartRow row, std::size_t lane) {
  Part part;
  for_each_number(part, WordMover<false>{row, lane, &part});
  return part;
}
template <class Part>
HWY_INLINE void store(PartRow row, std::size_t lane, Part part) {
  for_each_number(part, WordMover<true>{row, lane, &part});
}

template <class Sink>
concept HasUsualParts = requires(typename Sink::part part) {
  Sink::usual_part(part);
};

/// Not 0 unless the lane's part is usual. The words that `usual_part` keeps are not even loaded.
template <class Sink>
HWY_INLINE std::uint64_t unusual_bits(PartRow row, std::size_t lane) {
  using Part = typename Sink::part;
  const Part part = load<Part>(row, lane);
  const Part usual = Sink::usual_part(part);
  std::uint64_t bits = 0;
#pragma GCC unroll 5
  for (std::size_t offset = 0; offset < sizeof part; offset += 8) {
    std::uint64_t own = 0;
    std::uint64_t other = 0;
    std::memcpy(&own, reinterpret_cast<const std::byte*>(&part) + offset, 8);
    std::memcpy(&other, reinterpret_cast<const std::byte*>(&usual) + offset, 8);
    bits |= own ^ other;
  }
  return bits;
}

/// Runs `Work::apply<Usual>` on every lane, where `Usual` says that no lane is `Work::unusual`.
template <class Sink, class Work>
HWY_INLINE void for_each_lane(const Work work, std::size_t blocks) {
  if constexpr (HasUsualParts<Sink>) {
    std::uint64_t unusual = 0;
    for (std::size_t i = 0; i < blocks * block_lanes; ++i) unusual |= work.unusual(i);
    if (unusual == 0) {
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < blocks * block_lanes; ++i) work.template apply<true>(i);
      return;
    }
  }
  LANEFOLD_INDEPENDENT
  for (std::size_t i = 0; i < blocks * block_lanes; ++i) work.template apply<false>(i);
}

template <class Sink, bool Usual>
HWY_INLINE auto part_in(PartRow row, std::size_t lane) {
  const auto part = load<typename Sink::part>(row, lane);
  if constexpr (Usual) return Sink::usual_part(part);
  return part;
}

template <class Sink>
struct Join {
  PartRow out, parts, others;

  [[nodiscard]] HWY_INLINE std::uint64_t unusual(std::size_t i) const {
    return unusual_bits<Sink>(parts, i) | unusual_bits<Sink>(others, i);
  }
  template <bool Usual>
  HWY_INLINE void apply(std::size_t i) const {
    store(out, i, Sink::join(part_in<Sink, Usual>(parts, i), part_in<Sink, Usual>(others, i)));
  }
  static void run(PartRow out, PartRow parts, PartRow others, std::size_t blocks) {
    for_each_lane<Sink>(Join{out, parts, others}, blocks);
  }
};

template <class Sink, class Finish>
struct Read {
  void* out;
  PartRow parts;

  [[nodiscard]] HWY_INLINE std::uint64_t unusual(std::size_t i) const {
    return unusual_bits<Sink>(parts, i);
  }
  template <bool Usual>
  HWY_INLINE void apply(std::size_t i) const {
    auto result = Finish::of(Sink::state_of_part(part_in<Sink, Usual>(parts, i)));
    static_cast<decltype(result)*>(out)[i] = result;
  }
  static void run(void* out, PartRow parts, std::size_t blocks) {
    for_each_lane<Sink>(Read{out, parts}, blocks);
  }
};

template <class Sink>
void clear(PartRow out, std::size_t n) {
  for (std::size_t block = 0; block < n; block += block_lanes) {
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < block_lanes; ++i) store(out, block + i, Sink::no_part());
  }
}

template <Prim Kind, class Sink>
void spill(std::byte* states, bool merges, PartRow parts, std::size_t n) {
  auto* own = reinterpret_cast<typename scalar::Fold<Kind>::State*>(states);
  for (std::size_t i = 0; i < n; ++i) {
    const auto more = Sink::state_of_part(load<typename Sink::part>(parts, i));
    own[i] = merges ? scalar::Fold<Kind>::merge(own[i], more) : more;
  }
}

template <Prim Kind, class T, bool Paired, class Given>
struct Extend {
  using Sink = scalar::Adding<Kind, T, Paired>;
  using Part = typename Sink::part;
  PartRow out, parts;
  TermRow terms;

  [[nodiscard]] HWY_INLINE T x(std::size_t i) const {
    return static_cast<const Given*>(terms.x)[i];
  }
  [[nodiscard]] HWY_INLINE double y(std::size_t i) const {
    return second_at<Kind, Given, Paired>(terms.y, i);
  }
  [[nodiscard]] HWY_INLINE std::uint64_t unusual(std::size_t i) const {
    return unusual_bits<Sink>(parts, i) |
           (Sink::has_usual_part(x(i), y(i)) ? 0 : ~std::uint64_t{0});
  }
  template <bool Usual>
  HWY_INLINE void apply(std::size_t i) const {
    const Part before = part_in<Sink, Usual>(parts, i);
    if constexpr (Usual) {
      store(out, i, Sink::join(before, Sink::usual_part_of(x(i), y(i))));
    } else {
      store(out, i,
            Sink::join(before, Sink::part_of(x(i), y(i), terms.positions[i] + terms.offset)));
    }
  }
  static void run(PartRow out, PartRow parts, const TermRow& terms, std::size_t blocks) {
    for_each_lane<Sink>(Extend{out, parts, terms}, blocks);
  }

  static PartKernels kernels() {
    // A part is one number, or a struct of them with 8 bytes each.
    constexpr std::size_t word_bytes = std::min<std::size_t>(sizeof(Part), 8);
    static_assert(alignof(Part) == word_bytes);
    using Unpaired = scalar::Adding<Kind, T>;
    PartKernels all{
        sizeof(Part) / word_bytes, word_bytes, {}, run, Join<Unpaired>::run, clear<Unpaired>,
        spill<Kind, Unpaired>,     {}};
    const Part none = Sink::no_part();
    std::memcpy(&all.none, &none, sizeof none);
#define LANEFOLD_RESULT(name)                        \
  if constexpr (scalar::HasResult<Kind, Prim::name>) \
    all.read[detail::result_row(Prim::name)] =       \
        Read<Unpaired, scalar::Finish<Kind, Prim::name>>::run;
#include "ir/sinks.def"
    return all;
  }
};

template <Prim Kind, class T, bool Paired>
using AsGiven = Extend<Kind, T, Paired, T>;
template <Prim Kind, class T, bool Paired>
using OfSingles = Extend<Kind, T, Paired, std::conditional_t<takes_singles(Kind), float, T>>;

}  // namespace

PartKernels find_parts(const detail::Fold& fold, DType term) {
  return takes_singles(fold.kind) && term == DType::float32
             ? kernels_of<PartKernels, OfSingles>(fold, DType::float64)
             : kernels_of<PartKernels, AsGiven>(fold, term);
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
