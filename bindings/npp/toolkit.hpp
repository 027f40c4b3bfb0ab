#pragma once

namespace lanefold::npp {

/// Whether the program shows signs of NVIDIA's headers from before CUDA 12.4, which declare the
/// same names with `int` lengths and sizes. A linker cannot tell such calls from those of `size_t`.
bool has_int_lengths();

}  // namespace lanefold::npp
