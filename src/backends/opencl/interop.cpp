#include "backends/opencl/backend.hpp"
#include "backends/opencl/context.hpp"
#include "ir/fail.hpp"

namespace lanefold::opencl {
namespace {

using detail::fail;

constexpr unsigned buffer_type = 0x10F0;
constexpr Flags write_only = 1 << 1;
constexpr Flags read_only = 1 << 2;

Context& context_of(std::string_view caller, detail::Backend& device) {
  auto* context = dynamic_cast<Context*>(&device);
  if (context == nullptr)
    fail(ErrorCode::device_mismatch, caller, ": ", device.name, " is not an OpenCL device");
  return *context;
}

template <class T>
T about(Handle buffer, Info what) {
  return ask<T>(api().clGetMemObjectInfo, buffer, what);
}

}  // namespace

Borrowed borrow(detail::Backend& device, void* buffer) {
  Context& context = context_of("view", device);
  if (buffer == nullptr) fail(ErrorCode::invalid_argument, "view: the cl_mem is null");
  if (about<unsigned>(buffer, Info::mem_type) != buffer_type)
    fail(ErrorCode::invalid_argument, "view: the cl_mem is not a buffer");
  if (about<Handle>(buffer, Info::mem_context) != context.handle()) {
    fail(ErrorCode::device_mismatch, "view: the cl_mem is not of the context of ", device.name,
         "; use the device of a stream from opencl::adopt");
  }
  const auto flags = about<Flags>(buffer, Info::mem_flags);
  if ((flags & write_only) != 0)
    fail(ErrorCode::invalid_argument, "view: kernels cannot read a CL_MEM_WRITE_ONLY buffer");

  // The buffer keeps its context alive, also if the device had released that.
  const std::shared_ptr<Session> session = context.open();
  // A sub-buffer is a part of its parent's addresses, so that overlaps are seen.
  Handle parent = about<Handle>(buffer, Info::mem_associated_memobject);
  std::byte* start = context.addresses().add(parent != nullptr ? parent : buffer);
  if (start == nullptr) fail(ErrorCode::out_of_memory, "view: the process has no addresses left");
  const std::shared_ptr<std::byte> whole(start, [&context, session](std::byte* first) {
    context.deallocate(first, detail::Memory::device);
  });
  return {{whole, start + about<std::size_t>(buffer, Info::mem_offset)},
          about<std::size_t>(buffer, Info::mem_size),
          (flags & read_only) == 0};
}

Spot find(detail::Backend& device, const void* address) {
  return context_of("locate", device).addresses().find(address);
}

}  // namespace lanefold::opencl
