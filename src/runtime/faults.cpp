#include "runtime/faults.hpp"

#include <algorithm>
#include <map>
#include <new>
#include <utility>

#include "ir/fail.hpp"
#include "runtime/buffer.hpp"

namespace lanefold::detail {
namespace {

/// Until some device has been given a check, waits and the order between streams cost nothing more.
std::atomic<bool> any_log_is_used = false;

std::string describe(Fault fault, const FaultReport& report) {
  const auto outside = [&report](auto index) {
    return join("index ", index, " is outside an axis of length ", report.bound);
  };
  const auto in_no_group = [&](auto label) {
    return join("label ", label, " is not -1, and is not one of ", report.bound, " groups");
  };
  switch (fault) {
    case Fault::index: return outside(report.value - (report.value < 0 ? report.bound : 0));
    case Fault::unsigned_index: return outside(static_cast<std::uint64_t>(report.value));
    case Fault::label: return in_no_group(report.value);
    case Fault::unsigned_label: return in_no_group(static_cast<std::uint64_t>(report.value));
    case Fault::weighted_integer:
      return "a variance with weights takes integers from -2^53 to 2^53; subtract an offset first";
  }
  __builtin_unreachable();
}

}  // namespace

std::optional<Error> take_fault(FaultReports& reports) {
  for (const Fault fault : all_faults) {
    FaultReport& report = reports[static_cast<std::size_t>(fault)];
    // Later work of a GPU may be writing it.
    if (std::atomic_ref(report.bound).load(std::memory_order_acquire) == 0) continue;
    Error error(ErrorCode::index, describe(fault, report));
    reports = {};
    return error;
  }
  return std::nullopt;
}

FaultLog::FaultLog(Backend& backend) : backend_(backend) {}
FaultLog::~FaultLog() = default;

FaultLog& FaultLog::of_device(Backend& backend) {
  static std::mutex mutex;
  static auto* const logs = new std::map<const Backend*, FaultLog>;
  const std::lock_guard lock(mutex);
  return logs->try_emplace(&backend, backend).first->second;
}

void FaultLog::allocate() {
  if (memory_) return;
  const bool is_pinned = backend_.can_address_pinned();
  memory_ = Buffer::allocate(backend_, sizeof copy_, is_pinned ? Memory::pinned : Memory::device);
  if (!memory_) fail(ErrorCode::out_of_memory, backend_.name, " has no room to report bad indices");
  reports_ = is_pinned ? ::new (memory_->data()) FaultReports{} : &copy_;
  any_log_is_used = true;
}

void FaultLog::prepare_for_capture(Backend& backend) {
  // Only devices that write to pinned memory have graphs.
  if (backend.is_host() || !backend.can_address_pinned()) return;
  FaultLog& log = of_device(backend);
  const std::lock_guard lock(log.mutex_);
  log.allocate();
}

std::byte* FaultLog::begin(Queue& queue) {
  if (queue.is_capturing()) return of_device(backend_).memory_->data();
  static constexpr FaultReports none{};
  const std::lock_guard lock(mutex_);
  allocate();
  if (reports_ == &copy_ && is_stale_) queue.start_copy(memory_->data(), &none, sizeof none);
  is_stale_ = false;
  ++uses_;
  return memory_->data();
}

void FaultLog::end(Queue& queue) {
  if (reports_ == &copy_) queue.start_copy(&copy_, memory_->data(), sizeof copy_);
}

void FaultLog::follow(const std::shared_ptr<FaultLog>& other) {
  if (!any_log_is_used || other.get() == this) return;
  const std::scoped_lock lock(mutex_, other->mutex_);
  const auto add = [this](const std::shared_ptr<FaultLog>& log) {
    if (log.get() != this && log->is_used() && std::ranges::count(followed_, log) == 0)
      followed_.push_back(log);
  };
  std::erase_if(followed_, [](const auto& log) { return !log->is_used(); });
  add(other);
  std::ranges::for_each(other->followed_, add);
}

std::optional<Error> FaultLog::take() {
  const std::lock_guard lock(mutex_);
  if (inherited_) return std::exchange(inherited_, std::nullopt);
  std::optional<Error> error = is_used() ? take_fault(*reports_) : std::nullopt;
  is_stale_ = is_stale_ || error;
  return error;
}

void FaultLog::raise() {
  if (!any_log_is_used) return;
  std::vector<std::shared_ptr<FaultLog>> followed;
  {
    const std::lock_guard lock(mutex_);
    followed.swap(followed_);
  }
  std::optional<Error> error = take();
  for (const auto& log : followed) {
    if (!error) error = log->take();
  }
  if (!error && !backend_.is_host()) error = of_device(backend_).take();
  if (error) throw Error(*error);
}

void FaultLog::close() noexcept {
  std::optional<Error> error = take();
  {
    const std::lock_guard lock(mutex_);
    reports_ = nullptr;
    memory_.reset();
    followed_.clear();
  }
  if (!error) return;
  FaultLog& device = of_device(backend_);
  const std::lock_guard lock(device.mutex_);
  device.inherited_ = std::move(error);
}

}  // namespace lanefold::detail
