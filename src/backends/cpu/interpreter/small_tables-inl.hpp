// Looks elements up in a table that fits in a few vector registers, by permuting those.
// Included once per instruction set.
#if defined(LANEFOLD_CPU_SMALL_TABLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LANEFOLD_CPU_SMALL_TABLES_INL
#undef LANEFOLD_CPU_SMALL_TABLES_INL
#else
#define LANEFOLD_CPU_SMALL_TABLES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/real_types.hpp"

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

/// A table of elements of up to 32 bits. Wider ones gain too little from permutes.
class SmallTable {
  using Tag = hn::ScalableTag<std::uint32_t>;
  using Vector = hn::Vec<Tag>;
  static constexpr std::size_t lanes = hn::MaxLanes(Tag());
  /// Permuting more vectors than this takes longer than a load for each lane.
  static constexpr std::size_t most_vectors = HWY_TARGET <= HWY_AVX3 ? 16 : 2;

 public:
  static constexpr std::size_t capacity = most_vectors * lanes;

  /// For `n` offsets of at most `largest`, in whole blocks.
  template <class Offset, class Bits, std::size_t Count = 1>
  void look_up(Bits* to, const Bits* table, std::size_t largest, const Input* in, std::size_t n) {
    if constexpr (Count < most_vectors) {
      if (largest >= Count * lanes)
        return look_up<Offset, Bits, 2 * Count>(to, table, largest, in, n);
    }
    std::fill(std::copy_n(table, largest + 1, entries_.begin()), entries_.begin() + Count * lanes,
              0);
    for (std::size_t first = 0; first < n; first += tile_padding) {
      in[0].prefetch_for(first, tile_padding);
      in[1].prefetch_for(first, tile_padding);
      const auto* offsets = in[0].at<Offset>(first);
      alignas(64) std::array<std::uint32_t, tile_padding> block;
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < tile_padding; ++i)
        block[i] = static_cast<std::uint32_t>(offsets[i]);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < tile_padding; i += lanes)
        hn::Store(find<Count>(hn::Load(Tag(), &block[i])), Tag(), &block[i]);
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < tile_padding; ++i) to[first + i] = static_cast<Bits>(block[i]);
    }
  }

 private:
  /// The entries in `Count` vectors from the `First`, by the low bits of `at`.
  template <std::size_t Count, std::size_t First = 0>
  [[nodiscard]] HWY_INLINE Vector find(Vector at) const {
    const Tag d;
    if constexpr (Count == 1) {
      const Vector lane = hn::And(at, hn::Set(d, lanes - 1));
      return hn::TableLookupLanes(vector(First), hn::IndicesFromVec(d, lane));
#if HWY_TARGET <= HWY_AVX3
    } else if constexpr (Count == 2) {
      return Vector{_mm512_permutex2var_epi32(vector(First).raw, at.raw, vector(First + 1).raw)};
#endif
    } else {
      return hn::IfThenElse(hn::TestBit(at, hn::Set(d, Count / 2 * lanes)),
                            find<Count / 2, First + Count / 2>(at), find<Count / 2, First>(at));
    }
  }

  [[nodiscard]] HWY_INLINE Vector vector(std::size_t index) const {
    return hn::Load(Tag(), &entries_[index * lanes]);
  }

  alignas(64) std::array<std::uint32_t, capacity> entries_;
};

/// Of the first `n` offsets, in whole blocks. A negative one counts as huge.
template <class Offset, class Unsigned = std::make_unsigned_t<Offset>>
HWY_INLINE Unsigned largest_offset(const Input& in, std::size_t n) {
  const hn::ScalableTag<Unsigned> d;
  auto largest = hn::Zero(d);
  for (std::size_t first = 0; first < n; first += tile_padding) {
    const auto* offsets = in.at<Unsigned>(first);
    auto block = hn::LoadU(d, offsets);
#pragma GCC unroll 8
    for (std::size_t i = hn::MaxLanes(d); i < tile_padding; i += hn::MaxLanes(d))
      block = hn::Max(block, hn::LoadU(d, offsets + i));
    largest = hn::Max(largest, block);
  }
  return hn::GetLane(hn::MaxOfLanes(d, largest));
}

#endif

/// Writes `table[offset]` for the whole blocks of the `n` offsets `in[0]`, if they are all small.
/// Gives how many it wrote. It reads the table from its start to the largest offset, gaps included.
template <class Offset, class Bits>
std::size_t look_up_in_vectors([[maybe_unused]] Bits* to, [[maybe_unused]] const Bits* table,
                               [[maybe_unused]] const Input* in, [[maybe_unused]] std::size_t n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (sizeof(Bits) <= 4) {
    const std::size_t whole = n - n % tile_padding;
    // One block is enough to give most large tables away.
    if (whole == 0 || largest_offset<Offset>(in[0], tile_padding) >= SmallTable::capacity) return 0;
    const std::size_t largest = largest_offset<Offset>(in[0], whole);
    if (largest >= SmallTable::capacity) return 0;
    SmallTable small;
    small.look_up<Offset>(to, table, largest, in, whole);
    return whole;
  }
#endif
  return 0;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
