// Linked into the program itself. A CUDA runtime that is linked statically hides its symbols, so
// only from there can it be asked for its version.
extern "C" {

__attribute__((weak)) int cudaRuntimeGetVersion(int* version);

/// Null if the program has no CUDA runtime.
__attribute__((visibility("default"))) int (*lanefold_npps_runtime_version)(int*) =
    cudaRuntimeGetVersion;
}
