#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <memory>
#include <mutex>

#include "runtime/buffer.hpp"

namespace lanefold::detail {

/// What is behind a `Workspace`. A buffer comes back with its pending uses, and its next user
/// queues behind those, so recycling never waits.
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
  /// From now on keeps nothing for reuse.
  void retire();

 private:
  std::unique_ptr<Buffer> allocate(std::size_t bytes);
  void give_back(Buffer* buffer) noexcept;

  Backend& backend_;
  Memory memory_;
  std::mutex mutex_;
  std::multimap<std::size_t, std::unique_ptr<Buffer>> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
  bool retired_ = false;

  friend class Registry;
};

}  // namespace lanefold::detail
