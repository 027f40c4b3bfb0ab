// The kernels that a device has loaded, by their source.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace lanefold::gpu {

/// How many kernels a device keeps loaded beyond those that plans hold. Others come back from the
/// disk cache.
inline constexpr std::size_t cached_kernels = 256;

/// Holds the kernels that were asked for last, and finds any other for as long as something else
/// holds it. Any thread may call any member.
template <class Kernel>
class KernelCache {
 public:
  explicit KernelCache(std::size_t capacity = cached_kernels) : capacity_(capacity) {}

  /// The kernel of this source. If there is none, it is what `make()` gives, which should be quick:
  /// compile afterwards, under a lock of the kernel's own.
  template <class Make>
  std::shared_ptr<Kernel> find(const std::string& source, const Make& make) {
    std::shared_ptr<Kernel> evicted;  // released outside the lock
    const std::lock_guard lock(mutex_);
    std::weak_ptr<Kernel>& known = all_[source];
    std::shared_ptr<Kernel> kernel = known.lock();
    if (!kernel) known = kernel = make();
    std::erase(recent_, kernel);
    recent_.push_back(kernel);
    if (recent_.size() > capacity_) {
      evicted = std::move(recent_.front());
      recent_.pop_front();
      std::erase_if(all_, [](const auto& entry) { return entry.second.expired(); });
    }
    return kernel;
  }

  /// Calls `visit` for each kernel that anything holds.
  template <class Visit>
  void for_each(const Visit& visit) {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : all_) {
      if (const std::shared_ptr<Kernel> kernel = entry.second.lock()) visit(*kernel);
    }
  }

 private:
  std::size_t capacity_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Kernel>> all_;
  std::deque<std::shared_ptr<Kernel>> recent_;  ///< oldest first
};

}  // namespace lanefold::gpu
