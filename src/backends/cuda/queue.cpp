#include "backends/cuda/queue.hpp"

#include "ir/counters.hpp"
#include "lanefold/base/error.hpp"

namespace lanefold::cuda {
namespace {

using detail::Counter;

constexpr unsigned without_timing = 0x2;
constexpr std::uintptr_t per_thread_stream = 0x2;

class EventFence final : public detail::Fence {
 public:
  explicit EventFence(const Gpu& gpu) : gpu_(gpu) {
    check(ContextScope(gpu.context())->cuEventCreate(&event_, without_timing), "making an event");
  }
  ~EventFence() override {
    if (!is_inherited()) driver().cuEventDestroy(event_);
  }
  EventFence(const EventFence&) = delete;
  EventFence& operator=(const EventFence&) = delete;

  [[nodiscard]] Handle event() const { return event_; }

  [[nodiscard]] bool done() const override {
    const Status status = ContextScope(gpu_.context())->cuEventQuery(event_);
    if (status != not_ready) check(status, "running earlier work");
    return status == 0;
  }

  void synchronize() const override {
    count(Counter::waits);
    check(ContextScope(gpu_.context())->cuEventSynchronize(event_), "running earlier work");
  }

 private:
  const Gpu& gpu_;
  Handle event_ = nullptr;
};

}  // namespace

StreamQueue::StreamQueue(Gpu& gpu) : gpu_(gpu) {
  check(ContextScope(gpu.context())->cuStreamCreate(&stream_, 0), "making a stream");
}

StreamQueue::~StreamQueue() {
  if (ticket_ != nullptr) gpu_.deallocate(ticket_, detail::Memory::device);
  if (owned_ && !is_inherited()) driver().cuStreamDestroy(stream_);
}

void StreamQueue::copy(void* target, const void* source, std::size_t bytes) {
  if (bytes == 0) return;
  const ContextScope api(gpu_.context());
  check(api->cuMemcpyAsync(target, source, bytes, stream_), "copying");
  if (gpu_.is_pageable(target) || gpu_.is_pageable(source)) synchronize();
}

void StreamQueue::synchronize() {
  count(Counter::waits);
  check(ContextScope(gpu_.context())->cuStreamSynchronize(stream_), "running earlier work");
}

std::shared_ptr<detail::Fence> StreamQueue::record() {
  const ContextScope api(gpu_.context());
  auto fence = std::make_shared<EventFence>(gpu_);
  check(api->cuEventRecord(fence->event(), stream_), "recording an event");
  return fence;
}

void StreamQueue::wait(const detail::Fence& fence) {
  const auto* own = dynamic_cast<const EventFence*>(&fence);
  if (own == nullptr) return fence.synchronize();
  check(ContextScope(gpu_.context())->cuStreamWaitEvent(stream_, own->event(), 0),
        "ordering streams");
}

bool StreamQueue::is_capturing() const {
  int state = 0;
  check(ContextScope(gpu_.context())->cuStreamIsCapturing(stream_, &state),
        "asking about a stream");
  return state != 0;
}

bool StreamQueue::varies_by_thread() const {
  return reinterpret_cast<std::uintptr_t>(stream_) == per_thread_stream;
}

Handle StreamQueue::ticket() {
  if (ticket_ != nullptr || varies_by_thread()) return ticket_;
  const std::lock_guard lock(mutex_);
  if (ticket_ != nullptr) return ticket_;
  const ContextScope api(gpu_.context());
  Handle counter = nullptr;
  count(Counter::allocations);
  check(api->cuMemAlloc(&counter, sizeof(unsigned)), "allocating memory");
  check(api->cuMemsetD32Async(counter, 0, 1, stream_), "clearing a counter");
  return ticket_ = counter;
}

}  // namespace lanefold::cuda
