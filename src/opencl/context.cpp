#include "opencl/context.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "opencl/backend.hpp"
#include "opencl/compiler.hpp"
#include "opencl/pass_kernel.hpp"
#include "opencl/queue.hpp"

namespace lanefold::opencl {
namespace {

using detail::fail;
using detail::join;
using detail::Memory;

constexpr std::intptr_t context_platform = 0x1084;
constexpr Flags read_write = 1 << 0;
constexpr Flags in_host_memory = 1 << 4;
constexpr Flags content_undefined = 1 << 1;
constexpr Flags out_of_order = 1 << 0;

Handle about_queue(Handle queue, Info what) {
  if (queue == nullptr) fail(ErrorCode::invalid_argument, "the cl_command_queue is null");
  return ask<Handle>(api().clGetCommandQueueInfo, queue, what);
}

const std::vector<Context*>& own_contexts() {
  api();  // throws after a fork, also when the list is already made
  static const auto* const all = [] {
    std::vector<Context*> found;
    std::string problems;
    for (const Hardware& hardware : find_hardware()) {
      if (hardware.problem.empty()) {
        found.push_back(new Context(static_cast<int>(found.size()), hardware));
      } else {
        problems += join(problems.empty() ? "" : "; ", hardware.problem);
      }
    }
    if (found.empty()) fail(ErrorCode::unavailable, problems);
    return new std::vector(found);
  }();
  return *all;
}

}  // namespace

Context::Context(int index, Hardware hardware, Handle adopted)
    : index_(index), hardware_(std::move(hardware)), context_(adopted) {
  name = join("opencl:", index);
  if (adopted != nullptr) check(api().clRetainContext(adopted), "holding a context");
}

std::string Context::description() const {
  return join(hardware_.model, ", ", hardware_.memory_bytes >> 20, " MiB");
}

Handle Context::handle() {
  const Api& cl = api();
  if (context_ != nullptr) return context_;
  const std::lock_guard lock(mutex_);
  if (context_ != nullptr) return context_;
  const std::array<std::intptr_t, 3> properties{
      context_platform, reinterpret_cast<std::intptr_t>(hardware_.platform), 0};
  Status status = 0;
  Handle made =
      cl.clCreateContext(properties.data(), 1, &hardware_.device, nullptr, nullptr, &status);
  check(status, "starting the device");
  return context_ = made;
}

Handle Context::new_queue() {
  Status status = 0;
  Handle queue = api().clCreateCommandQueue(handle(), hardware_.device, 0, &status);
  check(status, "making a queue");
  return queue;
}

Handle Context::service_queue() {
  api();  // throws after a fork
  std::call_once(service_made_, [this] { service_ = new_queue(); });
  return service_;
}

bool Context::can_address(const void* address) const {
  return addresses_.find(address).buffer != nullptr;
}

void* Context::allocate(std::size_t bytes, Memory memory) {
  const Api& cl = api();
  if (bytes > hardware_.largest_buffer) return nullptr;
  const Flags flags = memory == Memory::pinned ? read_write | in_host_memory : read_write;
  Status status = 0;
  Handle made = cl.clCreateBuffer(handle(), flags, bytes, nullptr, &status);
  Owned buffer(made, {&Api::clReleaseMemObject});
  // Drivers find the memory at its first use, which would be too late to make room.
  if (status == 0 && memory == Memory::device) {
    status = cl.clEnqueueMigrateMemObjects(service_queue(), 1, &made, content_undefined, 0, nullptr,
                                           nullptr);
    if (status == 0) status = cl.clFinish(service_queue());
  }
  if (is_out_of_memory(status)) return nullptr;
  check(status, "allocating memory");
  return memory == Memory::device ? addresses_.add(made)
                                  : pinned_.add(service_queue(), std::move(buffer), bytes);
}

void Context::deallocate(void* address, Memory memory) noexcept {
  try {
    Handle queue = service_queue();
    memory == Memory::device ? addresses_.remove(address) : pinned_.remove(queue, address);
  } catch (const Error&) {
    // After a fork the memory is not this process's to free, and a failed device has lost it.
  }
}

std::unique_ptr<detail::Queue> Context::create_queue() {
  return std::make_unique<CommandQueue>(*this, new_queue());
}

bool Context::owns_queue(Handle queue) const {
  return about_queue(queue, Info::queue_context) == context_ &&
         about_queue(queue, Info::queue_device) == hardware_.device;
}

std::unique_ptr<detail::Queue> Context::adopt_queue(void* native) {
  if (!owns_queue(native)) {
    fail(ErrorCode::device_mismatch, "the cl_command_queue is not of the context and device of ",
         name, "; opencl::adopt takes any");
  }
  if ((ask<Flags>(api().clGetCommandQueueInfo, native, Info::queue_properties) & out_of_order) != 0)
    fail(ErrorCode::invalid_argument, "the cl_command_queue runs commands out of order");
  check(api().clRetainCommandQueue(native), "holding a queue");
  return std::make_unique<CommandQueue>(*this, native);
}

std::unique_ptr<detail::Kernel> Context::prepare(const detail::Pass& pass) {
  return make_pass_kernel(*this, pass);
}

Function& Context::function(const std::string& source) {
  Handle context = handle();
  std::unique_lock all(mutex_);
  Function& function = functions_[source];
  all.unlock();
  const std::lock_guard one(function.mutex);
  if (function.kernel == nullptr) function.kernel = load_kernel(context, hardware_, source);
  return function;
}

std::vector<detail::Backend*> devices() { return {own_contexts().begin(), own_contexts().end()}; }

detail::Backend& device_of_queue(void* queue) {
  Hardware hardware(about_queue(queue, Info::queue_device));
  if (!hardware.problem.empty()) fail(ErrorCode::unavailable, hardware.problem);

  static std::mutex mutex;
  static auto* const known = new std::vector(own_contexts());
  const std::lock_guard lock(mutex);
  for (Context* context : *known) {
    if (context->owns_queue(queue)) return *context;
  }
  // A part of a partitioned device is not in the list, and has the number after the last.
  const std::vector<Context*>& own = own_contexts();
  const auto same = std::find_if(own.begin(), own.end(), [&hardware](const Context* context) {
    return context->hardware().device == hardware.device;
  });
  auto* adopted = new Context(static_cast<int>(same - own.begin()), std::move(hardware),
                              about_queue(queue, Info::queue_context));
  adopted->name += join(" in adopted context ", known->size() - own.size());
  return *known->emplace_back(adopted);
}

}  // namespace lanefold::opencl
