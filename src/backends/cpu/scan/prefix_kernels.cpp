#include "backends/cpu/scan/prefix_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "backends/cpu/scan/kept_lanes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/scan/prefix_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using scalar::u64;

template <class C, Op Which>
struct Scanner {
  using D = hn::ScalableTag<C>;
  using V = hn::Vec<D>;
  using Ops = scalar::Ops<C>;
  using Limits = std::numeric_limits<C>;
  static constexpr std::size_t lanes = hn::MaxLanes(D());
  /// Whether sums move whole 128-bit halves and lanes within them, and never use a table of lanes:
  /// that lookup is slow on Zen 3. The scalar target lacks those moves, so they have no `hn::`.
  static constexpr bool by_halves = Which == Op::add && lanes * sizeof(C) == 32;
  static constexpr C highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr C lowest = Limits::has_infinity ? -highest : Limits::min();
  static constexpr C identity = Which == Op::add       ? 0
                                : Which == Op::mul     ? 1
                                : Which == Op::minimum ? highest
                                                       : lowest;
  static constexpr auto one = Which == Op::add       ? Ops::add
                              : Which == Op::mul     ? Ops::mul
                              : Which == Op::minimum ? Ops::minimum
                                                     : Ops::maximum;

  static HWY_INLINE V many(V a, V b) {
    if constexpr (Which == Op::add) {
      return hn::Add(a, b);
    } else if constexpr (Which == Op::mul) {
      return hn::Mul(a, b);
    } else if constexpr (std::is_integral_v<C>) {
      return Which == Op::minimum ? hn::Min(a, b) : hn::Max(a, b);
    } else {
      return hn::IfThenElse(
          hn::Or(Which == Op::minimum ? hn::Lt(a, b) : hn::Gt(a, b), hn::IsNaN(a)), a, b);
    }
  }

  static HWY_INLINE C of_bits(u64 bits) {
    C value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
  }
  static HWY_INLINE u64 bits_of(C value) {
    u64 bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
  }

  /// The running results within each vector, by doubling the distance that each lane has covered.
  /// Each step waits for the one before, so several vectors take their steps together.
  template <std::size_t Distance = 1, class... Vs>
  static HWY_INLINE void within(Vs&... x) {
    if constexpr (by_halves && Distance < lanes / 2) {
      ((x = many(ShiftLeftLanes<Distance>(D(), x), x)), ...);
      within<2 * Distance>(x...);
    } else if constexpr (by_halves) {
      ((x = many(ConcatLowerLower(D(), hn::Broadcast<Distance - 1>(x), hn::Zero(D())), x)), ...);
    } else if constexpr (Distance < lanes) {
      const hn::RebindToSigned<D> di;
      const auto from =
          hn::IndicesFromVec(D(), hn::Max(hn::Iota(di, -static_cast<int>(Distance)), hn::Zero(di)));
      const auto covered = hn::Not(hn::FirstN(D(), Distance));
      const auto earlier = [&](V own) {
        const V moved = hn::TableLookupLanes(own, from);
        return Which == Op::add ? hn::IfThenElseZero(covered, moved)
                                : hn::IfThenElse(covered, moved, hn::Set(D(), identity));
      };
      ((x = many(earlier(x), x)), ...);
      within<2 * Distance>(x...);
    }
  }

  static HWY_INLINE V last_of(V x) {
    if constexpr (by_halves) {
      return hn::Broadcast<lanes / 2 - 1>(ConcatUpperUpper(D(), x, x));
    } else {
      const auto last = hn::Set(hn::RebindToSigned<D>(), lanes - 1);
      return hn::TableLookupLanes(x, hn::IndicesFromVec(D(), last));
    }
  }

