#include "backends/cpu/sort/key_kernels.hpp"

#include <bit>
#include <type_traits>

#include "backends/cpu/isa.hpp"
#include "backends/cpu/real_types.hpp"
#include "portable/order.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sort/key_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lanefold::cpu::HWY_NAMESPACE {

/// For elements with the bits of the unsigned `T`.
template <class T, bool IsFloat>
struct Coding {
  using Signed = std::make_signed_t<T>;
  using K = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
  using Keys = scalar::Keys<T>;
  static constexpr T sign = T{1} << (8 * sizeof(T) - 1);

  /// In a form from which the compiler sees whether it is 0, and that it has no sign.
  static HWY_INLINE T infinity_of(const KeyFormat& format) {
    return IsFloat ? static_cast<T>((format.infinity | sign >> 1) & (sign - 1)) : 0;
  }
  /// An integer's key differs from it in the same bits as that of 0 does.
  static HWY_INLINE T flipped_of(const KeyFormat& format) {
    return static_cast<T>(format.flipped ^ (IsFloat ? 0 : Keys::key_of(0, 0, format.is_signed)));
  }

  static HWY_INLINE K widened(T key) { return static_cast<Signed>(key); }

  /// Calls `write(out, bits, count)` for each block.
  template <class Out, class Write>
  static HWY_INLINE void in_blocks(Out* out, const Input elements, std::size_t n,
                                   const Write& write) {
    std::size_t i = 0;
    for (; i + tile_padding <= n; i += tile_padding)
      write(out + i, elements.fetch<T, tile_padding>(i), tile_padding);
    write(out + i, elements.at<T>(i), n - i);
  }

  static unsigned encode(void* to, const Input& elements, std::size_t n, const KeyFormat& format) {
    const T infinity = infinity_of(format);
    const T flipped = flipped_of(format);
    T nans = 0;
    T negative_zeros = 0;
    // Without NaN, a float's key takes half the steps: it is the magnitude with the float's sign.
    const auto usual = [&](K* keys, const T* bits, std::size_t count) HWY_ATTR {
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < count; ++i) {
        const auto magnitude = static_cast<T>(bits[i] & (sign - 1));
        const T minus = bits[i] >= sign ? static_cast<T>(-1) : T{0};
        nans |= static_cast<T>(infinity - magnitude);
        negative_zeros |= bits[i] == sign ? static_cast<T>(-1) : T{0};
        keys[i] = widened(static_cast<T>((magnitude ^ minus) - minus) ^ (flipped ^ sign));
      }
    };
    const auto any = [&](K* keys, const T* bits, std::size_t count) HWY_ATTR {
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < count; ++i)
        keys[i] = widened(Keys::key_of(bits[i], infinity, false) ^ flipped);
    };
    if (IsFloat) in_blocks(static_cast<K*>(to), elements, n, usual);
    if (!IsFloat || nans >= sign) in_blocks(static_cast<K*>(to), elements, n, any);
    return (nans >= sign ? saw_nan : 0) | (negative_zeros != 0 ? saw_negative_zero : 0);
  }

  static void decode(void* elements, const void* keys, std::size_t n, const KeyFormat& format) {
    const T infinity = infinity_of(format);
    const T flipped = flipped_of(format);
    LANEFOLD_INDEPENDENT
    for (std::size_t i = 0; i < n; ++i) {
      const auto key = static_cast<T>(static_cast<const K*>(keys)[i] ^ flipped);
      static_cast<T*>(elements)[i] = Keys::bits_of_key(key, infinity, false);
    }
  }

  static void match(std::uint8_t* flags, const Input& elements, std::size_t n, unsigned kind,
                    const KeyFormat& format) {
    const auto least = static_cast<Signed>(kind == saw_nan ? format.infinity + 1 : 0);
    const auto most = static_cast<Signed>(kind == saw_nan ? sign - 1 : 0);
    const auto test = [=](std::uint8_t* out, const T* bits, std::size_t count) HWY_ATTR {
      LANEFOLD_INDEPENDENT
      for (std::size_t i = 0; i < count; ++i) {
        const auto magnitude = static_cast<Signed>(bits[i] & (sign - 1));
        out[i] = magnitude >= least && magnitude <= most ? 1 : 0;
      }
    };
    if constexpr (IsFloat) in_blocks(flags, elements, n, test);
  }
};

template <class T, bool IsFloat>
KeyKernels coding() {
  using Own = Coding<T, IsFloat>;
  return {{}, Own::encode, Own::decode, Own::match};
}

KeyKernels find_coding(DType type) {
  using namespace scalar;
  const int size = std::countr_zero(itemsize(type));
  if (detail::is_float(type))
    return std::array{coding<u8, true>, coding<u16, true>, coding<u32, true>, coding<u64, true>}.at(
        size)();
  return std::array{coding<u8, false>, coding<u16, false>, coding<u32, false>, coding<u64, false>}
      .at(size)();
}

}  // namespace lanefold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanefold::cpu {

KeyKernels find_key_kernels(DType type, bool descending) {
  KeyKernels kernels = LANEFOLD_FOR_ISA(find_coding)(type);
  const std::uint64_t sign = std::uint64_t{1} << (8 * itemsize(type) - 1);
  kernels.format = {scalar::infinity_bits(type), detail::is_signed(type),
                    descending ? ~sign : sign};
  const auto key_of = [&kernels, type](std::uint64_t bits) {
    std::int64_t key = 0;
    kernels.encode(&key, Input::of_tile(&bits), 1, kernels.format);
    return itemsize(type) == 8 ? key : static_cast<std::int32_t>(key);
  };
  kernels.zero = key_of(0);
  kernels.nan = key_of(sign - 1);
  kernels.blank = detail::is_float(type) ? kernels.nan : kernels.zero;
  return kernels;
}

}  // namespace lanefold::cpu
#endif
