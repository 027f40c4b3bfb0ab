// The table of lanefold/npps.h as data, and one call's arguments.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanefold/base/dtype.hpp"
#define LANEFOLD_NPPS_LIBRARY
#include "lanefold/npps.h"

// clang-format off
#define LANEFOLD_NPPS_FAMILIES(X)                                                             \
  X(MinEvery) X(MaxEvery) X(Sum) X(Mean) X(StdDev) X(MeanStdDev)                              \
  X(Min) X(Max) X(MinIndx) X(MaxIndx) X(MinMax) X(MinMaxIndx)                                 \
  X(MinAbs) X(MaxAbs) X(MinAbsIndx) X(MaxAbsIndx)                                             \
  X(Norm_Inf) X(Norm_L1) X(Norm_L2) X(Norm_L2Sqr)                                             \
  X(NormDiff_Inf) X(NormDiff_L1) X(NormDiff_L2) X(NormDiff_L2Sqr)                             \
  X(DotProd) X(CountInRange) X(ZeroCrossing) X(Integral)                                      \
  X(MaximumError) X(AverageError) X(MaximumRelativeError) X(AverageRelativeError)
// clang-format on

namespace lanefold::npp {

enum class Family : std::uint8_t {
#define LANEFOLD_ROW(family) family,
  LANEFOLD_NPPS_FAMILIES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
};

/// The arguments before the context. Those that a function lacks are zero.
struct Call {
  const void* a = nullptr;
  const void* b = nullptr;
  std::size_t n = 0;
  void* out = nullptr;
  int* index = nullptr;
  void* second = nullptr;
  int* second_index = nullptr;
  Npp8u* buffer = nullptr;
  int scale = 0;
  NppsZCType mode = nppZCR;
  Npp32s lower = 0;
  Npp32s upper = 0;

  friend bool operator==(const Call&, const Call&) = default;
};

struct Function {
  Family family;
  DType a;
  DType b;
  DType result;
};

/// What every size function but Integral's gives, so that one buffer serves any call. A pass keeps
/// at most 512 partial states of 32 bytes per fold, and 512 bytes more. A complex integer dot
/// product has the most folds, four.
inline constexpr std::size_t buffer_bytes = 512 * 4 * 32 + 512;

/// A scan keeps a state for each tile.
constexpr std::size_t buffer_bytes_for(Family family, std::size_t n) {
  return family == Family::Integral ? 1024 + n / 128 : buffer_bytes;
}

// NPP's spellings of the element types.
inline constexpr DType type_8u = DType::uint8, type_8s = DType::int8, type_16u = DType::uint16,
                       type_16s = DType::int16, type_32u = DType::uint32, type_32s = DType::int32,
                       type_64s = DType::int64, type_32f = DType::float32,
                       type_64f = DType::float64, type_16sc = DType::cint16,
                       type_32sc = DType::cint32, type_64sc = DType::cint64,
                       type_32fc = DType::complex64, type_64fc = DType::complex128;

}  // namespace lanefold::npp

/// The `Function` of a row, inside namespace `lanefold::npp`.
#define LANEFOLD_NPPS_FUNCTION(family, A, B, R) \
  Function { Family::family, type_##A, type_##B, type_##R }
