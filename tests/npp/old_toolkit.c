// Stands in for one library of CUDA 12.3.
#ifdef HIDDEN
#pragma GCC visibility push(hidden)
#else
#pragma GCC visibility push(default)
#endif

#if defined(AS_cudart)
int cudaRuntimeGetVersion(int* version) {
  *version = 12030;
  return 0;
}
#elif defined(AS_nppc)
const int* nppGetLibVersion(void) {
  static const int version[] = {12, 2, 3};
  return version;
}
#else
int nppsSumGetBufferSize_32f_Ctx(int n, int* bytes) {
  *bytes = 100 * n;
  return 0;
}
int nppsSum_32f_Ctx(void) { return 0; }
#endif