  template <class T>
  static void accumulate(void* to, const Input& given, std::size_t n) {
    const Input terms = given;
    auto* running = static_cast<C*>(to);
    V carry = hn::Set(D(), running[-1]);
    for (std::size_t i = 0; i < n; i += 4 * lanes) {
      const T* some = terms.fetch<T, 4 * lanes>(i);
      const auto load = [some](std::size_t k) {
        const auto loaded = hn::LoadU(hn::Rebind<T, D>(), some + k * lanes);
        if constexpr (std::is_same_v<T, C>) {
          return loaded;
        } else {
          return hn::PromoteTo(D(), loaded);
        }
      };
      const auto store = [&](std::size_t k, V x) {
        hn::StoreU(many(carry, x), D(), running + i + k * lanes);
        carry = many(carry, last_of(x));
      };
      V a = load(0);
      V b = load(1);
      V c = load(2);
      V d = load(3);
      within(a, b, c, d);
      store(0, a);
      store(1, b);
      store(2, c);
      store(3, d);
    }
  }

  static u64 combine(u64 a, u64 b) { return bits_of(one(of_bits(a), of_bits(b))); }

  template <class Out>
  static void finish(void* to, const void* from, u64 carry, std::size_t n) {
    const C before = of_bits(carry);
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < n; ++i) {
      static_cast<Out*>(to)[i] = static_cast<Out>(one(before, static_cast<const C*>(from)[i]));
    }
  }

  template <class Out>
  static void finish_past_cache(void* to, const void* from, u64 carry, std::size_t n) {
    auto* out = static_cast<Out*>(to);
    const auto* running = static_cast<const C*>(from);
    std::size_t i = 0;
    // Such stores are aligned, and take at least 16 bytes.
    if constexpr (lanes * sizeof(Out) >= 16) {
      const hn::Rebind<Out, D> d;
      i = std::min(n, -(reinterpret_cast<std::uintptr_t>(to) / sizeof(Out)) % lanes);
      finish<Out>(out, running, carry, i);
      for (const V before = hn::Set(D(), of_bits(carry)); i + lanes <= n; i += lanes) {
        const V x = many(before, hn::LoadU(D(), running + i));
        if constexpr (std::is_same_v<Out, C>) {
          hn::Stream(x, d, out + i);
        } else {
          hn::Stream(hn::DemoteTo(d, x), d, out + i);
        }
      }
    }
    finish<Out>(out + i, running + i, carry, n - i);
  }

  static ScanKernels kernels(DType term, DType result) {
    ScanKernels found{bits_of(identity), accumulate<C>, combine, finish<C>, finish_past_cache<C>};
    if constexpr (std::is_floating_point_v<C>) {
      if (term == DType::float32) found.accumulate = accumulate<float>;
      if (result == DType::float32) {
        found.finish = finish<float>;
        found.finish_past_cache = finish_past_cache<float>;
      }
    } else if constexpr (sizeof(C) == 4) {
      if (itemsize(result) == 1) found.finish = found.finish_past_cache = finish<scalar::u8>;
      if (itemsize(result) == 2) found.finish = found.finish_past_cache = finish<scalar::u16>;
    }
    return found;
  }
};

ScanKernels find_scans(Op op, DType term, DType result) {
  return with_real_type(term, [&]<class T>(T) {
    using C = std::conditional_t<std::is_floating_point_v<T>, double,
                                 std::conditional_t<sizeof(T) < 4, int, T>>;
    if (op == Op::add) return Scanner<Signless<C>, Op::add>::kernels(term, result);
    if (op == Op::mul) return Scanner<Signless<C>, Op::mul>::kernels(term, result);
    if (op == Op::minimum) return Scanner<C, Op::minimum>::kernels(term, result);
    if (op == Op::maximum) return Scanner<C, Op::maximum>::kernels(term, result);
    detail::impossible("a scan by ", name(op));
  });
}

/// Moves the 32-bit lanes that `mask` keeps to the front. Highway 1.0.3's Compress is used only
/// where it is an instruction: GCC copies its tables to the stack at each call, which takes ten
/// times as long as the rest of a selection.
template <class D>
HWY_INLINE hn::Vec<D> packed(D d, hn::Vec<D> x, hn::Mask<D> mask) {
  if constexpr (hn::MaxLanes(D()) > 8) {
    return hn::Compress(x, mask);
  } else {
    std::array<scalar::u8, 8> bits{};
    hn::StoreMaskBits(d, mask, bits.data());
    const auto from =
        hn::LoadU(hn::Rebind<scalar::u8, D>(), kept_lanes<scalar::u8>[bits[0]].data());
    return hn::TableLookupLanes(x, hn::IndicesFromVec(d, hn::PromoteTo(d, from)));
  }
}

