// Products in vectors. Their description scales or widens at every factor, which the compiler
// leaves scalar. These kernels multiply plainly, and call it only where that would not be right.
#pragma once

#include "backends/cpu/fold/column_kernels.hpp"

namespace lanefold::cpu {

/// Replaces some of the kernels if the fold is a product.
ColumnKernels with_vector_products(ColumnKernels kernels, const detail::Fold& fold, DType term);

}  // namespace lanefold::cpu
