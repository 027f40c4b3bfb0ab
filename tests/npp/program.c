// A program as a user of NPP writes it. With WITH_NVIDIA_HEADERS it knows nothing of lanefold, and
// the argument `cuda` runs it on the GPU.
#ifdef WITH_NVIDIA_HEADERS
#include <cuda_runtime_api.h>
#include <npps.h>
#else
#include <lanefold/npps.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { length = 100000, skipped = 77 };

#define REQUIRE(condition)                                              \
  do {                                                                  \
    if (!(condition)) {                                                 \
      fprintf(stderr, "line %d: not true: %s\n", __LINE__, #condition); \
      exit(EXIT_FAILURE);                                               \
    }                                                                   \
  } while (0)

typedef struct {
  Npp16s a[length];
  Npp16s b[length];
  Npp64s dot;
  Npp64f average_error;
  Npp32f crossings;
  Npp16s largest;
  int index;
} Work;

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static size_t buffer_size(NppStreamContext context) {
  size_t sizes[4];
  REQUIRE(nppsDotProdGetBufferSize_16s64s_Ctx(length, &sizes[0], context) == NPP_SUCCESS);
  REQUIRE(nppsAverageErrorGetBufferSize_16s_Ctx(length, &sizes[1], context) == NPP_SUCCESS);
  REQUIRE(nppsZeroCrossingGetBufferSize_16s32f_Ctx(length, &sizes[2], context) == NPP_SUCCESS);
  REQUIRE(nppsMaxIndxGetBufferSize_16s_Ctx(length, &sizes[3], context) == NPP_SUCCESS);
  return larger(larger(sizes[0], sizes[1]), larger(sizes[2], sizes[3]));
}

static void measure(Work* w, Npp8u* buffer, NppStreamContext context) {
  REQUIRE(nppsDotProd_16s64s_Ctx(w->a, w->b, length, &w->dot, buffer, context) == NPP_SUCCESS);
  REQUIRE(nppsAverageError_16s_Ctx(w->a, w->b, length, &w->average_error, buffer, context) ==
          NPP_SUCCESS);
  REQUIRE(nppsZeroCrossing_16s32f_Ctx(w->a, length, &w->crossings, nppZCXor, buffer, context) ==
          NPP_SUCCESS);
  REQUIRE(nppsMaxIndx_16s_Ctx(w->a, length, &w->largest, &w->index, buffer, context) ==
          NPP_SUCCESS);
  REQUIRE(nppsMax_16s_Ctx(w->a, 0, &w->largest, buffer, context) == NPP_SIZE_ERROR);
  REQUIRE(nppsMax_16s_Ctx(NULL, length, &w->largest, buffer, context) == NPP_NULL_POINTER_ERROR);
  REQUIRE(nppsZeroCrossing_16s32f_Ctx(w->a, length, &w->crossings, (NppsZCType)9, buffer,
                                      context) == NPP_ZC_MODE_NOT_SUPPORTED_ERROR);
}

/// The sum of two signals goes after them.
static void fill_and_add(Npp32f* signals, Npp8u* buffer, NppStreamContext context) {
  const size_t n = length;
  REQUIRE(nppsSet_32f_Ctx(2.5F, signals, n, context) == NPP_SUCCESS);
  REQUIRE(nppsZero_32f_Ctx(signals, 10, context) == NPP_SUCCESS);
  REQUIRE(nppsCopy_32f_Ctx(signals, signals + n, n, context) == NPP_SUCCESS);
  REQUIRE(nppsSum_32f_Ctx(signals, 2 * n, signals + 2 * n, buffer, context) == NPP_SUCCESS);
}

static void measure_on_cpu(Work* work) {
  const NppStreamContext context = {.nCudaDeviceId = -1};
  Npp8u* buffer = malloc(buffer_size(context));
  measure(work, buffer, context);
  static Npp32f signals[2 * length + 1];
  fill_and_add(signals, buffer, context);
  REQUIRE(signals[2 * length] == 5 * (length - 10));
  free(buffer);
}

#ifdef WITH_NVIDIA_HEADERS
static void measure_on_gpu(Work* work) {
  NppStreamContext context = {.nCudaDeviceId = 0};
  void* copy = NULL;
  void* buffer = NULL;
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    puts("Skipped: there is no CUDA device");
    exit(skipped);
  }
  REQUIRE(!cudaStreamCreateWithFlags(&context.hStream, cudaStreamNonBlocking));
  REQUIRE(!cudaMalloc(&copy, sizeof *work));
  REQUIRE((buffer = nppsMalloc_8u(buffer_size(context))) != NULL);
  REQUIRE(!cudaMemcpyAsync(copy, work, sizeof *work, cudaMemcpyHostToDevice, context.hStream));
  measure(copy, buffer, context);
  REQUIRE(!cudaMemcpyAsync(work, copy, sizeof *work, cudaMemcpyDeviceToHost, context.hStream));
  REQUIRE(!cudaStreamSynchronize(context.hStream));
  Npp32f* signals = nppsMalloc_32f(2 * length + 1);
  Npp32f total = 0;
  fill_and_add(signals, buffer, context);
  REQUIRE(!cudaMemcpyAsync(&total, signals + 2 * length, sizeof total, cudaMemcpyDeviceToHost, context.hStream));
  REQUIRE(!cudaStreamSynchronize(context.hStream) && total == 5 * (length - 10));
  nppsFree(signals);
  nppsFree(buffer);
  REQUIRE(nppsMalloc_64fc((size_t)1 << 60) == NULL && nppsMalloc_8u((size_t)1 << 60) == NULL);
  REQUIRE(!cudaFree(copy) && !cudaStreamDestroy(context.hStream));
}
#endif

static void verify(const Work* work) {
  Npp64s dot = 0;
  Npp64s errors = 0;
  int crossings = 0;
  int index = 0;
  for (int i = 0; i < length; ++i) {
    dot += work->a[i] * work->b[i];
    errors += abs(work->a[i] - work->b[i]);
    crossings += i > 0 && (work->a[i - 1] < 0) != (work->a[i] < 0);
    if (work->a[i] > work->a[index]) index = i;
  }
  REQUIRE(work->dot == dot);
  REQUIRE(work->average_error == (double)errors / length);
  REQUIRE(work->crossings == crossings);
  REQUIRE(work->index == index && work->largest == work->a[index]);
}

int main(int argc, char** argv) {
  static Work work;
  const char* device = argc > 1 ? argv[1] : "cpu";
  void (*measure_on_device)(Work*) = strcmp(device, "cpu") == 0 ? measure_on_cpu : NULL;
#ifdef WITH_NVIDIA_HEADERS
  if (strcmp(device, "cuda") == 0) measure_on_device = measure_on_gpu;
#endif
  REQUIRE(measure_on_device != NULL);
  for (int i = 0; i < length; ++i) {
    work.a[i] = (Npp16s)(rand() % 65536 - 32768);
    work.b[i] = (Npp16s)(rand() % 65536 - 32768);
  }
  measure_on_device(&work);
  verify(&work);
  printf("The results on %s are right.\n", device);
  return EXIT_SUCCESS;
}