/// Packs one vector of elements, and gives how many it keeps. A narrow element is widened to a
/// 32-bit lane, and a wide one takes two. It stores all the lanes, which beats a compressing store.
template <class T, class D>
HWY_INLINE std::size_t compress_vector(D d, T* out, const T* values, const scalar::u8* keep) {
  const hn::Rebind<scalar::i32, D> one_each;
  const auto flags = hn::PromoteTo(one_each, hn::LoadU(hn::Rebind<scalar::u8, D>(), keep));
  const auto kept = hn::Ne(flags, hn::Zero(one_each));
  const auto x = hn::LoadU(d, values);
  if constexpr (sizeof(T) < 4) {
    hn::StoreU(hn::DemoteTo(d, packed(one_each, hn::PromoteTo(one_each, x), kept)), d, out);
  } else if constexpr (sizeof(T) == 4) {
    hn::StoreU(hn::BitCast(d, packed(one_each, hn::BitCast(one_each, x), kept)), d, out);
  } else {
    const hn::Repartition<scalar::i32, D> words;
    const auto doubled = hn::PromoteTo(hn::RebindToSigned<D>(), hn::VecFromMask(one_each, kept));
    const auto mask = hn::MaskFromVec(hn::BitCast(words, doubled));
    hn::StoreU(hn::BitCast(d, packed(words, hn::BitCast(words, x), mask)), d, out);
  }
  return hn::CountTrue(one_each, kept);
}

/// Of a block of `tile_padding` bools.
HWY_INLINE bool keeps_none(const scalar::u8* keep) {
  constexpr hn::CappedTag<scalar::u8, tile_padding> d;
  auto any = hn::LoadU(d, keep);
  for (std::size_t i = hn::Lanes(d); i < tile_padding; i += hn::Lanes(d))
    any = hn::Or(any, hn::LoadU(d, keep + i));
  return hn::AllTrue(d, hn::Eq(any, hn::Zero(d)));
}

template <class T>
std::size_t compress(void* to, const Input& given_values, const Input& given_keep, std::size_t n) {
  const Input values = given_values;
  const Input keep = given_keep;
  auto* out = static_cast<T*>(to);
  std::size_t kept = 0;
  std::size_t i = 0;
  if constexpr (HWY_TARGET != HWY_SCALAR) {
    const hn::Rebind<T, hn::ScalableTag<std::conditional_t<sizeof(T) < 4, scalar::u32, T>>> d;
    for (; i + tile_padding <= n; i += tile_padding) {
      const T* block = values.fetch<T, tile_padding>(i);
      const auto* flags = keep.at<scalar::u8>(i);
      if (keeps_none(flags)) continue;
#pragma GCC unroll 4
      for (std::size_t k = 0; k < tile_padding; k += hn::Lanes(d))
        kept += compress_vector(d, out + kept, block + k, flags + k);
    }
    for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d))
      kept += compress_vector(d, out + kept, values.at<T>(i), keep.at<scalar::u8>(i));
  }
  for (; i < n; ++i) {
    out[kept] = *values.at<T>(i);
    kept += *keep.at<scalar::u8>(i);
  }
  return kept;
}

CompressKernel find_compress(std::size_t bytes) {
  if (bytes <= 2) return bytes == 1 ? compress<scalar::u8> : compress<scalar::u16>;
  return bytes == 4 ? compress<scalar::u32> : compress<u64>;
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

ScanKernels find_scan_kernels(Op op, DType term, DType result) {
  return LANEFOLD_FOR_ISA(find_scans)(op, term, result);
}

CompressKernel find_compress_kernel(std::size_t bytes) {
  return LANEFOLD_FOR_ISA(find_compress)(bytes);
}

}  // namespace lanefold::cpu
#endif
