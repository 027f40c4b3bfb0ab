#include "lanefold/opencl.hpp"

#include <algorithm>

#include "backends/opencl/backend.hpp"
#include "ir/fail.hpp"
#include "ir/overlap.hpp"
#include "runtime/access.hpp"

namespace lanefold::opencl {
namespace {

using detail::Access;
using detail::fail;

/// Whether the elements lie within `bytes`, if the one at index zero is at `offset`.
bool fits(const AnyArray& array, std::size_t offset, std::size_t bytes) {
  const detail::Region region(nullptr, Access::array(array).layout, itemsize(array.dtype()));
  const auto start = static_cast<std::intptr_t>(offset);
  return start + region.begin >= 0 && start + region.end <= static_cast<std::intptr_t>(bytes);
}

}  // namespace

Stream adopt(_cl_command_queue* queue) {
  const Adopted adopted = device_of_queue(queue);
  return {Access::device(adopted.device), queue};
}

AnyArray view(_cl_mem* buffer, std::size_t offset, DType type, const Shape& shape,
              const std::optional<Strides>& strides, const Device& device) {
  const Borrowed memory = borrow(Access::backend(device), buffer);
  if (offset > memory.bytes ||
      (offset == memory.bytes && shape.end() == std::find(shape.begin(), shape.end(), 0))) {
    fail(ErrorCode::out_of_range, "view: offset ", offset, " is outside a buffer of ", memory.bytes,
         " bytes");
  }
  std::byte* data = memory.start.get() + offset;
  AnyArray array = memory.writable
                       ? AnyArray::borrow(data, type, shape, strides, device, memory.start)
                       : AnyArray::borrow(static_cast<const void*>(data), type, shape, strides,
                                          device, memory.start);
  if (array.size() > 0 && !fits(array, offset, memory.bytes)) {
    fail(ErrorCode::out_of_range, "view: ", type, " of shape ", shape, " with strides ",
         array.strides(), " at offset ", offset, " reaches outside a buffer of ", memory.bytes,
         " bytes");
  }
  return array;
}

Location locate(const AnyArray& array) {
  const Spot spot =
      find(Access::backend(array.device()), array.size() > 0 ? array.data() : nullptr);
  return {static_cast<_cl_mem*>(spot.buffer), spot.offset};
}

}  // namespace lanefold::opencl
