// Sharing queues and buffers with your own OpenCL code.
#pragma once

#include <cstddef>
#include <optional>

#include "lanefold/array.hpp"
#include "lanefold/stream.hpp"

// What `cl_command_queue` and `cl_mem` point to.
struct _cl_command_queue;
struct _cl_mem;

namespace lanefold::opencl {

/// A stream that runs on `queue`, which must be in order. Its `device()` stands for the queue's
/// device within the queue's context: arrays on it are buffers of that context, and do not mix with
/// those of another. The stream holds the queue. The context is released with the device's last
/// stream, array and plan; only `adopt` and `view` take the device after that.
LANEFOLD_API Stream adopt(_cl_command_queue* queue);

/// The elements of `buffer`, a buffer of the device's context, with the one at index zero `offset`
/// bytes in. Without strides it is row-major. Throws if any element lies outside the buffer. The
/// view holds the buffer, and is read-only if that is.
LANEFOLD_API AnyArray view(_cl_mem* buffer, std::size_t offset, DType type, const Shape& shape,
                           const std::optional<Strides>& strides, const Device& device);

template <Element T>
View<T> view(_cl_mem* buffer, std::size_t offset, const Shape& shape, const Device& device) {
  return View<T>(view(buffer, offset, dtype_of<T>, shape, {}, device));
}

template <Element T>
View<T> view(_cl_mem* buffer, std::size_t offset, const Shape& shape, const Strides& strides,
             const Device& device) {
  return View<T>(view(buffer, offset, dtype_of<T>, shape, strides, device));
}

/// Where an array's element at index zero is. The buffer is valid while the array lives.
struct Location {
  _cl_mem* buffer;     ///< never a sub-buffer; null if the array is empty
  std::size_t offset;  ///< in bytes
};

/// Throws unless the array is on an OpenCL device. Call `Stream::acquire` before you touch an owned
/// array's buffer.
LANEFOLD_API Location locate(const AnyArray& array);

}  // namespace lanefold::opencl
