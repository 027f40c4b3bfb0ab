#include "cpu/chain_kernels.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/isa.hpp"
#include "cpu/real_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/chain_kernels.cpp"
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
    if constexpr (Distance < lanes) {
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

  template <class T>
  static void accumulate(void* to, const Input& given, std::size_t n) {
    const Input terms = given;
    auto* running = static_cast<C*>(to);
    const auto last = hn::IndicesFromVec(D(), hn::Set(hn::RebindToSigned<D>(), lanes - 1));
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
        carry = many(carry, hn::TableLookupLanes(x, last));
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
    switch (op) {
      case Op::add: return Scanner<Signless<C>, Op::add>::kernels(term, result);
      case Op::mul: return Scanner<Signless<C>, Op::mul>::kernels(term, result);
      case Op::minimum: return Scanner<C, Op::minimum>::kernels(term, result);
      default: return Scanner<C, Op::maximum>::kernels(term, result);
    }
  });
}

template <class T>
std::size_t compress(void* to, const Input& given_values, const Input& given_keep, std::size_t n) {
  const Input values = given_values;
  const Input keep = given_keep;
  auto* out = static_cast<T*>(to);
  std::size_t kept = 0;
  std::size_t i = 0;
  if constexpr (sizeof(T) >= 4 && HWY_TARGET != HWY_SCALAR) {
    const hn::ScalableTag<T> d;
    const hn::Rebind<scalar::u32, decltype(d)> words;
    for (; i + hn::Lanes(d) <= n; i += hn::Lanes(d)) {
      const auto flags = hn::PromoteTo(
          words, hn::LoadU(hn::Rebind<scalar::u8, decltype(d)>(), keep.at<scalar::u8>(i)));
      auto mask = hn::FirstN(d, 0);
      if constexpr (sizeof(T) == 4) {
        mask = hn::Ne(flags, hn::Zero(d));
      } else {
        mask = hn::Ne(hn::PromoteTo(d, flags), hn::Zero(d));
      }
      // Compressing in a register and storing all of it beats a compressing store.
      hn::StoreU(hn::Compress(hn::LoadU(d, values.fetch<T>(i)), mask), d, out + kept);
      kept += hn::CountTrue(d, mask);
    }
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
