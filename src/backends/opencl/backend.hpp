#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "backends/opencl/memory.hpp"
#include "planner/found_device.hpp"

namespace lanefold::opencl {

/// The devices that can keep the library's rules, GPUs first, and after them the others. Throws,
/// with the reason, if no driver lists any.
const std::vector<detail::FoundDevice>& devices();

/// The back end for the device and the context of a `cl_command_queue`, in service for as long as
/// `lease` is held.
struct Adopted {
  detail::Backend* device;
  std::shared_ptr<detail::Lease> lease;
};
Adopted device_of_queue(void* queue);

/// A user's `cl_mem`, which has addresses for as long as `start` is held.
struct Borrowed {
  std::shared_ptr<std::byte> start;
  std::size_t bytes;
  bool writable;
};

/// Both throw unless `device` is one of this back end's.
Borrowed borrow(detail::Backend& device, void* buffer);
Spot find(detail::Backend& device, const void* address);

}  // namespace lanefold::opencl
