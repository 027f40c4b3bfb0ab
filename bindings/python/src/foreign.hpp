// Memory that another library lends by its address, however the address was learnt.
#pragma once

#include <memory>
#include <optional>

#include "values.hpp"

namespace lanefold::python {

struct ForeignArray {
  void* data;
  DType type;
  Shape shape;
  std::optional<Strides> strides;  ///< in bytes; none if it is row-major
  Device device;
  Owner owner;
  bool writable;
  /// On a GPU, the array is ready on this library's current stream, and on `stream` if it has one.
  Libraries library;
  std::optional<HeldStream> stream{};
  std::shared_ptr<const TensorLoan> tensor{};  ///< of PyTorch's
};

/// A view of the memory. If that is unaligned, or its strides are not whole elements, the array is
/// a read-only copy that each evaluation brings up to date.
PyArray borrow_foreign(const ForeignArray& lent);

Device cuda_device(int number);

/// From strides in elements.
Strides in_bytes(Strides strides, DType type);

/// Of an object with `__cuda_array_interface__`.
PyArray import_cuda_array(nb::handle object);

}  // namespace lanefold::python
