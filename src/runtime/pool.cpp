#include "runtime/pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <set>

#include "ir/fail.hpp"

namespace lanefold::detail {

/// The idle memory of one device, over all its pools.
struct IdleBudget {
  explicit IdleBudget(const Backend& of) : limits(of.idle_limits()) {}

  [[nodiscard]] bool is_exceeded() const { return idle > limits.usual + for_plans + for_loops; }

  const IdleLimits limits;
  std::atomic<std::size_t> idle = 0;
  std::atomic<std::size_t> for_plans = 0;
  /// The bytes that were evicted and then wanted again. It lapses at the next eviction.
  std::atomic<std::size_t> for_loops = 0;
  /// The pools and sizes of the last buffers that were evicted, as a ring. Under the lock of
  /// `AllPools`.
  std::array<std::pair<const Pool*, std::size_t>, 64> evicted{};
  std::size_t evictions = 0;
};

/// Every pool, so that one can ask the others for memory, and so that a fork finds none locked.
class AllPools {
 public:
  static AllPools& instance() {
    static auto* const all = [] {
      pthread_atfork([] { instance().lock_all(); }, [] { instance().unlock_all(); },
                     [] { instance().unlock_all(); });
      return new AllPools;
    }();
    return *all;
  }

  IdleBudget& budget_of(const Backend& backend) {
    const std::lock_guard lock(mutex_);
    return budgets_.try_emplace(&backend, backend).first->second;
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

  /// Frees idle buffers, largest first, if there are too many.
  void enforce(IdleBudget& budget) noexcept {
    if (!budget.is_exceeded()) return;
    Pool::Idle freed;  // freeing may wait, so it happens outside the locks
    const std::lock_guard lock(mutex_);
    budget.for_loops = 0;
    while (budget.is_exceeded()) {
      Pool* pool = with_largest_idle(budget);
      if (pool == nullptr) break;
      const std::lock_guard its_lock(pool->mutex_);
      if (pool->idle_.empty()) continue;
      const auto largest = std::prev(pool->idle_.end());
      budget.evicted[budget.evictions++ % budget.evicted.size()] = {pool, largest->first};
      freed.insert(pool->extract(largest));
    }
  }

  /// Makes room to keep a new buffer, if one that was evicted from its pool would have served.
  void note_miss(const Pool& pool, std::size_t bytes) {
    IdleBudget& budget = pool.budget_;
    const std::lock_guard lock(mutex_);
    for (auto& [from, evicted] : budget.evicted) {
      if (from != &pool || !serves(evicted, bytes)) continue;
      const std::size_t wanted = budget.for_loops + std::exchange(evicted, 0);
      budget.for_loops = std::min(wanted, budget.limits.most - budget.limits.usual);
      return;
    }
  }

  static bool serves(std::size_t size, std::size_t wanted) {
    return size >= wanted && size - wanted <= wanted / 4;
  }

 private:
  Pool* with_largest_idle(const IdleBudget& budget) {
    Pool* found = nullptr;
    std::size_t largest = 0;
    for (Pool* pool : pools_) {
      if (&pool->budget_ != &budget) continue;
      const std::lock_guard lock(pool->mutex_);
      if (pool->idle_.empty() || pool->idle_.rbegin()->first <= largest) continue;
      found = pool;
      largest = pool->idle_.rbegin()->first;
    }
    return found;
  }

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
  std::map<const Backend*, IdleBudget> budgets_;
};

namespace {

// Made while the library loads, so that no fork finds a thread in the middle of that.
[[maybe_unused]] const AllPools& made_early = AllPools::instance();

}  // namespace

IdleAllowance::IdleAllowance(const Backend& backend, std::size_t bytes)
    : budget_(AllPools::instance().budget_of(backend)), bytes_(bytes) {
  budget_.for_plans += bytes_;
}

IdleAllowance::~IdleAllowance() {
  budget_.for_plans -= bytes_;
  AllPools::instance().enforce(budget_);
}

Pool::Pool(Backend& backend, Memory memory)
    : backend_(backend), memory_(memory), budget_(AllPools::instance().budget_of(backend)) {
  AllPools::instance().add(this);
}

Pool::~Pool() {
  AllPools::instance().remove(this);
  trim();
}

Pool::Idle::node_type Pool::extract(Idle::iterator buffer) {
  idle_bytes_ -= buffer->first;
  budget_.idle -= buffer->first;
  return idle_.extract(buffer);
}

std::shared_ptr<Buffer> Pool::take(std::size_t bytes) {
  bytes = round_up(std::max<std::size_t>(bytes, 1), scratch_alignment);
  std::unique_ptr<Buffer> buffer;
  {
    const std::lock_guard lock(mutex_);
    const auto fit = idle_.lower_bound(bytes);
    if (fit != idle_.end() && AllPools::serves(fit->first, bytes)) {
      buffer = std::move(extract(fit).mapped());
      used_bytes_ += buffer->bytes();
    }
  }
  if (!buffer) buffer = allocate(bytes);
  return {buffer.release(), [pool = shared_from_this()](Buffer* done) { pool->give_back(done); },
          Recycler<Buffer>()};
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
    AllPools::instance().note_miss(*this, bytes);
    if (auto buffer = Buffer::allocate(backend_, bytes, memory_)) return buffer;
    AllPools::instance().trim(backend_);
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
  try {
    const std::lock_guard lock(mutex_);
    const bool keep = !retired_ && used_bytes_ + idle_bytes_ <= limit_;
    used_bytes_ -= buffer->bytes();
    if (!keep) return;
    idle_.emplace(buffer->bytes(), std::move(owned));
    idle_bytes_ += buffer->bytes();
    budget_.idle += buffer->bytes();
  } catch (const std::bad_alloc&) {
    return;  // it is freed instead
  }
  AllPools::instance().enforce(budget_);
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
  Idle freed;  // freeing may wait, so it happens outside the lock
  const std::lock_guard lock(mutex_);
  freed.swap(idle_);
  budget_.idle -= std::exchange(idle_bytes_, 0);
}

void Pool::forget_loops() { budget_.for_loops = 0; }

void Pool::retire() {
  {
    const std::lock_guard lock(mutex_);
    retired_ = true;
  }
  trim();
}

}  // namespace lanefold::detail
