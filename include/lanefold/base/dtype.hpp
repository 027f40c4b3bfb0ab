// Element types and how they promote.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// X(enumerator, name, C++ type, kind, bytes). The C++ types are declared in elements.hpp.
#define LANEFOLD_DTYPES(X)                                              \
  X(bool_, "bool", bool, boolean, 1)                                    \
  X(int8, "int8", std::int8_t, signed_integer, 1)                       \
  X(int16, "int16", std::int16_t, signed_integer, 2)                    \
  X(int32, "int32", std::int32_t, signed_integer, 4)                    \
  X(int64, "int64", std::int64_t, signed_integer, 8)                    \
  X(uint8, "uint8", std::uint8_t, unsigned_integer, 1)                  \
  X(uint16, "uint16", std::uint16_t, unsigned_integer, 2)               \
  X(uint32, "uint32", std::uint32_t, unsigned_integer, 4)               \
  X(uint64, "uint64", std::uint64_t, unsigned_integer, 8)               \
  X(float16, "float16", ::lanefold::float16, real, 2)                   \
  X(bfloat16, "bfloat16", ::lanefold::bfloat16, real, 2)                \
  X(float32, "float32", float, real, 4)                                 \
  X(float64, "float64", double, real, 8)                                \
  X(complex64, "complex64", std::complex<float>, complex, 8)            \
  X(complex128, "complex128", std::complex<double>, complex, 16)        \
  X(cint16, "cint16", ::lanefold::cint16, integer_pair, 4)              \
  X(cint32, "cint32", ::lanefold::cint32, integer_pair, 8)              \
  X(cint64, "cint64", ::lanefold::cint64, integer_pair, 16)             \
  X(float8_e4m3fn, "float8_e4m3fn", ::lanefold::float8_e4m3fn, real, 1) \
  X(float8_e5m2, "float8_e5m2", ::lanefold::float8_e5m2, real, 1)

