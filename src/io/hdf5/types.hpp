#pragma once

#include "io/hdf5/library.hpp"
#include "lanefold/base/dtype.hpp"

namespace lanefold::io::hdf5 {

struct ElementType {
  DType dtype;
  /// What the library converts to, so that the result is an array of `dtype`.
  Id in_memory;
};

/// Throws `NotAnArray` for a type that lanefold lacks.
ElementType element_type(const Id& stored);

}  // namespace lanefold::io::hdf5
