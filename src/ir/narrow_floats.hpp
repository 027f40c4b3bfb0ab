// The floats of 8 and 16 bits, each with its conversions from and to float32.
#pragma once

#include "ir/fail.hpp"
#include "lanefold/base/dtype.hpp"
#include "portable/scalar/host.hpp"

namespace lanefold::detail {

template <class Bits>
struct Conversions {
  float (*widen)(Bits);
  Bits (*narrow)(float);
};

/// It does not compile for a narrow float in the table of types that has no row here.
template <DType Type>
static consteval auto conversions_of() {
#define LANEFOLD_ROW(id, suffix)                                                           \
  if constexpr (Type == DType::id)                                                         \
    return Conversions<decltype(scalar::lf_narrow_##suffix(0))>{scalar::lf_widen_##suffix, \
                                                                scalar::lf_narrow_##suffix};
  LANEFOLD_ROW(float16, f16)
  LANEFOLD_ROW(bfloat16, bf16)
  LANEFOLD_ROW(float8_e4m3fn, e4m3)
  LANEFOLD_ROW(float8_e5m2, e5m2)
#undef LANEFOLD_ROW
}

/// Calls `visitor.operator()<type>()`, for a type that `is_narrow_float`.
template <class Result, class Visitor>
Result with_narrow_float(DType type, const Visitor& visitor) {
#define LANEFOLD_ROW(id, ...)                                               \
  if constexpr (is_narrow_float(DType::id)) {                               \
    if (type == DType::id) return visitor.template operator()<DType::id>(); \
  }
  LANEFOLD_DTYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
  impossible(type, " as a narrow float");
}

}  // namespace lanefold::detail
