#include "runtime/pool.hpp"

#include <pthread.h>

#include <set>

#include "core/fail.hpp"

namespace lanefold::detail {

/// Every pool, so that one can ask the others for memory, and so that a fork finds none locked.
class Registry {
 public:
  static Registry& instance() {
    static auto* const registry = [] {
      pthread_atfork([] { instance().lock_all(); }, [] { instance().unlock_all(); },
                     [] { instance().unlock_all(); });
      return new Registry;
    }();
    return *registry;
  }

  void add(Pool* pool) {
    const std::lock_guard lock(mutex_);
    pools_.insert(pool);
  }
  void remove(Pool* pool) {
    const std::lock_guard lock(mutex_);
    pools_.erase(pool);
  }
  void trim(const Backend& backend) {
    const std::lock_guard lock(mutex_);
    for (Pool* pool : pools_) {
      if (&pool->backend_ == &backend) pool->trim();
    }
  }

 private:
  void lock_all() {
    mutex_.lock();
    for (Pool* pool : pools_) pool->mutex_.lock();
  }
  void unlock_all() {
    for (Pool* pool : pools_) pool->mutex_.unlock();
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::set<Pool*> pools_;
};

Pool::Pool(Backend& backend, Memory memory) : backend_(backend), memory_(memory) {
  Registry::instance().add(this);
}

Pool::~Pool() { Registry::instance().remove(this); }

std::shared_ptr<Buffer> Pool::take(std::size_t bytes) {
  bytes = round_up(std::max<std::size_t>(bytes, 1), scratch_alignment);
  std::unique_ptr<Buffer> buffer;
  {
    const std::lock_guard lock(mutex_);
    const auto fit = idle_.lower_bound(bytes);
    if (fit != idle_.end() && fit->first - bytes <= bytes / 4) {
      buffer = std::move(idle_.extract(fit).mapped());
      idle_bytes_ -= buffer->bytes();
      used_bytes_ += buffer->bytes();
    }
  }
  if (!buffer) buffer = allocate(bytes);
  return {buffer.release(), [pool = shared_from_this()](Buffer* done) { pool->give_back(done); }};
}

std::unique_ptr<Buffer> Pool::allocate(std::size_t bytes) {
  bool crowded = false;
  {
    const std::lock_guard lock(mutex_);
    if (used_bytes_ > limit_ || bytes > limit_ - used_bytes_) {
      fail(ErrorCode::out_of_memory, "the workspace on ", backend_.name, " is limited to ", limit_,
           " bytes; ", used_bytes_, " are in use and ", bytes, " more are needed");
    }
    used_bytes_ += bytes;
    // Idle buffers that did not fit go once there are many. Freeing waits for a GPU, which
    // therefore keeps more; a host that runs out kills the process rather than refuse.
    const std::size_t many = backend_.is_host() ? std::max(2 * bytes, std::size_t{64} << 20)
                                                : backend_.memory_bytes() / 8;
    crowded = idle_bytes_ > std::min(limit_ - used_bytes_, many);
  }
  try {
    if (crowded) trim();
    if (auto buffer = Buffer::allocate(backend_, bytes, memory_)) return buffer;
    Registry::instance().trim(backend_);
    if (auto buffer = Buffer::allocate(backend_, bytes, memory_)) return buffer;
    fail(ErrorCode::out_of_memory, backend_.name, " has no room for ", bytes, " bytes");
  } catch (...) {
    const std::lock_guard lock(mutex_);
    used_bytes_ -= bytes;
    throw;
  }
}

void Pool::give_back(Buffer* buffer) noexcept {
  std::unique_ptr<Buffer> owned(buffer);
  owned->recycle();
  const std::lock_guard lock(mutex_);
  const bool keep = !retired_ && used_bytes_ + idle_bytes_ <= limit_;
  used_bytes_ -= buffer->bytes();
  if (!keep) return;
  try {
    idle_.emplace(buffer->bytes(), std::move(owned));
    idle_bytes_ += buffer->bytes();
  } catch (const std::bad_alloc&) {
    return;  // it is freed instead
  }
}

std::size_t Pool::bytes_held() {
  const std::lock_guard lock(mutex_);
  return used_bytes_ + idle_bytes_;
}

std::size_t Pool::bytes_in_use() {
  const std::lock_guard lock(mutex_);
  return used_bytes_;
}

void Pool::set_limit(std::size_t bytes) {
  {
    const std::lock_guard lock(mutex_);
    limit_ = bytes;
  }
  if (bytes_held() > bytes) trim();
}

void Pool::trim() {
  decltype(idle_) freed;  // freeing may wait, so it happens outside the lock
  const std::lock_guard lock(mutex_);
  freed.swap(idle_);
  idle_bytes_ = 0;
}

void Pool::retire() {
  {
    const std::lock_guard lock(mutex_);
    retired_ = true;
  }
  trim();
}

}  // namespace lanefold::detail
