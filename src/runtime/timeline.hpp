#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "planner/backend.hpp"
#include "runtime/faults.hpp"

namespace lanefold::detail {

/// A stream's queue, as the buffers that it has used remember it. They may outlive the stream.
class Timeline {
 public:
  Timeline(Backend& backend, std::unique_ptr<Queue> queue)
      : backend_(backend), queue_(std::move(queue)), faults_(std::make_shared<FaultLog>(backend)) {}

  [[nodiscard]] Backend& backend() const { return backend_; }
  /// For holders of the stream.
  [[nodiscard]] Queue& queue() const { return *queue_; }
  [[nodiscard]] const std::shared_ptr<FaultLog>& faults() const { return faults_; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  void note_use() { used_.store(true, std::memory_order_relaxed); }

  /// A fence after all work so far; null if that is done.
  std::shared_ptr<Fence> record();
  /// Gives up the queue, first waiting for it if a buffer may still need to.
  void close() noexcept;

 private:
  Backend& backend_;
  std::mutex mutex_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<FaultLog> faults_;
  std::atomic<bool> used_ = false;
  std::atomic<bool> closed_ = false;
};

}  // namespace lanefold::detail
