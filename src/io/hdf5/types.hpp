#pragma once

#include <string>
#include <vector>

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

/// What is read as one array: a field of a record, or the whole of any other element.
struct Field {
  [[nodiscard]] ElementType type() const;

  std::vector<std::string> path;  ///< the names that lead to it
  Id stored;
};

std::vector<Field> fields_of(const Id& stored);

}  // namespace lanefold::io::hdf5
