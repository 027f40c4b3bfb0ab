#include "runtime/buffer.hpp"

#include <algorithm>

#include "ir/counters.hpp"
#include "ir/fail.hpp"

namespace lanefold::detail {

std::unique_ptr<Buffer> Buffer::allocate(Backend& backend, std::size_t bytes, Memory memory) {
  count(Counter::allocations);
  auto* data = static_cast<std::byte*>(backend.allocate(bytes, memory));
  if (data == nullptr) return nullptr;
  try {
    return std::make_unique<Buffer>(backend, data, bytes, memory);
  } catch (const std::bad_alloc&) {
    backend.deallocate(data, memory);
    throw;
  }
}

void Buffer::begin_use(const std::shared_ptr<Timeline>& timeline, bool writes) {
  if (backend_.is_inherited()) {
    fail(ErrorCode::unavailable, "memory of ", backend_.name,
         " cannot be used in a process forked after the device was started");
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(uses_, [](const Use& use) { return use.timeline->is_closed(); });
  const auto elsewhere = [&timeline](const Use& use) { return use.timeline != timeline; };
  const bool crosses = std::any_of(uses_.begin(), uses_.end(), elsewhere);
  // What is captured runs later, in an order that is the caller's business.
  if ((crosses || shared_) && timeline->queue().is_capturing()) return;
  shared_ = shared_ || crosses || timeline->queue().varies_by_thread();

  // A stream that is among the users has waited for the last write already.
  const bool has_waited =
      crosses && !timeline->queue().varies_by_thread() && !std::ranges::all_of(uses_, elsewhere);
  for (Use& use : uses_) {
    if (!elsewhere(use) || !(writes || (use.writes && !has_waited))) continue;
    if (!use.fence) use.fence = use.timeline->record();
    if (use.fence) timeline->queue().wait(*use.fence);
    if (use.writes) timeline->faults()->follow(use.timeline->faults());
  }
  std::erase_if(uses_, [&](const Use& use) { return writes || (!elsewhere(use) && !use.writes); });
  if (timeline->backend().is_host()) return;
  timeline->note_use();
  uses_.push_back({timeline, writes, nullptr});
}

void Buffer::end_use(Timeline& timeline, bool writes, std::shared_ptr<Fence>& end) {
  const std::lock_guard lock(mutex_);
  if (!shared_ || (!end && timeline.queue().is_capturing())) return;
  if (!end) end = timeline.record();
  for (Use& use : uses_) {
    if (use.timeline.get() == &timeline && use.writes == writes) use.fence = end;
  }
}

}  // namespace lanefold::detail
