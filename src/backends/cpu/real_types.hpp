#pragma once

#include <type_traits>

#include "ir/fail.hpp"
#include "lanefold/base/dtype.hpp"
#include "portable/scalar/host.hpp"

namespace lanefold::cpu {

/// Calls `visitor(T{})` with the C++ type that kernels use for bool, an integer, float32 or
/// float64.
template <class Visitor>
auto with_real_type(DType type, const Visitor& visitor) {
  switch (type) {
    case DType::int8: return visitor(scalar::i8{});
    case DType::int16: return visitor(scalar::i16{});
    case DType::int32: return visitor(scalar::i32{});
    case DType::int64: return visitor(scalar::i64{});
    case DType::uint16: return visitor(scalar::u16{});
    case DType::uint32: return visitor(scalar::u32{});
    case DType::uint64: return visitor(scalar::u64{});
    case DType::float32: return visitor(scalar::f32{});
    case DType::float64: return visitor(scalar::f64{});
    case DType::bool_:
    case DType::uint8: return visitor(scalar::u8{});
    case DType::float16:
    case DType::bfloat16:
    case DType::float8_e4m3fn:
    case DType::float8_e5m2:
    case DType::complex64:
    case DType::complex128:
    case DType::cint16:
    case DType::cint32:
    case DType::cint64: break;
  }
  detail::impossible("kernels of ", type);
}

/// The unsigned type of an integer's width, so that both signs share a kernel; a float is its own.
template <class T>
using Signless = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

}  // namespace lanefold::cpu

/// Goes before a loop whose iterations are independent even if its output is one of its inputs.
#ifdef __clang__
#define LANEFOLD_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define LANEFOLD_INDEPENDENT _Pragma("GCC ivdep")
#endif
