// PyTorch's tensors, taken and made without DLPack, which costs more than a small kernel.
#pragma once

#include <optional>

#include "values.hpp"

namespace lanefold::python {

/// Nothing unless the object is a plain tensor or a `Parameter`, on the CPU or on CUDA, that is
/// read as it lies. DLPack takes, or refuses, the others.
std::optional<PyArray> import_plain_tensor(nb::handle object);

}  // namespace lanefold::python
