// NPP's signal statistics under NPP's own names, for C99 and C++. Link with lanefold_npps.
//
// Every pointer but a size function's is on the context's device. A call queues one pass on the
// context's stream and does not wait. docs/from-npp.md lists the results that differ from NPP's.
// To use NVIDIA's headers too, include them first.
#pragma once

#include <stddef.h>

#include "lanefold/base/export.hpp"

/// As a context's device number: the pointers are host pointers, the stream is ignored, and the CPU
/// has finished when the call returns.
#define LANEFOLD_NPPS_CPU (-1)

// clang-format off
#ifndef NV_NPPIDEFS_H
typedef unsigned char Npp8u;
typedef signed char Npp8s;
typedef unsigned short Npp16u;
typedef short Npp16s;
typedef unsigned int Npp32u;
typedef int Npp32s;
typedef long long Npp64s;
typedef float Npp32f;
typedef double Npp64f;
typedef struct { Npp16s re, im; } Npp16sc;
typedef struct { Npp32s re, im; } Npp32sc;
typedef struct { Npp64s re, im; } Npp64sc;
typedef struct { Npp32f re, im; } Npp32fc;
typedef struct { Npp64f re, im; } Npp64fc;

typedef enum {
  NPP_ZC_MODE_NOT_SUPPORTED_ERROR = -1028,
  NPP_CUDA_KERNEL_EXECUTION_ERROR = -1000,  ///< no such device, or a failed compilation or launch
  NPP_MEMORY_ALLOCATION_ERR = -9,
  NPP_NULL_POINTER_ERROR = -8,
  NPP_SIZE_ERROR = -6,          ///< too few elements, or too many for an `int` index
  NPP_BAD_ARGUMENT_ERROR = -5,  ///< memory that is misaligned, overlaps, or is not the device's
  NPP_NOT_IMPLEMENTED_ERROR = -3,  ///< the program was built with the headers of CUDA 12.3 or older
  NPP_NO_ERROR = 0,
  NPP_SUCCESS = 0
} NppStatus;

/// What ZeroCrossing counts over neighbours x, y. -0 and NaN count as 0.
typedef enum
#ifdef __cplusplus
: int  // C callers can pass any value
#endif
{
  nppZCR,    ///< pairs with strictly opposite signs
  nppZCXor,  ///< pairs of which just one is negative
  nppZCC     ///< the sum of abs(sign(x) - sign(y)) / 2
} NppsZCType;

/// Only the first two members are read.
typedef struct {
  struct CUstream_st* hStream;  ///< a `cudaStream_t`
  int nCudaDeviceId;
  int nMultiProcessorCount;
  int nMaxThreadsPerMultiProcessor;
  int nMaxThreadsPerBlock;
  size_t nSharedMemPerBlock;
  int nCudaDevAttrComputeCapabilityMajor;
  int nCudaDevAttrComputeCapabilityMinor;
  unsigned int nStreamFlags;
  int nReserved0;
} NppStreamContext;
#endif

// The forms of parameter list, as P(type, name); the context follows. A and B are the inputs' types
// and R the result's. `buffer` is scratch of the size that the size function gives.
#define LANEFOLD_NPPS_IN_PLACE(P, A, B, R) P(const A*, a), P(R*, out), P(size_t, n)
#define LANEFOLD_NPPS_SCAN(P, A, B, R) P(const A*, a), P(R*, out), P(size_t, n), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_UNARY(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_UNARY_SCALED(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(int, scale), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_INDEXED(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(int*, index), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_TWO(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(R*, second), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_TWO_SCALED(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(R*, second), P(int, scale), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_TWO_INDEXED(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(int*, index), P(R*, second), P(int*, second_index), \
  P(Npp8u*, buffer)
