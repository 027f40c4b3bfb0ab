#include "backends/opencl/queue.hpp"

#include "ir/counters.hpp"
#include "ir/fail.hpp"

namespace lanefold::opencl {
namespace {

using detail::Counter;

struct EventFence final : detail::Fence {
  EventFence(const Context& of, Owned taken) : context(of), event(std::move(taken)) {}

  [[nodiscard]] bool done() const override {
    // Positive while it is pending, and then a status.
    const auto state =
        ask<Status>(api().clGetEventInfo, event.get(), Info::event_command_execution_status);
    if (state < 0) check(state, "running earlier work");
    return state == 0;
  }

  void synchronize() const override {
    count(Counter::waits);
    Handle awaited = event.get();
    check(api().clWaitForEvents(1, &awaited), "running earlier work");
  }

  const Context& context;
  Owned event;
};

}  // namespace

std::shared_ptr<detail::Fence> CommandQueue::enqueue_copy(void* target, const void* source,
                                                          std::size_t bytes) {
  if (bytes == 0) return nullptr;
  const Api& cl = api();
  const Spot to = context_.addresses().find(target);
  const Spot from = context_.addresses().find(source);
  const bool uploads = to.buffer != nullptr;
  if (!uploads && from.buffer == nullptr)
    detail::fail(ErrorCode::device_mismatch, "copy: neither side is live memory of ",
                 context_.name);
  if (uploads && from.buffer != nullptr) {
    check(cl.clEnqueueCopyBuffer(queue_.get(), from.buffer, to.buffer, from.offset, to.offset,
                                 bytes, 0, nullptr, nullptr),
          "copying");
    check(cl.clFlush(queue_.get()), "submitting work");
    return nullptr;
  }
  Handle event = nullptr;
  check(uploads ? cl.clEnqueueWriteBuffer(queue_.get(), to.buffer, 0, to.offset, bytes, source, 0,
                                          nullptr, &event)
                : cl.clEnqueueReadBuffer(queue_.get(), from.buffer, 0, from.offset, bytes, target,
                                         0, nullptr, &event),
        "copying");
  return fence_of(event);
}

void CommandQueue::start_copy(void* target, const void* source, std::size_t bytes) {
  enqueue_copy(target, source, bytes);
}

void CommandQueue::copy(void* target, const void* source, std::size_t bytes) try {
  const std::shared_ptr<detail::Fence> copied = enqueue_copy(target, source, bytes);
  if (copied && !context_.pinned().hold_for(source, copied) &&
      !context_.pinned().hold_for(target, copied))
    copied->synchronize();
} catch (...) {
  // The caller is about to free the host's side.
  api().clFinish(queue_.get());
  throw;
}

void CommandQueue::synchronize() {
  count(Counter::waits);
  check(api().clFinish(queue_.get()), "running earlier work");
}

std::shared_ptr<detail::Fence> CommandQueue::record() {
  Handle event = nullptr;
  check(api().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event), "recording an event");
  return fence_of(event);
}

void CommandQueue::wait(const detail::Fence& fence) {
  const auto* own = dynamic_cast<const EventFence*>(&fence);
  if (own == nullptr || &own->context != &context_) return fence.synchronize();
  Handle event = own->event.get();
  check(api().clEnqueueBarrierWithWaitList(queue_.get(), 1, &event, nullptr), "ordering queues");
}

std::shared_ptr<detail::Fence> CommandQueue::fence_of(Handle event) {
  auto fence = std::make_shared<EventFence>(context_, Owned(event, {&Api::clReleaseEvent}));
  check(api().clFlush(queue_.get()), "submitting work");
  return fence;
}

}  // namespace lanefold::opencl
