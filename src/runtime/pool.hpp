#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <mutex>

#include "ir/recycler.hpp"
#include "runtime/buffer.hpp"

namespace lanefold::detail {

struct IdleBudget;

/// What is behind a `Workspace`. A buffer comes back with its pending uses, and its next user
/// queues behind those, so recycling never waits. The pools of a device together keep no more idle
/// memory than its `IdleLimits` allow.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  Pool(Backend& backend, Memory memory);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// At least `bytes`, until the last copy of the pointer goes.
  std::shared_ptr<Buffer> take(std::size_t bytes);

  [[nodiscard]] std::size_t bytes_held();
  [[nodiscard]] std::size_t bytes_in_use();
  void set_limit(std::size_t bytes);
  void trim();
  /// Takes back the room that the device had made for loops.
  void forget_loops();
  /// From now on keeps nothing for reuse.
  void retire();

 private:
  using Idle = std::multimap<std::size_t, std::unique_ptr<Buffer>, std::less<>,
                             Recycler<std::pair<const std::size_t, std::unique_ptr<Buffer>>>>;

  std::unique_ptr<Buffer> allocate(std::size_t bytes);
  void give_back(Buffer* buffer) noexcept;
  /// Needs the lock.
  Idle::node_type extract(Idle::iterator buffer);

  Backend& backend_;
  Memory memory_;
  std::mutex mutex_;
  Idle idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
  bool retired_ = false;
  IdleBudget& budget_;

  friend class AllPools;
};

/// While it lives, a device may keep this much more idle memory: the scratch of a plan, whose warm
/// runs allocate nothing.
class IdleAllowance {
 public:
  IdleAllowance(const Backend& backend, std::size_t bytes);
  ~IdleAllowance();
  IdleAllowance(const IdleAllowance&) = delete;
  IdleAllowance& operator=(const IdleAllowance&) = delete;

 private:
  IdleBudget& budget_;
  std::size_t bytes_;
};

}  // namespace lanefold::detail