#define LANEFOLD_NPPS_BINARY(P, A, B, R) \
  P(const A*, a), P(const B*, b), P(size_t, n), P(R*, out), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_BINARY_SCALED(P, A, B, R) \
  P(const A*, a), P(const B*, b), P(size_t, n), P(R*, out), P(int, scale), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_RANGE(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(A, lower), P(A, upper), P(Npp8u*, buffer)
#define LANEFOLD_NPPS_MODE(P, A, B, R) \
  P(const A*, a), P(size_t, n), P(R*, out), P(NppsZCType, mode), P(Npp8u*, buffer)

// The entry points.
//   PLAIN(family, suffix, form, A, B, R)        is npps<family>_<suffix>_Ctx
//   SIZED(stem, family, suffix, form, A, B, R)  also has npps<stem>GetBufferSize_<suffix>_Ctx
#define LANEFOLD_NPPS_FUNCTIONS(PLAIN, SIZED) \
  PLAIN(MinEvery, 8u_I, IN_PLACE, 8u, 8u, 8u) \
  PLAIN(MinEvery, 16u_I, IN_PLACE, 16u, 16u, 16u) \
  PLAIN(MinEvery, 16s_I, IN_PLACE, 16s, 16s, 16s) \
  PLAIN(MinEvery, 32s_I, IN_PLACE, 32s, 32s, 32s) \
  PLAIN(MinEvery, 32f_I, IN_PLACE, 32f, 32f, 32f) \
  PLAIN(MinEvery, 64f_I, IN_PLACE, 64f, 64f, 64f) \
  PLAIN(MaxEvery, 8u_I, IN_PLACE, 8u, 8u, 8u) \
  PLAIN(MaxEvery, 16u_I, IN_PLACE, 16u, 16u, 16u) \
  PLAIN(MaxEvery, 16s_I, IN_PLACE, 16s, 16s, 16s) \
  PLAIN(MaxEvery, 32s_I, IN_PLACE, 32s, 32s, 32s) \
  PLAIN(MaxEvery, 32f_I, IN_PLACE, 32f, 32f, 32f) \
  SIZED(Sum, Sum, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(Sum, Sum, 32fc, UNARY, 32fc, 32fc, 32fc) \
  SIZED(Sum, Sum, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(Sum, Sum, 64fc, UNARY, 64fc, 64fc, 64fc) \
  SIZED(Sum, Sum, 16s_Sfs, UNARY_SCALED, 16s, 16s, 16s) \
  SIZED(Sum, Sum, 32s_Sfs, UNARY_SCALED, 32s, 32s, 32s) \
  SIZED(Sum, Sum, 16sc_Sfs, UNARY_SCALED, 16sc, 16sc, 16sc) \
  SIZED(Sum, Sum, 16sc32sc_Sfs, UNARY_SCALED, 16sc, 16sc, 32sc) \
  SIZED(Sum, Sum, 16s32s_Sfs, UNARY_SCALED, 16s, 16s, 32s) \
  SIZED(Max, Max, 16s, UNARY, 16s, 16s, 16s) \
  SIZED(Max, Max, 32s, UNARY, 32s, 32s, 32s) \
  SIZED(Max, Max, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(Max, Max, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(MaxIndx, MaxIndx, 16s, INDEXED, 16s, 16s, 16s) \
  SIZED(MaxIndx, MaxIndx, 32s, INDEXED, 32s, 32s, 32s) \
  SIZED(MaxIndx, MaxIndx, 32f, INDEXED, 32f, 32f, 32f) \
  SIZED(MaxIndx, MaxIndx, 64f, INDEXED, 64f, 64f, 64f) \
  SIZED(MaxAbs, MaxAbs, 16s, UNARY, 16s, 16s, 16s) \
  SIZED(MaxAbs, MaxAbs, 32s, UNARY, 32s, 32s, 32s) \
  SIZED(MaxAbsIndx, MaxAbsIndx, 16s, INDEXED, 16s, 16s, 16s) \
  SIZED(MaxAbsIndx, MaxAbsIndx, 32s, INDEXED, 32s, 32s, 32s) \
  SIZED(Min, Min, 16s, UNARY, 16s, 16s, 16s) \
  SIZED(Min, Min, 32s, UNARY, 32s, 32s, 32s) \
  SIZED(Min, Min, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(Min, Min, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(MinIndx, MinIndx, 16s, INDEXED, 16s, 16s, 16s) \
  SIZED(MinIndx, MinIndx, 32s, INDEXED, 32s, 32s, 32s) \
  SIZED(MinIndx, MinIndx, 32f, INDEXED, 32f, 32f, 32f) \
  SIZED(MinIndx, MinIndx, 64f, INDEXED, 64f, 64f, 64f) \
  SIZED(MinAbs, MinAbs, 16s, UNARY, 16s, 16s, 16s) \
  SIZED(MinAbs, MinAbs, 32s, UNARY, 32s, 32s, 32s) \
  SIZED(MinAbsIndx, MinAbsIndx, 16s, INDEXED, 16s, 16s, 16s) \
  SIZED(MinAbsIndx, MinAbsIndx, 32s, INDEXED, 32s, 32s, 32s) \
  SIZED(Mean, Mean, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(Mean, Mean, 32fc, UNARY, 32fc, 32fc, 32fc) \
  SIZED(Mean, Mean, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(Mean, Mean, 64fc, UNARY, 64fc, 64fc, 64fc) \
  SIZED(Mean, Mean, 16s_Sfs, UNARY_SCALED, 16s, 16s, 16s) \
  SIZED(Mean, Mean, 32s_Sfs, UNARY_SCALED, 32s, 32s, 32s) \
  SIZED(Mean, Mean, 16sc_Sfs, UNARY_SCALED, 16sc, 16sc, 16sc) \
  SIZED(StdDev, StdDev, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(StdDev, StdDev, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(StdDev, StdDev, 16s32s_Sfs, UNARY_SCALED, 16s, 16s, 32s) \
  SIZED(StdDev, StdDev, 16s_Sfs, UNARY_SCALED, 16s, 16s, 16s) \
  SIZED(MeanStdDev, MeanStdDev, 32f, TWO, 32f, 32f, 32f) \
  SIZED(MeanStdDev, MeanStdDev, 64f, TWO, 64f, 64f, 64f) \
  SIZED(MeanStdDev, MeanStdDev, 16s32s_Sfs, TWO_SCALED, 16s, 16s, 32s) \
  SIZED(MeanStdDev, MeanStdDev, 16s_Sfs, TWO_SCALED, 16s, 16s, 16s) \
  SIZED(MinMax, MinMax, 8u, TWO, 8u, 8u, 8u) \
  SIZED(MinMax, MinMax, 16s, TWO, 16s, 16s, 16s) \
  SIZED(MinMax, MinMax, 16u, TWO, 16u, 16u, 16u) \
  SIZED(MinMax, MinMax, 32u, TWO, 32u, 32u, 32u) \
  SIZED(MinMax, MinMax, 32s, TWO, 32s, 32s, 32s) \
  SIZED(MinMax, MinMax, 32f, TWO, 32f, 32f, 32f) \
  SIZED(MinMax, MinMax, 64f, TWO, 64f, 64f, 64f) \
  SIZED(MinMaxIndx, MinMaxIndx, 8u, TWO_INDEXED, 8u, 8u, 8u) \
  SIZED(MinMaxIndx, MinMaxIndx, 16s, TWO_INDEXED, 16s, 16s, 16s) \
  SIZED(MinMaxIndx, MinMaxIndx, 16u, TWO_INDEXED, 16u, 16u, 16u) \
  SIZED(MinMaxIndx, MinMaxIndx, 32s, TWO_INDEXED, 32s, 32s, 32s) \
  SIZED(MinMaxIndx, MinMaxIndx, 32u, TWO_INDEXED, 32u, 32u, 32u) \
  SIZED(MinMaxIndx, MinMaxIndx, 32f, TWO_INDEXED, 32f, 32f, 32f) \
  SIZED(MinMaxIndx, MinMaxIndx, 64f, TWO_INDEXED, 64f, 64f, 64f) \
  SIZED(NormInf, Norm_Inf, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(NormInf, Norm_Inf, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(NormInf, Norm_Inf, 16s32f, UNARY, 16s, 16s, 32f) \
  SIZED(NormInf, Norm_Inf, 32fc32f, UNARY, 32fc, 32fc, 32f) \
  SIZED(NormInf, Norm_Inf, 64fc64f, UNARY, 64fc, 64fc, 64f) \
  SIZED(NormInf, Norm_Inf, 16s32s_Sfs, UNARY_SCALED, 16s, 16s, 32s) \
  SIZED(NormL1, Norm_L1, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(NormL1, Norm_L1, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(NormL1, Norm_L1, 16s32f, UNARY, 16s, 16s, 32f) \
  SIZED(NormL1, Norm_L1, 32fc64f, UNARY, 32fc, 32fc, 64f) \
  SIZED(NormL1, Norm_L1, 64fc64f, UNARY, 64fc, 64fc, 64f) \
  SIZED(NormL1, Norm_L1, 16s32s_Sfs, UNARY_SCALED, 16s, 16s, 32s) \
  SIZED(NormL1, Norm_L1, 16s64s_Sfs, UNARY_SCALED, 16s, 16s, 64s) \
  SIZED(NormL2, Norm_L2, 32f, UNARY, 32f, 32f, 32f) \
  SIZED(NormL2, Norm_L2, 64f, UNARY, 64f, 64f, 64f) \
  SIZED(NormL2, Norm_L2, 16s32f, UNARY, 16s, 16s, 32f) \
  SIZED(NormL2, Norm_L2, 32fc64f, UNARY, 32fc, 32fc, 64f) \
  SIZED(NormL2, Norm_L2, 64fc64f, UNARY, 64fc, 64fc, 64f) \
  SIZED(NormL2, Norm_L2, 16s32s_Sfs, UNARY_SCALED, 16s, 16s, 32s) \
  SIZED(NormL2Sqr, Norm_L2Sqr, 16s64s_Sfs, UNARY_SCALED, 16s, 16s, 64s) \
  SIZED(NormDiffInf, NormDiff_Inf, 32f, BINARY, 32f, 32f, 32f) \
  SIZED(NormDiffInf, NormDiff_Inf, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(NormDiffInf, NormDiff_Inf, 16s32f, BINARY, 16s, 16s, 32f) \
  SIZED(NormDiffInf, NormDiff_Inf, 32fc32f, BINARY, 32fc, 32fc, 32f) \
  SIZED(NormDiffInf, NormDiff_Inf, 64fc64f, BINARY, 64fc, 64fc, 64f) \
  SIZED(NormDiffInf, NormDiff_Inf, 16s32s_Sfs, BINARY_SCALED, 16s, 16s, 32s) \
  SIZED(NormDiffL1, NormDiff_L1, 32f, BINARY, 32f, 32f, 32f) \
  SIZED(NormDiffL1, NormDiff_L1, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(NormDiffL1, NormDiff_L1, 16s32f, BINARY, 16s, 16s, 32f) \
  SIZED(NormDiffL1, NormDiff_L1, 32fc64f, BINARY, 32fc, 32fc, 64f) \
  SIZED(NormDiffL1, NormDiff_L1, 64fc64f, BINARY, 64fc, 64fc, 64f) \
  SIZED(NormDiffL1, NormDiff_L1, 16s32s_Sfs, BINARY_SCALED, 16s, 16s, 32s) \
  SIZED(NormDiffL1, NormDiff_L1, 16s64s_Sfs, BINARY_SCALED, 16s, 16s, 64s) \
  SIZED(NormDiffL2, NormDiff_L2, 32f, BINARY, 32f, 32f, 32f) \
  SIZED(NormDiffL2, NormDiff_L2, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(NormDiffL2, NormDiff_L2, 16s32f, BINARY, 16s, 16s, 32f) \
  SIZED(NormDiffL2, NormDiff_L2, 32fc64f, BINARY, 32fc, 32fc, 64f) \
  SIZED(NormDiffL2, NormDiff_L2, 64fc64f, BINARY, 64fc, 64fc, 64f) \
  SIZED(NormDiffL2, NormDiff_L2, 16s32s_Sfs, BINARY_SCALED, 16s, 16s, 32s) \
  SIZED(NormDiffL2Sqr, NormDiff_L2Sqr, 16s64s_Sfs, BINARY_SCALED, 16s, 16s, 64s) \
  SIZED(DotProd, DotProd, 32f, BINARY, 32f, 32f, 32f) \
  SIZED(DotProd, DotProd, 32fc, BINARY, 32fc, 32fc, 32fc) \
  SIZED(DotProd, DotProd, 32f32fc, BINARY, 32f, 32fc, 32fc) \
  SIZED(DotProd, DotProd, 32f64f, BINARY, 32f, 32f, 64f) \
  SIZED(DotProd, DotProd, 32fc64fc, BINARY, 32fc, 32fc, 64fc) \
  SIZED(DotProd, DotProd, 32f32fc64fc, BINARY, 32f, 32fc, 64fc) \
  SIZED(DotProd, DotProd, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(DotProd, DotProd, 64fc, BINARY, 64fc, 64fc, 64fc) \
  SIZED(DotProd, DotProd, 64f64fc, BINARY, 64f, 64fc, 64fc) \
  SIZED(DotProd, DotProd, 16s64s, BINARY, 16s, 16s, 64s) \
  SIZED(DotProd, DotProd, 16sc64sc, BINARY, 16sc, 16sc, 64sc) \
  SIZED(DotProd, DotProd, 16s16sc64sc, BINARY, 16s, 16sc, 64sc) \
  SIZED(DotProd, DotProd, 16s32f, BINARY, 16s, 16s, 32f) \
  SIZED(DotProd, DotProd, 16sc32fc, BINARY, 16sc, 16sc, 32fc) \
  SIZED(DotProd, DotProd, 16s16sc32fc, BINARY, 16s, 16sc, 32fc) \
  SIZED(DotProd, DotProd, 16s_Sfs, BINARY_SCALED, 16s, 16s, 16s) \
  SIZED(DotProd, DotProd, 16sc_Sfs, BINARY_SCALED, 16sc, 16sc, 16sc) \
  SIZED(DotProd, DotProd, 32s_Sfs, BINARY_SCALED, 32s, 32s, 32s) \
  SIZED(DotProd, DotProd, 32sc_Sfs, BINARY_SCALED, 32sc, 32sc, 32sc) \
  SIZED(DotProd, DotProd, 16s32s_Sfs, BINARY_SCALED, 16s, 16s, 32s) \
  SIZED(DotProd, DotProd, 16s16sc32sc_Sfs, BINARY_SCALED, 16s, 16sc, 32sc) \
  SIZED(DotProd, DotProd, 16s32s32s_Sfs, BINARY_SCALED, 16s, 32s, 32s) \
  SIZED(DotProd, DotProd, 16s16sc_Sfs, BINARY_SCALED, 16s, 16sc, 16sc) \
  SIZED(DotProd, DotProd, 16sc32sc_Sfs, BINARY_SCALED, 16sc, 16sc, 32sc) \
  SIZED(DotProd, DotProd, 32s32sc_Sfs, BINARY_SCALED, 32s, 32sc, 32sc) \
  SIZED(CountInRange, CountInRange, 32s, RANGE, 32s, 32s, 32s) \
  SIZED(ZeroCrossing, ZeroCrossing, 16s32f, MODE, 16s, 16s, 32f) \
  SIZED(ZeroCrossing, ZeroCrossing, 32f, MODE, 32f, 32f, 32f) \
  SIZED(MaximumError, MaximumError, 8u, BINARY, 8u, 8u, 64f) \
  SIZED(MaximumError, MaximumError, 8s, BINARY, 8s, 8s, 64f) \
  SIZED(MaximumError, MaximumError, 16u, BINARY, 16u, 16u, 64f) \
  SIZED(MaximumError, MaximumError, 16s, BINARY, 16s, 16s, 64f) \
  SIZED(MaximumError, MaximumError, 16sc, BINARY, 16sc, 16sc, 64f) \
  SIZED(MaximumError, MaximumError, 32u, BINARY, 32u, 32u, 64f) \
  SIZED(MaximumError, MaximumError, 32s, BINARY, 32s, 32s, 64f) \
  SIZED(MaximumError, MaximumError, 32sc, BINARY, 32sc, 32sc, 64f) \
  SIZED(MaximumError, MaximumError, 64s, BINARY, 64s, 64s, 64f) \
  SIZED(MaximumError, MaximumError, 64sc, BINARY, 64sc, 64sc, 64f) \
  SIZED(MaximumError, MaximumError, 32f, BINARY, 32f, 32f, 64f) \
  SIZED(MaximumError, MaximumError, 32fc, BINARY, 32fc, 32fc, 64f) \
  SIZED(MaximumError, MaximumError, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(MaximumError, MaximumError, 64fc, BINARY, 64fc, 64fc, 64f) \
  SIZED(AverageError, AverageError, 8u, BINARY, 8u, 8u, 64f) \
  SIZED(AverageError, AverageError, 8s, BINARY, 8s, 8s, 64f) \
  SIZED(AverageError, AverageError, 16u, BINARY, 16u, 16u, 64f) \
  SIZED(AverageError, AverageError, 16s, BINARY, 16s, 16s, 64f) \
  SIZED(AverageError, AverageError, 16sc, BINARY, 16sc, 16sc, 64f) \
  SIZED(AverageError, AverageError, 32u, BINARY, 32u, 32u, 64f) \
  SIZED(AverageError, AverageError, 32s, BINARY, 32s, 32s, 64f) \
  SIZED(AverageError, AverageError, 32sc, BINARY, 32sc, 32sc, 64f) \
  SIZED(AverageError, AverageError, 64s, BINARY, 64s, 64s, 64f) \
  SIZED(AverageError, AverageError, 64sc, BINARY, 64sc, 64sc, 64f) \
  SIZED(AverageError, AverageError, 32f, BINARY, 32f, 32f, 64f) \
  SIZED(AverageError, AverageError, 32fc, BINARY, 32fc, 32fc, 64f) \
  SIZED(AverageError, AverageError, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(AverageError, AverageError, 64fc, BINARY, 64fc, 64fc, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 8u, BINARY, 8u, 8u, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 8s, BINARY, 8s, 8s, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 16u, BINARY, 16u, 16u, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 16s, BINARY, 16s, 16s, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 16sc, BINARY, 16sc, 16sc, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 32u, BINARY, 32u, 32u, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 32s, BINARY, 32s, 32s, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 32sc, BINARY, 32sc, 32sc, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 64s, BINARY, 64s, 64s, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 64sc, BINARY, 64sc, 64sc, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 32f, BINARY, 32f, 32f, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 32fc, BINARY, 32fc, 32fc, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(MaximumRelativeError, MaximumRelativeError, 64fc, BINARY, 64fc, 64fc, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 8u, BINARY, 8u, 8u, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 8s, BINARY, 8s, 8s, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 16u, BINARY, 16u, 16u, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 16s, BINARY, 16s, 16s, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 16sc, BINARY, 16sc, 16sc, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 32u, BINARY, 32u, 32u, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 32s, BINARY, 32s, 32s, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 32sc, BINARY, 32sc, 32sc, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 64s, BINARY, 64s, 64s, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 64sc, BINARY, 64sc, 64sc, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 32f, BINARY, 32f, 32f, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 32fc, BINARY, 32fc, 32fc, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 64f, BINARY, 64f, 64f, 64f) \
  SIZED(AverageRelativeError, AverageRelativeError, 64fc, BINARY, 64fc, 64fc, 64f)

// Integral stands apart, since its size function has another form.
#define LANEFOLD_NPPS_INTEGRAL(PLAIN) PLAIN(Integral, 32s, SCAN, 32s, 32s, 32s)

// The types that have Malloc, Set, Zero and Copy.
#define LANEFOLD_NPPS_TYPES(X) \
  X(8u) X(8s) X(16u) X(16s) X(16sc) X(32u) X(32s) X(32sc) X(32f) X(32fc) X(64s) X(64sc) X(64f) X(64fc)
// clang-format on

#define LANEFOLD_NPPS_MALLOC(T) LANEFOLD_API Npp##T* nppsMalloc_##T(size_t n)
#define LANEFOLD_NPPS_SET(T)                                                    \
  LANEFOLD_API NppStatus nppsSet_##T##_Ctx(Npp##T value, Npp##T* out, size_t n, \
                                           NppStreamContext context)
#define LANEFOLD_NPPS_ZERO(T) \
  LANEFOLD_API NppStatus nppsZero_##T##_Ctx(Npp##T* out, size_t n, NppStreamContext context)
#define LANEFOLD_NPPS_COPY(T)                                                       \
  LANEFOLD_API NppStatus nppsCopy_##T##_Ctx(const Npp##T* a, Npp##T* out, size_t n, \
                                            NppStreamContext context)

#define LANEFOLD_NPPS_PARAMETER(type, name) type name
#define LANEFOLD_NPPS_PROTOTYPE(family, suffix, form, A, B, R)               \
  LANEFOLD_API NppStatus npps##family##_##suffix##_Ctx(                      \
      LANEFOLD_NPPS_##form(LANEFOLD_NPPS_PARAMETER, Npp##A, Npp##B, Npp##R), \
      NppStreamContext context)
#define LANEFOLD_NPPS_SIZE_PROTOTYPE(stem, suffix)                                         \
  LANEFOLD_API NppStatus npps##stem##GetBufferSize_##suffix##_Ctx(size_t n, size_t* bytes, \
                                                                  NppStreamContext context)

#ifdef __cplusplus
extern "C" {
#endif

#ifndef LANEFOLD_NPPS_LIBRARY
// Tells the library that this program's lengths are size_t, whichever CUDA it runs with.
__attribute__((weak, visibility("default"))) char lanefold_npps_header = 1;
#endif

#define LANEFOLD_PLAIN(...) LANEFOLD_NPPS_PROTOTYPE(__VA_ARGS__);
#define LANEFOLD_SIZED(stem, family, suffix, ...) \
  LANEFOLD_NPPS_SIZE_PROTOTYPE(stem, suffix);     \
  LANEFOLD_PLAIN(family, suffix, __VA_ARGS__)
LANEFOLD_NPPS_FUNCTIONS(LANEFOLD_PLAIN, LANEFOLD_SIZED)
/// out[i] = a[0] + ... + a[i - 1], wrapping at 32 bits. `out` may be `a`.
LANEFOLD_NPPS_INTEGRAL(LANEFOLD_PLAIN)
LANEFOLD_API NppStatus nppsIntegralGetBufferSize_32s(size_t n, size_t* bytes);
#undef LANEFOLD_PLAIN
#undef LANEFOLD_SIZED

/// Malloc gives `n` elements on the thread's current GPU, as cudaMalloc does, or else null.
#define LANEFOLD_ROW(T)    \
  LANEFOLD_NPPS_MALLOC(T); \
  LANEFOLD_NPPS_SET(T);    \
  LANEFOLD_NPPS_ZERO(T);   \
  LANEFOLD_NPPS_COPY(T);
LANEFOLD_NPPS_TYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
LANEFOLD_API void nppsFree(void* memory);

#ifdef __cplusplus
}
#endif
