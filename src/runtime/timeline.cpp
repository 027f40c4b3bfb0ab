#include "runtime/timeline.hpp"

#include "ir/fail.hpp"

namespace lanefold::detail {

std::shared_ptr<Fence> Timeline::record() {
  const std::lock_guard lock(mutex_);
  if (queue_ && queue_->is_capturing()) {
    fail(ErrorCode::invalid_argument,
         "the array was last used on a stream that is now being captured");
  }
  return queue_ ? queue_->record() : nullptr;
}

void Timeline::close() noexcept {
  if (backend_.is_inherited()) return;
  const std::lock_guard lock(mutex_);
  try {
    if (used_ || faults_->is_used()) queue_->synchronize();
  } catch (const Error&) {
    // A device that has failed runs no more work, and its next call reports the failure.
  }
  faults_->close();
  queue_.reset();
  closed_ = true;
}

}  // namespace lanefold::detail