namespace lanefold {

// Public enumerations are as wide as an int. g++ passes a narrower one with arbitrary upper bits,
// which a library built by clang would read.
enum class DType {
#define LANEFOLD_ROW(id, name, type, kind, bytes) id,
  LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

inline constexpr std::array all_dtypes{
#define LANEFOLD_ROW(id, name, type, kind, bytes) DType::id,
    LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

namespace detail {

enum class TypeKind : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  real,
  complex,
  integer_pair,
  internal,
};

struct TypeInfo {
  std::string_view name;
  TypeKind kind;
  std::uint8_t bytes;
};

/// The 320-bit integer in which exact totals are finished. No array or result has this type.
inline constexpr auto wide_type = static_cast<DType>(all_dtypes.size());

inline constexpr std::array type_table{
#define LANEFOLD_ROW(id, name, type, kind, bytes) TypeInfo{name, TypeKind::kind, bytes},
    LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
        TypeInfo{"wide", TypeKind::internal, 40}};

constexpr const TypeInfo& info(DType type) { return type_table[static_cast<std::size_t>(type)]; }
constexpr TypeKind kind(DType type) { return info(type).kind; }

}  // namespace detail

/// The type's name, as NumPy spells it where NumPy has the type.
constexpr std::string_view name(DType type) { return detail::info(type).name; }

/// Bytes per element.
constexpr std::size_t itemsize(DType type) { return detail::info(type).bytes; }

/// The type with this name, if there is one.
constexpr std::optional<DType> find_dtype(std::string_view wanted) {
  for (const DType type : all_dtypes) {
    if (name(type) == wanted) return type;
  }
  return std::nullopt;
}

namespace detail {

constexpr bool is_signed(DType t) { return kind(t) == TypeKind::signed_integer; }
constexpr bool is_unsigned(DType t) { return kind(t) == TypeKind::unsigned_integer; }
/// Real integers and bool.
constexpr bool is_integral(DType t) { return kind(t) <= TypeKind::unsigned_integer; }
/// Real floats.
constexpr bool is_float(DType t) { return kind(t) == TypeKind::real; }
constexpr bool is_half(DType t) { return is_float(t) && itemsize(t) == 2; }
constexpr bool is_float8(DType t) { return is_float(t) && itemsize(t) == 1; }
/// Floats that are only stored. Arithmetic on them is that of float32.
constexpr bool is_narrow_float(DType t) { return is_half(t) || is_float8(t); }
/// Complex floats and integer pairs.
constexpr bool is_pair(DType t) {
  return kind(t) == TypeKind::complex || kind(t) == TypeKind::integer_pair;
}

constexpr DType integer_of(bool is_signed, std::size_t bytes) {
  const int first = static_cast<int>(is_signed ? DType::int8 : DType::uint8);
  return static_cast<DType>(first + (bytes >= 2) + (bytes >= 4) + (bytes >= 8));
}

/// The type of a pair's parts; a real type is its own.
constexpr DType part_of(DType t) {
  if (kind(t) == TypeKind::complex) return t == DType::complex64 ? DType::float32 : DType::float64;
  return kind(t) == TypeKind::integer_pair ? integer_of(true, itemsize(t) / 2) : t;
}

/// The narrowest float that NumPy lets an integer type become.
constexpr DType float_holding(DType t) {
  if (itemsize(t) == 1) return DType::float16;
  return itemsize(t) == 2 ? DType::float32 : DType::float64;
}

constexpr DType promote_real(DType a, DType b) {
  if (a == b || b == DType::bool_) return a;
  if (a == DType::bool_) return b;
  if (is_float8(a)) return promote_real(DType::float32, b);
  if (is_float8(b)) return promote_real(a, DType::float32);
  if (kind(a) == kind(b)) {
    if (itemsize(a) == itemsize(b)) return DType::float32;  // float16 with bfloat16
    return itemsize(a) > itemsize(b) ? a : b;
  }
  if (is_float(a) || is_float(b)) {
    const DType real = is_float(a) ? a : b;
    const DType needed = float_holding(is_float(a) ? b : a);
    return itemsize(needed) > itemsize(real) ? needed : real;
  }
  const DType with_sign = is_signed(a) ? a : b;
  const DType without = is_signed(a) ? b : a;
  if (itemsize(with_sign) > itemsize(without)) return with_sign;
  return without == DType::uint64 ? DType::float64 : integer_of(true, 2 * itemsize(without));
}

/// The narrowest pair whose parts hold the real type `t`.
constexpr DType pair_of(DType t) {
  const DType part = promote_real(t, is_float(t) ? DType::float32 : DType::int16);
  if (is_float(part)) return part == DType::float32 ? DType::complex64 : DType::complex128;
  if (part == DType::int16) return DType::cint16;
  return part == DType::int32 ? DType::cint32 : DType::cint64;
}

}  // namespace detail

/// The type in which arrays of `a` and `b` meet, by NumPy 2's rules.
constexpr DType promote(DType a, DType b) {
  if (a == b) return a;
  const DType part = detail::promote_real(detail::part_of(a), detail::part_of(b));
  return detail::is_pair(a) || detail::is_pair(b) ? detail::pair_of(part) : part;
}

namespace detail {

/// An operand's type. A weak one is a plain number (bool, int64, float64 or complex128), which
/// takes an array's type if that is of its kind or a higher one, as in NEP 50.
struct OperandType {
  DType type;
  bool weak = false;
  bool negative = false;  ///< whether it is known to be a plain integer below 0
};

constexpr OperandType promote(OperandType a, OperandType b) {
  if (a.weak == b.weak) return {lanefold::promote(a.type, b.type), a.weak};
  const DType strong = a.weak ? b.type : a.type;
  const DType weak = a.weak ? a.type : b.type;
  if (is_integral(weak) && strong != DType::bool_) return {strong};
  if (is_float(part_of(strong))) return {is_pair(weak) ? pair_of(part_of(strong)) : strong};
  return {lanefold::promote(strong, weak)};
}

/// Whether `into` converts `from` to `to`. It refuses float to integer and complex to real.
constexpr bool stores_into(DType from, DType to) {
  return !(is_float(part_of(from)) && !is_float(part_of(to))) && !(is_pair(from) && !is_pair(to));
}

}  // namespace detail
}  // namespace lanefold
