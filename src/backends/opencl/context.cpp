#include "backends/opencl/context.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "backends/opencl/backend.hpp"
#include "backends/opencl/batch_kernel.hpp"
#include "backends/opencl/compiler.hpp"
#include "backends/opencl/grid.hpp"
#include "backends/opencl/pass_kernel.hpp"
#include "backends/opencl/queue.hpp"
#include "ir/fail.hpp"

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

std::vector<Context*> own_contexts() {
  std::vector<Context*> own;
  for (const detail::FoundDevice& found : devices()) {
    if (found.backend != nullptr) own.push_back(static_cast<Context*>(found.backend));
  }
  return own;
}

}  // namespace

Session::~Session() {
  default_stream.reset();
  if (is_inherited()) return;
  functions.for_each([](Function& function) {
    const std::lock_guard lock(function.mutex);
    function.loaded = false;
    function.kernel.reset();
    function.uploads.clear();
  });
}

Context::Context(int index, Hardware hardware, Handle adopted)
    : index_(index),
      hardware_(std::move(hardware)),
      adopted_(adopted != nullptr),
      context_(adopted) {
  name = join("opencl:", index);
}

std::string Context::description() const {
  return join(hardware_.model, ", ", hardware_.memory_bytes >> 20, " MiB");
}

detail::IdleLimits Context::idle_limits() const {
  return hardware_.is_gpu ? detail::IdleLimits::of_gpu(hardware_.memory_bytes)
                          : detail::IdleLimits::of_host(hardware_.memory_bytes);
}

Handle Context::handle() {
  api();  // throws after a fork
  if (context_ == nullptr) open();
  return context_;
}

std::shared_ptr<Session> Context::open() {
  const Api& cl = api();
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Session> current = session_.lock()) return current;
  if (adopted_) check(cl.clRetainContext(context_), "holding a context");
  auto begun = std::make_shared<Session>(
      Owned(adopted_ ? context_.load() : new_context(), {&Api::clReleaseContext}));
  begun->service_queue = Owned(new_queue(begun->context.get()), {&Api::clReleaseCommandQueue});
  context_ = begun->context.get();
  session_ = begun;
  if (!adopted_) own_session_ = begun;
  return begun;
}

std::shared_ptr<Session> Context::session() {
  if (!adopted_) return open();
  api();  // throws after a fork
  const std::lock_guard lock(mutex_);
  if (std::shared_ptr<Session> current = session_.lock()) return current;
  fail(ErrorCode::unavailable, name,
       " was released with its last stream and array; keep the stream that opencl::adopt gives");
}

Handle Context::new_context() const {
  const std::array<std::intptr_t, 3> properties{
      context_platform, reinterpret_cast<std::intptr_t>(hardware_.platform), 0};
  Status status = 0;
  Handle made =
      api().clCreateContext(properties.data(), 1, &hardware_.device, nullptr, nullptr, &status);
  check(status, "starting the device");
  return made;
}

Handle Context::new_queue(Handle context) const {
  Status status = 0;
  Handle queue = api().clCreateCommandQueue(context, hardware_.device, 0, &status);
  check(status, "making a queue");
  return queue;
}

bool Context::can_address(const void* address) const {
  return addresses_.find(address).buffer != nullptr;
}

void* Context::allocate(std::size_t bytes, Memory memory) {
  const Api& cl = api();
  if (bytes > hardware_.largest_buffer) return nullptr;
  const Flags flags = memory == Memory::pinned ? read_write | in_host_memory : read_write;
  const std::shared_ptr<Session> held = session();
  Handle service_queue = held->service_queue.get();
  Status status = 0;
  Handle made = cl.clCreateBuffer(held->context.get(), flags, bytes, nullptr, &status);
  Owned buffer(made, {&Api::clReleaseMemObject});
  // Drivers find the memory at its first use, which would be too late to make room.
  if (status == 0 && memory == Memory::device) {
    status = cl.clEnqueueMigrateMemObjects(service_queue, 1, &made, content_undefined, 0, nullptr,
                                           nullptr);
    if (status == 0) status = cl.clFinish(service_queue);
  }
  if (is_out_of_memory(status)) return nullptr;
  check(status, "allocating memory");
  return memory == Memory::device ? addresses_.add(made)
                                  : pinned_.add(service_queue, std::move(buffer), bytes);
}

void Context::deallocate(void* address, Memory memory) noexcept {
  try {
    if (memory == Memory::device) return addresses_.remove(address);
    pinned_.remove(session()->service_queue.get(), address);
  } catch (const Error&) {
    // After a fork the memory is not this process's to free, and a failed device has lost it.
  }
}

std::unique_ptr<detail::Queue> Context::create_queue() {
  return std::make_unique<CommandQueue>(*this, new_queue(session()->context.get()));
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

detail::CostModel Context::cost_model() const { return opencl::cost_model(hardware_); }

std::unique_ptr<detail::Kernel> Context::prepare_batch(std::span<const detail::Pass> passes) {
  return make_batch_kernel(*this, passes);
}

std::unique_ptr<detail::Kernel> Context::prepare(const detail::Pass& pass) {
  return make_pass_kernel(*this, pass);
}

std::shared_ptr<Function> Context::function(const std::string& source) {
  const std::shared_ptr<Session> held = session();
  std::shared_ptr<Function> function =
      held->functions.find(source, [] { return std::make_shared<Function>(); });
  const std::lock_guard lock(function->mutex);
  if (!function->loaded) function->kernel = load_kernel(held->context.get(), hardware_, source);
  function->loaded = true;
  return function;
}

const std::vector<detail::FoundDevice>& devices() {
  api();  // throws after a fork, also when the list is already made
  static const auto* const all = [] {
    std::vector<Hardware> hardware = find_hardware();
    std::ranges::stable_partition(hardware,
                                  [](const Hardware& each) { return each.problem.empty(); });
    auto* found = new std::vector<detail::FoundDevice>;
    for (const Hardware& each : hardware) {
      const auto index = static_cast<int>(found->size());
      found->push_back({each.problem.empty() ? new Context(index, each) : nullptr, each.problem});
    }
    return found;
  }();
  return *all;
}

Adopted device_of_queue(void* queue) {
  Hardware hardware(about_queue(queue, Info::queue_device));
  if (!hardware.problem.empty()) fail(ErrorCode::unavailable, hardware.problem);
  const std::vector<Context*> own = own_contexts();
  for (Context* context : own) {
    if (context->owns_queue(queue)) return {context, nullptr};
  }

  static std::mutex mutex;
  static auto* const known = new std::map<std::pair<Handle, Handle>, Context*>;
  const std::lock_guard lock(mutex);
  Handle theirs = about_queue(queue, Info::queue_context);
  Context*& adopted = (*known)[{theirs, hardware.device}];
  if (adopted == nullptr) {
    // A part of a partitioned device is not in the list, and has the number after the last.
    const auto same = std::find_if(own.begin(), own.end(), [&hardware](const Context* context) {
      return context->hardware().device == hardware.device;
    });
    adopted = new Context(static_cast<int>(same - own.begin()), std::move(hardware), theirs);
    adopted->name += join(" in adopted context ", known->size() - 1);
  }
  return {adopted, adopted->open()};
}

}  // namespace lanefold::opencl
