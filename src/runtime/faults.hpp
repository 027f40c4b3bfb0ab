// How a value that a kernel has refused becomes an error on the host. See Prim::checked.
//
// The CPU looks after each pass. On other devices each stream has a log, which is looked at after
// each wait for the stream. A fault is reported once.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "ir/faults.hpp"
#include "lanefold/base/error.hpp"
#include "planner/backend.hpp"

namespace lanefold::detail {

class Buffer;

/// The error for one of the reports, if any has a fault. Clears them.
std::optional<Error> take_fault(FaultReports& reports);

/// Any thread may call any member.
class FaultLog {
 public:
  explicit FaultLog(Backend& backend);
  ~FaultLog();
  FaultLog(const FaultLog&) = delete;
  FaultLog& operator=(const FaultLog&) = delete;

  /// Makes the memory that captured work reports to, which cannot be done during a capture.
  static void prepare_for_capture(Backend& backend);

  /// Where the kernels that `queue` gets next are to report. Call `end` after them.
  std::byte* begin(Queue& queue);
  void end(Queue& queue);

  /// Has the next `raise` also look at the log of work that this stream now waits for.
  void follow(const std::shared_ptr<FaultLog>& other);

  /// Throws a fault that has arrived here, in a followed log, or in the device's own. Never waits.
  void raise();

  /// Whether any kernel has been given it.
  [[nodiscard]] bool is_used() const { return reports_ != nullptr; }
  /// How many calls have been given it so far.
  [[nodiscard]] std::uint64_t uses() const { return uses_; }
  /// For a stream that has finished and is going. An unreported fault passes to the device.
  void close() noexcept;

 private:
  /// For what belongs to no stream: a graph, which may be replayed anywhere, and closed streams.
  static FaultLog& of_device(Backend& backend);

  std::optional<Error> take();
  /// Needs the lock.
  void allocate();

  Backend& backend_;
  std::mutex mutex_;
  /// Pinned memory, or else the device's, which `end` copies to `copy_`.
  std::unique_ptr<Buffer> memory_;
  FaultReports copy_{};
  bool is_stale_ = true;                          ///< whether the device's memory must be cleared
  std::atomic<FaultReports*> reports_ = nullptr;  ///< where the host looks
  std::atomic<std::uint64_t> uses_ = 0;
  std::optional<Error> inherited_;
  std::vector<std::shared_ptr<FaultLog>> followed_;
};

}  // namespace lanefold::detail
