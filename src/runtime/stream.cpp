#include <list>

#include "ir/fail.hpp"
#include "ir/per_thread.hpp"
#include "runtime/access.hpp"
#include "runtime/stream_state.hpp"

namespace lanefold {

using detail::Access;

namespace detail {

StreamState::StreamState(Backend& device, std::shared_ptr<Lease> held, std::unique_ptr<Queue> queue)
    : backend(device),
      lease(std::move(held)),
      timeline(std::make_shared<Timeline>(device, std::move(queue))),
      workspace(std::make_shared<Pool>(device, Memory::device)),
      readback(std::make_shared<Pool>(
          device, device.can_address_pinned() ? Memory::pinned : Memory::device)) {}

StreamState::~StreamState() {
  timeline->close();
  workspace->retire();
}

std::shared_ptr<const void> with_lease(Backend& device, std::shared_ptr<const void> memory) {
  struct Both {
    std::shared_ptr<Lease> lease;
    std::shared_ptr<const void> memory;
  };
  std::shared_ptr<Lease> lease = device.lease();
  if (!lease) return memory;
  return std::make_shared<Both>(Both{std::move(lease), std::move(memory)});
}

std::size_t array_bytes(DType type, const Shape& shape) {
  check_shape("Array", shape, static_cast<std::int64_t>(itemsize(type)));
  return static_cast<std::size_t>(element_count(shape)) * itemsize(type);
}

Ref StreamState::new_array(DType type, const Shape& shape) const {
  std::shared_ptr<Buffer> owner = workspace->take(array_bytes(type, shape));
  Buffer& buffer = *owner;
  return make_array(&backend, type, buffer.data(), Layout::row_major(shape), true,
                    buffer.needs_ordering() ? &buffer : nullptr,
                    with_lease(backend, std::move(owner)));
}

StreamState& choose_stream(std::string_view caller, const Stream* named, Place* place) {
  StreamState& stream =
      Access::state(named != nullptr ? *named : default_stream(Access::device(place)));
  if (place != nullptr && place != &stream.backend) {
    fail(ErrorCode::device_mismatch, caller, ": the arrays are on ", place->name,
         " and the stream is on ", stream.backend.name);
  }
  return stream;
}

}  // namespace detail

bool Event::done() const { return !fence_ || fence_->done(); }

void Event::synchronize() const {
  if (fence_) fence_->synchronize();
  if (faults_) faults_->raise();
}

std::size_t Workspace::bytes_held() const { return pool_->bytes_held(); }
std::size_t Workspace::bytes_in_use() const { return pool_->bytes_in_use(); }
void Workspace::set_limit(std::size_t bytes) const { pool_->set_limit(bytes); }
void Workspace::trim() const {
  pool_->trim();
  pool_->forget_loops();
}

Stream::Stream(const Device& device)
    : state_(std::make_shared<detail::StreamState>(Access::backend(device),
                                                   Access::backend(device).lease(),
                                                   Access::backend(device).create_queue())) {}

Stream::Stream(const Device& device, void* native)
    : state_(std::make_shared<detail::StreamState>(Access::backend(device),
                                                   Access::backend(device).lease(),
                                                   Access::backend(device).adopt_queue(native))) {}

Device Stream::device() const { return Access::device(&state_->backend); }
void* Stream::native_handle() const { return state_->queue().native_handle(); }
Workspace Stream::workspace() const { return Workspace(state_->workspace); }
void Stream::synchronize() const {
  state_->queue().synchronize();
  state_->raise_fault();
}

Event Stream::record() const {
  Event event;
  event.fence_ = state_->queue().record();
  event.faults_ = state_->timeline->faults();
  return event;
}

void Stream::wait(const Event& event) const {
  if (event.fence_) state_->queue().wait(*event.fence_);
  if (event.faults_) state_->timeline->faults()->follow(event.faults_);
  if (state_->backend.is_host()) state_->raise_fault();
}

void Stream::acquire(const AnyArray& array) const {
  if (detail::Buffer* buffer = Access::array(array).buffer)
    buffer->begin_use(state_->timeline, true);
  if (state_->backend.is_host()) state_->raise_fault();
}

const Stream& default_stream(const Device& device) {
  auto& streams = detail::per_thread<std::list<Stream>>();
  for (const Stream& stream : streams) {
    if (&Access::state(stream).backend == &Access::backend(device)) return stream;
  }
  detail::Backend& backend = Access::backend(device);
  const std::shared_ptr<detail::Lease> lease = backend.lease();
  if (!lease) return streams.emplace_back(device);
  const std::lock_guard lock(lease->mutex);
  if (!lease->default_stream) {
    lease->default_stream = std::make_shared<Stream>(Access::stream(
        std::make_shared<detail::StreamState>(backend, nullptr, backend.create_queue())));
  }
  return *static_cast<const Stream*>(lease->default_stream.get());
}

}  // namespace lanefold
