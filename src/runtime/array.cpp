#include "lanefold/array.hpp"

#include "ir/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/stream_state.hpp"

namespace lanefold {
namespace {

using detail::Access;
using detail::fail;
using detail::Layout;

AnyArray array_of(detail::Ref node) { return AnyArray(AnyExpr(std::move(node))); }

AnyArray view_of(const AnyArray& array, const Layout& layout) {
  return array_of(detail::make_view(Access::node(array), layout, array.is_writable()));
}

void check_strides(const Layout& layout, std::int64_t item) {
  if (layout.strides.rank() != layout.shape.rank()) {
    fail(ErrorCode::shape, "view: strides ", layout.strides, " do not fit shape ", layout.shape);
  }
  double reach = 0;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    reach += std::abs(static_cast<double>(layout.strides[axis])) *
             static_cast<double>(layout.shape[axis]);
  }
  if (reach * static_cast<double>(item) > 0x1p61) {
    fail(ErrorCode::shape, "view: strides ", layout.strides, " reach past any memory");
  }
}

AnyArray borrow_memory(void* data, bool writable, DType type, const Shape& shape,
                       const std::optional<Strides>& strides, const Device& device,
                       std::shared_ptr<const void> owner) {
  const auto item = static_cast<std::int64_t>(itemsize(type));
  detail::check_shape("view", shape, item);
  const Layout layout = strides ? Layout{shape, *strides} : Layout::row_major(shape);
  if (strides) check_strides(layout, item);
  detail::Backend& backend = Access::backend(device);
  if (detail::element_count(shape) > 0) {
    if (data == nullptr)
      fail(ErrorCode::invalid_argument, "view: a null pointer with shape ", shape);
    // The internal types are made of 64-bit words.
    const std::size_t alignment = std::min<std::size_t>(itemsize(detail::part_of(type)), 8);
    if ((reinterpret_cast<std::uintptr_t>(data) & (alignment - 1)) != 0) {
      fail(ErrorCode::invalid_argument, "view: ", type, " must be aligned to ", alignment,
           " bytes");
    }
    if (!backend.can_address(data)) {
      fail(ErrorCode::device_mismatch, "view: the pointer is not to memory that ", backend.name,
           " can use");
    }
  }
  return array_of(
      detail::make_array(&backend, type, data, layout, writable, nullptr, std::move(owner)));
}

/// Waits for the work that any stream has pending on an owned array.
void settle(const AnyArray& array) {
  if (Access::array(array).buffer != nullptr) default_stream(Device()).acquire(array);
}

/// Throws unless the host may touch the array, and waits for copies to and from pinned memory.
void hand_to_host(const AnyArray& array) {
  if (array.device() != Device()) detail::refuse_host_access(array.device());
  settle(array);
}

}  // namespace

AnyArray::AnyArray(const Device& device, DType type, const Shape& shape)
    : AnyExpr(Access::state(default_stream(device)).new_array(type, shape)) {}

AnyArray::AnyArray(const AnyExpr& expr) : AnyExpr(expr) {
  if (Access::node(expr)->prim != detail::Prim::array) {
    fail(ErrorCode::invalid_argument, "the expression is not an array; eval it first");
  }
}

AnyArray AnyArray::borrow(void* data, DType type, const Shape& shape,
                          const std::optional<Strides>& strides, const Device& device,
                          std::shared_ptr<const void> owner) {
  return borrow_memory(data, true, type, shape, strides, device, std::move(owner));
}

AnyArray AnyArray::borrow(const void* data, DType type, const Shape& shape,
                          const std::optional<Strides>& strides, const Device& device,
                          std::shared_ptr<const void> owner) {
  return borrow_memory(const_cast<void*>(data), false, type, shape, strides, device,
                       std::move(owner));
}

void* AnyArray::data() const { return Access::array(*this).data; }
const Strides& AnyArray::strides() const { return Access::array(*this).layout.strides; }
bool AnyArray::is_writable() const { return Access::array(*this).writable; }
bool AnyArray::is_contiguous() const { return Access::array(*this).layout.is_contiguous(); }

Number AnyArray::item() const {
  if (size() != 1) fail(ErrorCode::shape, "item: shape ", shape(), " is not one element");
  const AnyArray host = device() == Device() ? *this : read(reshape({}));
  hand_to_host(host);
  return Number::load(dtype(), host.data());
}

AnyArray AnyArray::slice(int axis, std::optional<std::int64_t> start,
                         std::optional<std::int64_t> stop, std::int64_t step) const {
  return view_of(*this, Access::array(*this).layout.slice(axis, start, stop, step));
}

AnyArray AnyArray::select(int axis, std::int64_t index) const {
  return view_of(*this, Access::array(*this).layout.select(axis, index));
}

AnyArray AnyArray::reshape(const Shape& shape) const {
  return view_of(*this, Access::array(*this).layout.reshape(shape));
}

AnyArray AnyArray::transpose(const std::optional<Dims>& axes) const {
  return view_of(*this, Access::array(*this).layout.transpose(axes));
}

AnyArray AnyArray::broadcast_to(const Shape& shape) const {
  return array_of(detail::make_view(Access::node(*this),
                                    Access::array(*this).layout.broadcast_to(shape), false));
}

void detail::require_writable(const AnyArray& array) {
  if (!array.is_writable()) fail(ErrorCode::invalid_argument, "the array is read-only");
}

void detail::refuse_host_access(const Device& device) {
  fail(ErrorCode::device_mismatch, "the array is on ", device.name(), "; read it first");
}

void* detail::settled_begin(const AnyArray& array) {
  if (!array.is_contiguous()) {
    fail(ErrorCode::shape, "begin: shape ", array.shape(), " with strides ", array.strides(),
         " is not contiguous; eval it first");
  }
  settle(array);
  return array.data();
}

void* detail::host_element(const AnyArray& array, const Dims& index) {
  hand_to_host(array);
  const Layout& layout = Access::array(array).layout;
  bool inside = index.rank() == layout.shape.rank();
  std::int64_t offset = 0;
  for (int axis = 0; inside && axis < index.rank(); ++axis) {
    inside = index[axis] >= 0 && index[axis] < layout.shape[axis];
    if (inside) offset += index[axis] * layout.strides[axis];
  }
  if (!inside) fail(ErrorCode::out_of_range, "index ", index, " is outside shape ", layout.shape);
  return Access::array(array).data + offset * static_cast<std::int64_t>(itemsize(array.dtype()));
}

AnyArray pinned(const Device& device, DType type, const Shape& shape) {
  detail::Backend& backend = Access::backend(device);
  if (backend.is_host()) return {device, type, shape};
  const std::size_t bytes = std::max<std::size_t>(detail::array_bytes(type, shape), 1);
  const std::shared_ptr<detail::Buffer> buffer =
      detail::Buffer::allocate(backend, bytes, detail::Memory::pinned);
  if (!buffer) fail(ErrorCode::out_of_memory, "pinned: there is no room for ", bytes, " bytes");
  return array_of(detail::make_array(&Access::backend(Device()), type, buffer->data(),
                                     Layout::row_major(shape), true, buffer.get(),
                                     detail::with_lease(backend, buffer)));
}

}  // namespace lanefold
