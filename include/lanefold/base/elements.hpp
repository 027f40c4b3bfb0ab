// The C++ types of array elements.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "lanefold/base/dtype.hpp"
#include "lanefold/base/export.hpp"

namespace lanefold {
namespace detail {

/// These take the 8-bit floats too.
LANEFOLD_API std::uint16_t half_from(DType type, double value);
LANEFOLD_API float half_value(DType type, std::uint16_t bits);

/// A float of 8 or 16 bits: a storage format that converts to `float` for arithmetic.
template <DType Type>
struct NarrowFloat {
  using Bits = std::conditional_t<itemsize(Type) == 1, std::uint8_t, std::uint16_t>;
  Bits bits;

  NarrowFloat() = default;
  /// Rounds to nearest, ties to even.
  explicit NarrowFloat(double value) : bits(static_cast<Bits>(half_from(Type, value))) {}
  operator float() const { return half_value(Type, bits); }
};

template <class Part>
struct IntegerPair {
  Part re;
  Part im;

  friend bool operator==(const IntegerPair&, const IntegerPair&) = default;
};

}  // namespace detail

using float16 = detail::NarrowFloat<DType::float16>;
using bfloat16 = detail::NarrowFloat<DType::bfloat16>;
/// It has no infinity, so what rounds to more than 448 becomes NaN.
using float8_e4m3fn = detail::NarrowFloat<DType::float8_e4m3fn>;
using float8_e5m2 = detail::NarrowFloat<DType::float8_e5m2>;
using cint16 = detail::IntegerPair<std::int16_t>;
using cint32 = detail::IntegerPair<std::int32_t>;
using cint64 = detail::IntegerPair<std::int64_t>;

namespace detail {

template <DType>
struct ElementFor;
template <class>
struct DTypeFor {};

#define LANEFOLD_ROW(id, name, cpp_type, kind, bytes) \
  template <>                                         \
  struct ElementFor<DType::id> {                      \
    using type = cpp_type;                            \
  };                                                  \
  template <>                                         \
  struct DTypeFor<cpp_type> : std::integral_constant<DType, DType::id> {};
LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW

// `long long` and `char` are types of their own, with the layout of one in the table.
template <std::integral T>
struct DTypeFor<T> : std::integral_constant<DType, integer_of(std::is_signed_v<T>, sizeof(T))> {};

}  // namespace detail

/// A C++ type that arrays can hold.
template <class T>
concept Element = requires {
  detail::DTypeFor<std::remove_const_t<T>>::value;
};

template <Element T>
inline constexpr DType dtype_of = detail::DTypeFor<std::remove_const_t<T>>::value;

template <DType Type>
using element_t = typename detail::ElementFor<Type>::type;

/// Calls `visitor(std::type_identity<T>{})` with the C++ type of `type`.
template <class Visitor>
decltype(auto) visit(DType type, Visitor&& visitor) {
  switch (type) {
#define LANEFOLD_ROW(id, name, cpp_type, kind, bytes) \
  case DType::id: return visitor(std::type_identity<cpp_type>{});
    LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  }
  __builtin_unreachable();
}

}  // namespace lanefold
